package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/stage"
	"eshop/schemas"
)

var errUncommitted = errors.New("stopped while the NATS server was not answering; the next worker will redo what was not committed")

// tenure is a worker's time on a partition, from one recovery to the next.
//
// Output becomes visible in three steps: the sink seals it, the fence commits the receipt with the
// input position, and only then is it revealed and published. No commit is made until the one before
// has been delivered, so after a crash only the newest can be unfinished. Publishing straight under
// the fence would not do: a plain subscriber also sees messages that the compare-and-set refuses.
type tenure[O any] struct {
	*partition[O]
	stage       stage.Stage[O]
	sink        stage.Sink[O]
	fence       *fence
	position    uint64 // the last input that the stage has seen
	setting     string
	uncommitted stage.Counts
}

func (t *tenure[O]) restore(ctx context.Context) error {
	if t.Setting == nil {
		t.setting = ""
	} else if err := t.Apply(ctx, t.stage, t.setting); err != nil {
		return err
	}
	if t.fence.Snapshot == "" {
		return nil
	}
	snapshot, err := t.fence.get(ctx, t.fence.Snapshot)
	if err != nil {
		return err
	}
	if err := t.stage.Restore(snapshot); err != nil {
		return fmt.Errorf("restoring %s: %w", t.fence.Snapshot, err)
	}
	return nil
}

func (t *tenure[O]) work(ctx context.Context) error {
	reader, err := t.bus.newReader(ctx, t.bus.streams[schemas.Reports], t.input(), t.position)
	if err != nil {
		return err
	}
	defer reader.close()
	// Ctrl-C stops the reading, never a commit.
	steady := context.WithoutCancel(ctx)
	for t.position < t.end && ctx.Err() == nil {
		if err := t.workUntilCheckpoint(ctx, steady, reader); err != nil {
			return err
		}
		if t.position >= t.fence.Input && t.position > t.fence.SnapshotInput {
			if err := t.commit(steady, true); IsPassing(err) && ctx.Err() != nil {
				return errUncommitted
			} else if err != nil {
				return err
			}
		}
	}
	if t.position < t.end {
		return context.Cause(ctx)
	}
	return nil
}

func (t *tenure[O]) workUntilCheckpoint(ctx, steady context.Context, reader *reader) error {
	ctx, cancel := context.WithTimeout(ctx, t.Checkpoint)
	defer cancel()
	for t.position < t.end {
		message, err := reader.next(ctx)
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		if err := t.handle(steady, message); err != nil {
			return err
		}
		if message.awaited {
			t.bus.tellProgress(t.Name, t.number, message.Sequence)
		}
	}
	return nil
}

func (t *tenure[O]) handle(ctx context.Context, message Message) error {
	replaying := message.Sequence <= t.fence.Input
	if !replaying {
		if err := t.followSetting(ctx); err != nil {
			return err
		}
	}
	t.position = message.Sequence
	batch, err := t.decode(message.Data)
	if err != nil {
		if replaying {
			return nil
		}
		t.uncommitted.Broken++
		t.bus.log.Error().Msgf("message %d on %s is broken and was set aside: %v", message.Sequence, t.input(), err)
		return t.reject(ctx, message.Sequence, err.Error())
	}
	output, late := t.stage.Handle(batch)
	if replaying {
		return nil
	}
	t.uncommitted.Count(batch, late)
	if len(late) > 0 {
		reason := fmt.Sprintf("%d records are no newer than their UE's last, starting with UE %q at %s", len(late), late[0].UE, late[0].Time)
		if !t.warned {
			t.warned = true
			t.bus.log.Warn().Msgf("message %d on %s: %s; 'eshop tail rejects' lists any more", message.Sequence, t.input(), reason)
		}
		if err := t.reject(ctx, message.Sequence, reason); err != nil {
			return err
		}
	}
	if err := t.sink.Add(output); err != nil || !t.sink.Due() {
		return err
	}
	return t.commit(ctx, false)
}

