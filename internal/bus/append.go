package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// headerRoom is more than the headers of any message of ours take.
const headerRoom = 1 << 10

// producer numbers its messages on one partition, so that a stage can tell when one is missing.
// The stream's own sequence cannot show that to a reader of one partition.
type producer struct {
	sync.Mutex
	serial
}

// serial is a message's id: its producer, and its number from 1.
type serial struct {
	Producer string `json:"producer"`
	Number   uint64 `json:"number"`
}

func (s serial) String() string { return s.Producer + "." + strconv.FormatUint(s.Number, 10) }

// serialOf has no producer for any other id.
func serialOf(id string) serial {
	producer, digits, _ := strings.Cut(id, ".")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || len(producer) != producerLetters {
		return serial{}
	}
	return serial{producer, number}
}

const producerLetters = 12

// Append stores one encoded batch at the end of a partition's reports. It retries until the server
// acknowledges it, under one message id, so a retry stores nothing twice. It waits while the stream is full.
func (b *Bus) Append(ctx context.Context, partition int, batch []byte) error {
	_, err := b.append(ctx, partition, batch, nil)
	return err
}

func (b *Bus) append(ctx context.Context, partition int, batch []byte, header nats.Header) (sequence uint64, err error) {
	if err := b.prepareToAppend(ctx); err != nil {
		return 0, err
	}
	p := &b.producers[partition]
	p.Lock()
	defer p.Unlock()
	if p.Number++; p.Number == 1 {
		p.Producer = rand.Text()[:producerLetters]
	}
	message := &nats.Msg{Subject: b.Namespace.Subject(schemas.Reports, partition), Header: header, Data: batch}
	for {
		if sequence, err = b.store(ctx, message, p.String()); !isFull(err) {
			break
		} else if err = b.awaitRoom(ctx); err != nil {
			break
		}
	}
	if err != nil { // it may have been stored, so its number can be neither used again nor skipped
		p.Number = 0
	}
	return sequence, err
}

// isFull reports whether a stream refused a message for its own limit.
func isFull(err error) bool {
	return hasCode(err, storeFailed) && strings.Contains(err.Error(), "maximum")
}

// Reject stores a dead letter. The server drops a repeat of it within two minutes.
func (b *Bus) Reject(ctx context.Context, reject schemas.Reject) error {
	data, err := json.Marshal(reject)
	if err == nil && int64(len(data)) > b.conn.MaxPayload()-headerRoom {
		data, err = json.Marshal(reject.WithoutInput())
	}
	for err == nil {
		subject := b.Namespace.StageSubject(schemas.Rejects, reject.Stage, reject.Partition)
		_, refusal := b.store(ctx, &nats.Msg{Subject: subject, Data: data}, fmt.Sprintf("%.16x", sha256.Sum256(data)))
		if !isFull(refusal) {
			return refusal
		}
		var info *jetstream.StreamInfo
		if info, err = b.state(ctx, b.streams[schemas.Rejects]); err == nil && info.Config.Discard == jetstream.DiscardNew {
			if grown, failure := b.grow(ctx, info.Config); !grown || failure != nil {
				return cmp.Or(failure, fmt.Errorf("the stream of dead letters is full: %w", refusal))
			}
		}
	}
	return err
}

func (b *Bus) store(ctx context.Context, message *nats.Msg, id string) (sequence uint64, err error) {
	var full error
	err = b.retry(ctx, func(ctx context.Context) error {
		ack, err := b.js.PublishMsg(ctx, message, jetstream.WithMsgID(id))
		if err == nil {
			sequence = ack.Sequence
		} else if isFull(err) {
			full, err = err, nil
		}
		return err
	})
	if full != nil {
		return 0, full
	}
	return sequence, err
}
