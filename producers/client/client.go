// Package client lets a Go program publish reports to eshop, and act on its triggers. It needs no
// router. Of eshop it imports schemas, bus, checkpoint, producer, events, skew and producers.
package client

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/processors/events"
	"eshop/producers"
	"eshop/producers/skew"
	"eshop/schemas"
)

// Client is a connection to one namespace. It is safe for concurrent use, and must be closed.
type Client struct {
	// Labelling says how stages are to find the handovers. It can be changed before the first Publish.
	// While its Source is empty, each UE is labelled from the best that its own records have shown so far:
	// its A3 or A5 reports, else its serving cells, else the event machine.
	Labelling schemas.Labelling

	bus      *bus.Bus
	producer *producer.Producer
	// publishing keeps each UE's records in the order of the calls.
	publishing sync.Mutex
	evidence   *simplelru.LRU[string, events.Evidence]
	jumps      *skew.Records
}

// rememberedUEs bounds the memory of a program that never closes its UEs.
const rememberedUEs = 1_000_000

// Access names the files with credentials, an NKey's seed, a token, and what TLS needs; and the JetStream domain.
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
	evidence, _ := simplelru.NewLRU[string, events.Evidence](rememberedUEs, nil) // It fails only for a size below 1.
	return &Client{Labelling: schemas.PaperLabelling(""), bus: connection, producer: producer.New(ctx, connection), evidence: evidence, jumps: skew.NewRecords("client")}, nil
}

// Publish returns once the records are stored. If any is invalid, none is sent. Give each UE's in time
// order, and a KindClose when it leaves. Settings hold for the records that follow them.
// One call for all that is at hand costs far less than one for each.
//
// A record whose time jumps into the future is held back, until its UE's next records bear that time out or make it a dead letter.
func (c *Client) Publish(ctx context.Context, records ...schemas.Record) error {
	batch := &schemas.Batch{Labelling: c.labellingFor(events.ServingCells), Records: records}
	if err := batch.Validate(); err != nil {
		return err
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.publishing.Lock()
	defer c.publishing.Unlock()
	c.jumps.Add(batch, schemas.TimeOf(time.Now()))
	return c.send(context.WithoutCancel(ctx))
}

// send stores the records that have passed the check of their times, and the dead letters of the rest.
func (c *Client) send(ctx context.Context) error {
	passed, letters := c.jumps.Take()
	if _, err := producers.Publish(ctx, c.label(passed), c.producer); err != nil {
		return err
	}
	for _, letter := range letters {
		if err := c.bus.Reject(ctx, letter); err != nil {
			return err
		}
	}
	return nil
}

// label sorts the records by their UEs' sources of labels.
func (c *Client) label(batches []*schemas.Batch) (labelled producers.Batches) {
	var chosen schemas.Kind
	if c.Labelling.Event.A5 {
		chosen = schemas.KindA5
	}
	var groups events.ByEvidence
	for _, batch := range batches {
		for i := range batch.Records {
			record := &batch.Records[i]
			if record.Kind == schemas.KindSettings {
				// They must keep their place among the reports, which the groups do not.
				labelled = append(labelled, groups.Batches(c.labellingFor)...)
				labelled = append(labelled, &schemas.Batch{Labelling: c.labellingFor(events.ServingCells), Records: batch.Records[i : i+1]})
				groups = events.ByEvidence{}
				continue
			}
			evidence, _ := c.evidence.Get(record.UE)
			evidence.Observe(record, chosen)
			c.evidence.Add(record.UE, evidence)
			groups[evidence] = append(groups[evidence], *record)
		}
	}
	return append(labelled, groups.Batches(c.labellingFor)...)
}

func (c *Client) labellingFor(evidence events.Evidence) schemas.Labelling {
	labelling := c.Labelling
	if labelling.Source != "" {
		return labelling
	}
	labelling.Source = evidence.Source()
	labelling.Event.A5 = labelling.Event.A5 || evidence == events.A5Reports
	if labelling.Source == schemas.FromMachine && labelling.Validate() != nil {
		labelling.Source = schemas.FromServing // The machine cannot find A5 without thresholds.
	}
	return labelling
}

// Close settles the records that Publish has held back, and ends the connection.
func (c *Client) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, c.bus.Close)
	defer stop()
	c.publishing.Lock() // A Publish that waits for room holds this until the timeout has closed the connection.
	defer c.publishing.Unlock()
	c.jumps.Finish()
	_ = c.send(ctx) // There is nobody left to tell.
	c.bus.Close()
}

const closeTimeout = 3 * time.Second
