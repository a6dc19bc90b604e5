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

// deliveryHeader holds a message's commit's revision, its number, and how many the commit has. It tells a successor how far delivery got.
const (
	deliveryHeader = "Eshop-Delivery"
	deliveryFormat = "%d/%d/%d"
)

func (t *tenure[O]) commit(ctx context.Context) error {
	receipt, err := t.sink.Seal()
	if err != nil || len(receipt) == 0 && t.position.Sequence <= t.fence.Input.Sequence {
		return err
	} else if len(receipt) > 0 {
		reach("sealed")
	}
	err = t.fence.advance(ctx, func(next *commit) { next.Input, next.Serials, next.Receipt = t.position, t.serials.clone(), receipt })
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
	messages, err := t.sink.Reveal(receipt)
	if err != nil || t.Topic == "" {
		return err
	}
	for i := done; i < len(messages); i++ {
		message := &nats.Msg{
			Subject: t.bus.Namespace.Subject(outbox(t.Topic), t.number), Data: messages[i],
			Header: nats.Header{deliveryHeader: {fmt.Sprintf(deliveryFormat, t.fence.revision, i+1, len(messages))}},
		}
		if t.delivered, err = t.bus.publishAfter(ctx, t.delivered, message); err != nil {
			return err
		}
		t.committed.Published++
		if t.Monitor.count(stage.Counts{Published: 1}, 0); t.Monitor.Published != nil {
			t.Monitor.Published(time.Since(time.Unix(0, t.fence.Input.Stored)))
		}
		reach("published")
	}
	return nil
}

// finishDelivery publishes whatever the last commit's worker did not.
func (t *tenure[O]) finishDelivery(ctx context.Context, last *jetstream.RawStreamMsg) (err error) {
	var revision uint64
	var done, total int
	if t.delivered = last.Sequence; !t.fence.hasReceipt() {
		return nil
	} else if _, err := fmt.Sscanf(last.Header.Get(deliveryHeader), deliveryFormat, &revision, &done, &total); err != nil || revision < t.fence.revision {
		done = 0
	} else if done == total || revision > t.fence.revision { // the second, only if a power cut has taken later commits
		return nil
	}
	receipt := t.fence.Receipt
	if t.fence.ReceiptBlob != nil {
		if receipt, err = t.fence.get(ctx, t.fence.ReceiptBlob); err != nil {
			return err
		}
	}
	return t.deliver(ctx, receipt, done)
}
