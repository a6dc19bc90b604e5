package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/stage"
)

// Output becomes visible in three steps: the sink seals it, the fence commits the receipt with the input
// position, and only then is it revealed and published. No commit is made until the one before has been
// delivered, so after a crash only the newest can be unfinished. Each message is published by
// compare-and-set too, so a worker that wakes in mid-delivery adds none, however long it slept.

// delivery is in the headers of each output message. It tells a successor how far delivery got.
type delivery struct {
	revision    uint64 // of the message's commit
	done, total int    // the message's number, and how many the commit has
	input       mark   // of that commit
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

func (t *tenure[O]) commit(ctx context.Context) error {
	receipt, err := t.sink.Seal()
	if err != nil || len(receipt) == 0 && t.position.Sequence <= t.fence.Input.Sequence {
		return err
	} else if len(receipt) > 0 {
		reach("sealed")
	}
	err = t.fence.advance(ctx, func(next *commit) {
		next.Input, next.Serials, next.Receipt, next.Delivered = t.position, t.serials.clone(), receipt, t.delivered
		if len(receipt) > 0 {
			next.Receipts++
		}
	})
	if t.isRefused = errors.Is(err, errFenced); err != nil {
		return err
	}
	t.committed.Add(t.uncommitted)
	if t.uncommitted = (stage.Counts{}); len(receipt) == 0 {
		return nil
	}
	reach("committed")
	return t.deliver(ctx, receipt, 0)
}

func (t *tenure[O]) deliver(ctx context.Context, receipt []byte, done int) error {
	if journal, ok := t.sink.(stage.Journal); ok {
		if err := journal.Record(t.fence.Receipts, receipt); err != nil {
			return err
		}
	}
	messages, err := t.sink.Reveal(receipt)
	if err != nil {
		return err
	}
	return t.publish(ctx, messages, done)
}

// publish stores the messages after the first done of them, and repeats each on the public subject.
//
// The server could repeat them, but its copy keeps the compare-and-set header. A user's own stream on
// the public subject would test that header against its own sequences, and silently refuse the message.
func (t *tenure[O]) publish(ctx context.Context, messages [][]byte, done int) error {
	for i := done; i < len(messages) && t.Topic != ""; i++ {
		sequence, err := t.bus.publishAfter(ctx, t.delivered, &nats.Msg{
			Subject: t.bus.Namespace.Subject(outbox(t.Topic), t.number), Data: messages[i],
			Header: delivery{t.fence.revision, i + 1, len(messages), t.fence.Input}.header(),
		})
		if err != nil {
			return err
		}
		t.delivered = sequence
		if !t.serverRepeats {
			// A plain subscriber is promised each message at most once, so a failure is not made up for.
			_ = t.bus.conn.Publish(t.bus.Namespace.Subject(t.Topic, t.number), messages[i])
		}
		t.committed.Published++
		t.Monitor.count(stage.Counts{Published: 1}, 0)
		if t.Monitor.Published != nil {
			t.Monitor.Published(time.Since(time.Unix(0, t.fence.Input.Stored)))
		}
		reach("published")
	}
	return nil
}

// finishDelivery publishes whatever the last commit's worker did not.
func (t *tenure[O]) finishDelivery(ctx context.Context, last *jetstream.RawStreamMsg) (err error) {
	t.delivered = last.Sequence
	if !t.fence.hasReceipt() {
		return nil
	}
	reached := deliveryOf(last)
	switch {
	case last.Sequence <= t.fence.Delivered || reached.revision < t.fence.revision:
		reached.done = 0
	case reached.done == reached.total:
		return nil
	case reached.revision > t.fence.revision: // A power cut has taken later commits.
		return nil
	}
	receipt := t.fence.Receipt
	if t.fence.ReceiptBlob != nil {
		if receipt, err = t.fence.get(ctx, t.fence.ReceiptBlob); err != nil {
			return err
		}
	}
	return t.deliver(ctx, receipt, reached.done)
}
