// Package bus is all that eshop knows of NATS JetStream: the embedded broker, a namespace's streams,
// and the runner that gives every stage recovery and exactly-once output. Of eshop it imports
// schemas and stage.
package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"eshop/schemas"
)

const (
	// requestTimeout bounds one exchange with the server.
	requestTimeout = 10 * time.Second
	// defaultPatience outlasts a broker's restart, or a cluster's election of 4 to 9 s.
	defaultPatience = 30 * time.Second
	retryPause      = 250 * time.Millisecond
)

// Bus is a connection to one namespace. It is safe for concurrent use.
type Bus struct {
	Namespace schemas.Namespace
	// Patience is how long a producer or a draining worker bears with a server that does not answer.
	Patience time.Duration

	conn              *nats.Conn
	js                jetstream.JetStream
	streams           map[schemas.Topic]jetstream.Stream
	snapshots, models jetstream.ObjectStore
	log               zerolog.Logger
}

// Connect joins a server, and creates the namespace's streams if they are not there.
func Connect(ctx context.Context, url string, namespace schemas.Namespace, log zerolog.Logger) (*Bus, error) {
	if err := namespace.Validate(); err != nil {
		return nil, err
	}
	conn, err := nats.Connect(url, nats.Name("eshop"), nats.MaxReconnects(-1), nats.ReconnectWait(retryPause),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn().Msgf("lost the NATS server (%v); reconnecting", err)
			}
		}))
	if err != nil {
		return nil, errors.New(credentials.ReplaceAllString(fmt.Sprintf("cannot reach a NATS server at %s: %v", url, err), "***@"))
	}
	bus := &Bus{Namespace: namespace, Patience: defaultPatience, conn: conn, streams: map[schemas.Topic]jetstream.Stream{}, log: log}
	if err := bus.provision(ctx); err != nil {
		conn.Close()
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) {
			return nil, errors.New("the NATS server has no JetStream; start it with -js")
		}
		return nil, fmt.Errorf("setting up namespace %s: %w", namespace, err)
	}
	return bus, nil
}

// credentials matches the user and password, or the token, in a URL.
var credentials = regexp.MustCompile(`[^\s/"]+@`)

// ID tells this namespace from one of the same name in another store. It is safe in a file name.
func (b *Bus) ID() string {
	return string(b.Namespace) + "." + strconv.FormatInt(b.streams[schemas.Commits].CachedInfo().Created.UnixMicro(), 36)
}

// Close ends the connection.
func (b *Bus) Close() { b.conn.Close() }

func (b *Bus) provision(ctx context.Context) (err error) {
	if b.js, err = jetstream.New(b.conn, jetstream.WithDefaultTimeout(requestTimeout)); err != nil {
		return err
	}
	for _, topic := range []schemas.Topic{schemas.Reports, schemas.Triggers, schemas.Datasets, schemas.Rejects, schemas.Promotions, schemas.Commits, schemas.JSON} {
		config := streamConfig(b.Namespace.Stream(topic), b.Namespace.Wildcard(topic))
		if topic == schemas.Commits {
			config.MaxMsgsPerSubject = 1
		}
		// Look first, so that an operator's replicas and limits stay as they are.
		stream, err := b.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = b.js.CreateStream(ctx, config)
		}
		if err != nil {
			return err
		}
		b.streams[topic] = stream
	}
	if b.snapshots, err = b.objectStore(ctx, "snapshots"); err != nil {
		return err
	}
	b.models, err = b.objectStore(ctx, "models")
	return err
}

// DiscardNew makes a full stream refuse writes. The default would delete unread data.
func streamConfig(name, subject string) jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: name, Subjects: []string{subject}, Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew}
}

// Append stores one encoded batch at the end of a partition's reports. It retries until the server
// acknowledges it, under one message id, so a retry stores nothing twice. To keep the order, callers
// have one Append in flight per partition.
func (b *Bus) Append(ctx context.Context, partition int, batch []byte) error {
	_, err := b.append(ctx, partition, batch, nil)
	return err
}

func (b *Bus) append(ctx context.Context, partition int, batch []byte, header nats.Header) (sequence uint64, err error) {
	return b.store(ctx, &nats.Msg{Subject: b.Namespace.Subject(schemas.Reports, partition), Header: header, Data: batch}, rand.Text())
}

// Reject stores a dead letter. The server drops a repeat of it within two minutes.
func (b *Bus) Reject(ctx context.Context, reject schemas.Reject) error {
	data, err := json.Marshal(reject)
	if err == nil && int64(len(data)) > b.conn.MaxPayload()-headerRoom {
		data, err = json.Marshal(reject.WithoutInput())
	}
	if err == nil {
		subject := b.Namespace.StageSubject(schemas.Rejects, reject.Stage, reject.Partition)
		_, err = b.store(ctx, &nats.Msg{Subject: subject, Data: data}, fmt.Sprintf("%.16x", sha256.Sum256(data)))
	}
	return err
}

// headerRoom is more than the headers of any message of ours take.
const headerRoom = 1 << 10

func (b *Bus) store(ctx context.Context, message *nats.Msg, id string) (sequence uint64, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.Patience, b.silence())
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		ack, err := b.js.PublishMsg(attempt, message, jetstream.WithMsgID(id))
		cancel()
		if err == nil {
			return ack.Sequence, nil
		} else if !IsPassing(err) {
			return 0, err
		}
		if err := pause(ctx, retryPause); err != nil {
			return 0, err
		}
	}
}

func (b *Bus) silence() error {
	return fmt.Errorf("the NATS server has not answered for %s", b.Patience)
}

// IsPassing reports whether err is what a restart, an election or a slow network causes.
func IsPassing(err error) bool {
	for _, passing := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected,
		nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse, errInterrupted,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	var socket *net.OpError // a write can fail before the client notices that it is disconnected
	var api *jetstream.APIError
	return errors.As(err, &socket) || errors.As(err, &api) && api.ErrorCode == clusterUnavailable
}

// clusterUnavailable is the server's answer during an election. nats.go has no name for it.
const clusterUnavailable jetstream.ErrorCode = 10008

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
