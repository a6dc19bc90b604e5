// Package client lets a Go program publish reports to eshop, and act on its triggers. It needs no
// router. Of eshop it imports schemas, bus and producers.
package client

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/producers"
	"eshop/schemas"
)

// Client is a connection to one namespace. It is safe for concurrent use, and must be closed.
type Client struct {
	// Labelling says how stages are to find the handovers. Unless it is changed before the first
	// Publish, they are the changes of serving cell.
	Labelling schemas.Labelling

	bus        *bus.Bus
	publishing sync.Mutex // keeps each UE's records in the order of the calls
}

// Access names the files with credentials, an NKey's seed, a token, and what TLS needs.
type Access = bus.Access

// Connect joins a NATS server with JetStream, such as 'eshop bus'. Once ctx has ended, Publish no longer waits for room in a full stream.
func Connect(ctx context.Context, url, namespace string) (*Client, error) {
	return ConnectWith(ctx, url, namespace, Access{})
}

// ConnectWith is Connect for a server that does not let everyone in.
func ConnectWith(ctx context.Context, url, namespace string, access Access) (*Client, error) {
	connection, err := bus.Connect(ctx, bus.Config{URL: url, Namespace: schemas.Namespace(namespace), Access: access}, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	return &Client{Labelling: schemas.PaperLabelling(schemas.FromServing), bus: connection}, nil
}

// Publish returns once the records are stored. If any is invalid, none is sent. Give each UE's in time
// order, and a KindClose when it leaves. One call for all that is at hand costs far less than one for each.
func (c *Client) Publish(ctx context.Context, records ...schemas.Record) error {
	batch := &schemas.Batch{Labelling: c.Labelling, Records: records}
	if err := batch.Validate(); err != nil {
		return err
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.publishing.Lock()
	defer c.publishing.Unlock()
	_, err := producers.Publish(context.WithoutCancel(ctx), producers.Batches{batch}, c.bus)
	return err
}

// Subscription is a place in the stream of triggers. It is for one goroutine.
type Subscription struct {
	bus   *bus.Bus
	after uint64
}

// Subscribe begins with the first trigger that is published after it returns.
func (c *Client) Subscribe(ctx context.Context) (*Subscription, error) {
	last, err := c.bus.Last(ctx, schemas.Triggers)
	return &Subscription{c.bus, last.Sequence}, err
}

// Each calls handle with every trigger, until ctx ends or handle fails. It misses none across a lost
// connection, so one may be late: judge it by Expires. A second call goes on after the last one handled.
func (s *Subscription) Each(ctx context.Context, handle func(schemas.Trigger) error) error {
	return s.bus.Follow(ctx, schemas.Triggers, s.after, func(message bus.Message) error {
		s.after = message.Sequence
		trigger, err := schemas.UnmarshalTrigger(message.Data)
		if err != nil {
			return err
		}
		return handle(trigger)
	})
}

// Close ends the connection.
func (c *Client) Close() { c.bus.Close() }