// followSetting makes a checkpoint between the last message under one setting and the first under the next.
func (t *tenure[O]) followSetting(ctx context.Context) error {
	if t.Setting == nil {
		return nil
	}
	wanted := t.Setting(t.number)
	if wanted == t.setting {
		return nil
	}
	t.setting = wanted
	if err := t.Apply(ctx, t.stage, wanted); err != nil {
		return err
	}
	return t.commit(ctx, true)
}

func (t *tenure[O]) decode(data []byte) (*schemas.Batch, error) {
	batch, err := schemas.UnmarshalBatch(data)
	if err != nil {
		return nil, err
	}
	for i := range batch.Records {
		if ue := batch.Records[i].UE; schemas.PartitionOf(ue) != t.number {
			return nil, fmt.Errorf("UE %q belongs in partition %d", ue, schemas.PartitionOf(ue))
		}
	}
	return batch, nil
}

// reject speaks of a message that stays in the report stream.
func (t *tenure[O]) reject(ctx context.Context, sequence uint64, reason string) error {
	return t.bus.Reject(ctx, schemas.Reject{Version: schemas.Version, Stage: t.Name, Partition: t.number, Origin: schemas.Origin{Sequence: sequence}, Reason: reason})
}

func (t *tenure[O]) commit(ctx context.Context, checkpoint bool) error {
	receipt, err := t.sink.Seal()
	if err != nil {
		return err
	}
	var snapshot []byte
	if checkpoint {
		if snapshot, err = t.stage.Snapshot(); err != nil {
			return err
		}
	}
	if err := t.fence.advance(ctx, t.position, t.setting, receipt, snapshot); err != nil {
		return err
	}
	t.committed.Add(t.uncommitted)
	t.uncommitted = stage.Counts{}
	if err := t.deliver(ctx, receipt, 0); err != nil || !checkpoint || len(receipt) == 0 {
		return err
	}
	// With the receipt gone, users are free to move the files and to purge the announcements.
	return t.fence.advance(ctx, t.position, t.setting, nil, nil)
}

// deliveryID is each delivered message's id: its commit's revision, its number, and how many the
// commit has. It tells a successor how far delivery got, and lets the server drop a rival's repeat.
const deliveryID = "%d/%d/%d"

func (t *tenure[O]) output() string { return t.bus.Namespace.Subject(t.Topic, t.number) }

func (t *tenure[O]) deliver(ctx context.Context, receipt []byte, done int) error {
	if len(receipt) == 0 {
		return nil
	}
	messages, err := t.sink.Reveal(receipt)
	for i := done; i < len(messages) && err == nil; i++ {
		id := fmt.Sprintf(deliveryID, t.fence.revision, i+1, len(messages))
		if _, err = t.bus.js.Publish(ctx, t.output(), messages[i], jetstream.WithMsgID(id)); err == nil {
			t.committed.Published++
		}
	}
	return err
}

// finishDelivery publishes whatever the last commit's worker did not.
func (t *tenure[O]) finishDelivery(ctx context.Context) error {
	receipt := t.fence.Receipt
	if len(receipt) == 0 && t.fence.ReceiptObject == "" {
		return nil
	}
	last, err := t.bus.last(ctx, t.Topic, t.output())
	if err != nil {
		return err
	}
	var revision uint64
	var done, total int
	if _, err := fmt.Sscanf(last.Header.Get(jetstream.MsgIDHeader), deliveryID, &revision, &done, &total); err != nil || revision < t.fence.revision {
		done = 0
	} else if revision > t.fence.revision {
		return errFenced
	} else if done == total {
		return nil
	}
	if t.fence.ReceiptObject != "" {
		if receipt, err = t.fence.get(ctx, t.fence.ReceiptObject); err != nil {
			return err
		}
	}
	return t.deliver(ctx, receipt, done)
}
