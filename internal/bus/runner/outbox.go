package runner

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

// Output becomes visible in three steps: the sink seals it, the runner commits the receipt with the input
// position, and only then is it revealed and published. No commit is made until the one before has been
// delivered, so after a crash only the newest can be unfinished. Each message is published by
// compare-and-set too, so a worker that wakes in mid-delivery stores none, however long it slept.

// outbox reveals and publishes what a session has committed.
type outbox[O any] struct {
	*partition[O]
	sink  stage.Sink[O]
	store *checkpoint.Store
	// commitBegan is when the commit of the messages in hand began, and origins are their inputs.
	// Both are zero if the messages are left over from before a recovery.
	commitBegan time.Time
	origins     []origin
}

// origin is the input that led to a message.
type origin struct {
	stored time.Time
	// isAwaited means that the producer has stopped its clock until it hears the output.
	isAwaited bool
}

// originOf falls back on the commit's last input, which is no older than the true one.
func (o outbox[O]) originOf(message int) origin {
	if message < len(o.origins) {
		return o.origins[message]
	}
	return origin{stored: time.Unix(0, o.store.Input.Stored)}
}

// hasExpired is false in a drain, whose input is old by its nature.
func (o outbox[O]) hasExpired(message []byte, from origin) bool {
	expiring, canExpire := o.sink.(stage.Expiring)
	return canExpire && !o.Drain && !from.isAwaited && expiring.HasExpired(message, schemas.TimeOf(from.stored), schemas.TimeOf(o.serverTime()))
}

func (s *session[O]) outbox() outbox[O] {
	return outbox[O]{partition: s.partition, sink: s.sink, store: s.store}
}

// subjectIn is where the output is stored. The partitions of a divided shard each need a subject of their own, for compare-and-set.
func (o outbox[O]) subjectIn(topic schemas.Topic) string {
	subject := o.conn.Namespace.Subject(topic, o.shard.number)
	if o.isPart() {
		subject += "." + strconv.Itoa(o.number)
	}
	return subject
}

// delivery is in the headers of each output message. It tells a successor how far delivery got.
type delivery struct {
	// revision is that of the message's commit.
	revision uint64
	// done is the message's number, and total is how many messages the commit has.
	done, total int
	// input is the commit's input offset.
	input bus.Offset
}

const (
	deliveryHeader = "Eshop-Delivery"
	deliveryFormat = "%d/%d/%d/%d/%d"
)

func (d delivery) header() nats.Header {
	return nats.Header{deliveryHeader: {fmt.Sprintf(deliveryFormat, d.revision, d.done, d.total, d.input.Sequence, d.input.Stored)}}
}

// deliveryOf leaves zero whatever the header lacks, as older messages lack the input.
func deliveryOf(message *jetstream.RawStreamMsg) (d delivery) {
	_, _ = fmt.Sscanf(message.Header.Get(deliveryHeader), deliveryFormat, &d.revision, &d.done, &d.total, &d.input.Sequence, &d.input.Stored)
	return d
}

func (o outbox[O]) deliver(ctx context.Context, receipt []byte, done int) error {
	if journal, ok := o.sink.(stage.Journal); ok {
		if err := journal.Record(o.store.Receipts, receipt); err != nil {
			return err
		}
	}
	messages, err := o.sink.Reveal(receipt)
	if err != nil {
		return err
	}
	return o.publish(ctx, messages, done)
}

// publish stores the messages after the first done of them, and repeats on the public subject each that has not expired.
//
// The server could repeat them, but its copy keeps the compare-and-set header. A user's own stream on
// the public subject would test that header against its own sequences, and silently refuse the message.
//
// Messages that can expire are repeated before they are stored, as their commit has made them final. Only the session that made
// the commit may repeat them: a successor cannot tell whether it did, and subscribers are promised each at most once.
func (o outbox[O]) publish(ctx context.Context, messages [][]byte, done int) error {
	if o.Topic == "" {
		return nil
	}
	_, isUrgent := o.sink.(stage.Expiring)
	expired := make([]bool, len(messages))
	for i := done; i < len(messages); i++ {
		expired[i] = o.hasExpired(messages[i], o.originOf(i))
	}
	unsent := done
	for ; unsent < len(messages) && isUrgent && o.isStillOwner(); unsent++ {
		if !expired[unsent] {
			o.repeat(messages[unsent])
		}
	}
	mayRepeat := !isUrgent || !o.commitBegan.IsZero()
	for i := done; i < len(messages); i++ {
		if err := o.keep(ctx, messages, i, expired[i]); err != nil {
			return err
		}
		if mayRepeat && i >= unsent && !expired[i] {
			o.repeat(messages[i])
		}
		reach("published")
	}
	return nil
}

// isStillOwner is true while the commit is too recent for a successor to have sent newer messages. A worker
// that has slept since must pass the fence with each message first, or a stale cancel could follow a new prepare.
func (o outbox[O]) isStillOwner() bool { return time.Since(o.commitBegan) < lateAfter }

// repeat sends a message to the plain subscribers. A failure is not made up for.
func (o outbox[O]) repeat(message []byte) {
	if !o.serverRepeats {
		_ = o.conn.Conn.Publish(o.conn.Namespace.Subject(o.Topic, o.shard.number), message)
	}
}

// keep stores and counts the message of that number.
func (o outbox[O]) keep(ctx context.Context, messages [][]byte, number int, hasExpired bool) error {
	header := delivery{o.store.Revision, number + 1, len(messages), o.store.Input}.header()
	if hasExpired {
		header.Set(bus.ExpiredHeader, "true")
	}
	sequence, err := o.conn.PublishAfter(ctx, o.delivered, &nats.Msg{
		Subject: o.subjectIn(bus.Outbox(o.conn.Part(o.Topic, o.number))), Data: messages[number], Header: header,
	})
	if err != nil {
		return err
	}
	o.delivered = sequence
	counts := stage.Counts{Published: 1}
	if hasExpired && !o.serverRepeats {
		counts.Expired = 1
		o.warnOfExpiry()
	}
	o.committed.Add(counts)
	o.Monitor.Count(counts, 0)
	if o.Monitor.Published != nil {
		o.Monitor.Published(time.Since(o.originOf(number).stored))
	}
	return nil
}

// finishDelivery publishes whatever the last commit's worker did not.
func (o outbox[O]) finishDelivery(ctx context.Context, last *jetstream.RawStreamMsg) (err error) {
	o.delivered = last.Sequence
	if !o.store.HasReceipt() {
		return nil
	}
	reached := deliveryOf(last)
	switch {
	case last.Sequence <= o.store.Delivered || reached.revision < o.store.Revision:
		reached.done = 0
	case reached.done == reached.total:
		return nil
	case reached.revision > o.store.Revision: // A power cut has taken later commits.
		return nil
	}
	receipt := o.store.Receipt
	if o.store.ReceiptBlob != nil {
		receipt, err = o.store.Get(ctx, o.store.ReceiptBlob)
		if err != nil {
			return err
		}
	}
	return o.deliver(ctx, receipt, reached.done)
}
