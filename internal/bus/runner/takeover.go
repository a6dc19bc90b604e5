package runner

import (
	"context"
	"fmt"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

// shadowPause is how often a shadow looks how far the partition's worker has got.
const shadowPause = 25 * time.Millisecond

// slotTimeout is how long a checkpoint waits for a slot before it goes without, and how long a shadow keeps one to catch up.
const slotTimeout = time.Second

// takeover is the start of a session: it restores the stage, catches up, and then fences out the partition's last worker.
type takeover[O any] struct{ *session[O] }

func (t takeover[O]) restore(ctx context.Context) (err error) {
	last, err := t.outbox().lastOutput(ctx)
	if err != nil {
		return err
	}
	t.store, err = t.openCommit(ctx)
	if err != nil {
		return err
	}
	if t.store.IsMerged {
		// This is the commit of an earlier division, unless a merge was cut short.
		if err := t.checkInForce(ctx, t.store); err != nil {
			return err
		}
	}
	if err := t.outbox().catchUpWithOutput(ctx, last); err != nil {
		return err
	}
	recovered, err := t.store.Recover(ctx, t.conn.Stream(schemas.Reports, t.number))
	if err != nil {
		return err
	}
	if err := t.repairOffset(ctx, recovered); err != nil {
		return err
	}
	t.Monitor.Count(stage.Counts{}, 1)
	t.position, t.wasHolding = t.store.SnapshotInput, t.store.Holds
	t.hasChanged = recovered.Damage != nil
	if removed := bus.RemovedAfter(recovered.Input, t.position.Sequence); removed != nil {
		if err := t.skip(ctx, removed); err != nil {
			return err
		}
	}
	if t.Setting != nil {
		if err := t.Apply(ctx, t.stage, t.store.Setting); err != nil {
			return err
		}
	}
	if recovered.Snapshot == nil && t.position.Sequence > 0 {
		if err := t.catchUpOnSettings(ctx, t.position.Sequence); err != nil {
			return err
		}
	}
	if recovered.Damage != nil {
		// Committed output is not repeated, so all that is lost is what the state held back.
		return t.reportGap(ctx, t.position.Sequence, fmt.Sprint(recovered.Damage, ", so the partition's UEs begin anew"))
	} else if recovered.Snapshot == nil {
		return nil
	}
	if err := t.stage.Restore(recovered.Snapshot); err != nil {
		return fmt.Errorf("restoring the last checkpoint: %w", err)
	}
	if t.position.Sequence > t.store.SnapshotInput.Sequence { // It has skipped a gap.
		return t.catchUpOnSettings(ctx, t.position.Sequence)
	}
	return nil
}

// catchUpOnSettings gives the stage the settings of messages that it will never read. They make no output.
func (t takeover[O]) catchUpOnSettings(ctx context.Context, after uint64) error {
	return t.conn.SettingsBefore(ctx, t.input.layout, t.number, after, func(batch *schemas.Batch) error {
		t.stage.Handle(batch)
		t.hasChanged = true
		return nil
	})
}

// repairOffset moves a stage that is new to the stream's oldest message, and one whose stream has lost its end to before all that is newer.
func (t takeover[O]) repairOffset(ctx context.Context, recovered checkpoint.Recovery) error {
	reports := t.conn.Stream(schemas.Reports, t.number)
	if t.store.Revision == 0 {
		start := bus.Offset{Sequence: max(recovered.Input.State.FirstSeq, 1) - 1}
		if t.IsOptional && !t.Drain {
			start.Sequence = recovered.Input.State.LastSeq
		}
		t.store.Input, t.store.SnapshotInput, t.store.Serials.Partial = start, start, start.Sequence > 0
		return nil
	} else if !recovered.IsRewound {
		return nil
	}
	last, err := bus.LastStoredBy(ctx, reports, t.store.Input.Stored)
	if err != nil {
		return err
	}
	kept := bus.Offset{Sequence: last}
	if err := t.reportGap(ctx, kept.Sequence, fmt.Sprintf("the report stream has lost what followed its message %d, as in a power cut", kept.Sequence)); err != nil {
		return err
	}
	return t.store.Update(ctx, func(next *checkpoint.Commit) {
		next.Input, next.Receipt, next.ReceiptBlob, next.Serials = kept, t.store.Receipt, nil, bus.Serials{Partial: true}
		if next.SnapshotInput.Sequence > kept.Sequence {
			next.SnapshotInput = kept
		}
		next.Adopted = min(next.Adopted, kept.Sequence)
	})
}

// shadow replays what the partition's worker has committed, until that lets go or the partition is no longer this worker's.
func (t takeover[O]) shadow(ctx context.Context) error {
	ticker := time.NewTicker(shadowPause)
	defer ticker.Stop()
	for isReady, began := false, time.Now(); ; {
		if assigned := t.peers.Assignment(t.unit); assigned.Free || !t.isWanted(assigned) {
			return nil
		}
		filled := t.queue.filled
		if len(t.ahead) > 0 {
			filled = nil
		}
		select {
		case <-filled:
			if err := t.takeQueued(); err != nil {
				return err
			}
		case <-ticker.C:
			if !isReady && (len(t.ahead) > 0 || t.position.Sequence >= t.store.Input.Sequence) {
				isReady = true
				t.peers.Claim(t.unit, 0, true)
			}
			if isReady || time.Since(began) > slotTimeout {
				t.releaseSlot()
			}
			if err := t.refresh(ctx); err != nil {
				return err
			}
		case <-t.peers.Changed[t.unit]:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		for ; len(t.ahead) > 0 && t.ahead[0].Sequence <= t.store.Input.Sequence; t.ahead = t.ahead[1:] {
			if err := t.handle(ctx, &t.ahead[0]); err != nil {
				return err
			}
		}
	}
}

// refresh reads the newest commit. The state in hand leads there only if the setting has stayed the same.
func (t takeover[O]) refresh(ctx context.Context) error {
	newest, err := t.openCommit(ctx)
	if err != nil || newest.Revision == t.store.Revision {
		return err
	}
	hasSameSetting := newest.Setting == t.store.Setting && newest.SettingInput == t.store.SettingInput
	// The reports since an earlier division may have been purged, as that held none back.
	if !hasSameSetting || newest.Division != t.store.Division || !t.Shadow {
		return bus.ErrFenced
	}
	t.store = newest
	return nil
}

// claim delivers what the last worker did not, and then commits, so that nothing more of that worker's can be.
func (t takeover[O]) claim(ctx context.Context) error {
	// In this order, the output cannot be of a later commit; and if more follows, delivery's compare-and-set fails.
	last, err := t.outbox().lastOutput(ctx)
	if err != nil {
		return err
	}
	other, err := t.outbox().lastOutputOfOtherForm(ctx)
	if err != nil {
		return err
	}
	if t.serverRepeats { // Another worker may have migrated the stream while this one was cut off.
		t.serverRepeats, err = t.conn.StopRepublishing(ctx, t.Topic, false)
		if err != nil {
			t.serverRepeats = true
			return err
		}
	}
	if err := t.refresh(ctx); err != nil {
		return err
	}
	if t.isPart() {
		if err := t.checkInForce(ctx, t.store); err != nil {
			return err
		}
	}
	if err := t.outbox().checkOutputTail(ctx, last); err != nil {
		return err
	}
	if err := t.outbox().finishDelivery(ctx, last); err != nil {
		return err
	}
	if err := t.outbox().checkForm(ctx, other); err != nil {
		return err
	}
	lost, err := t.outbox().readJournal()
	if err != nil {
		return err
	}
	err = t.store.Update(ctx, func(next *checkpoint.Commit) {
		next.Partitions, next.Holds, next.Delivered = t.layout.Partitions, !t.IsOptional, t.delivered
		next.IsMerged, next.IsByShard = false, t.IsByShard
		if len(lost.receipts) == 0 {
			next.Receipts = max(next.Receipts, lost.last)
		}
		next.Receipts = max(next.Receipts, uint64(next.Input.Stored))
	})
	if err != nil {
		return err
	}
	if err := t.outbox().adopt(ctx, lost, last); err != nil {
		return err
	}
	t.serials = t.store.Serials.Clone()
	t.peers.Claim(t.unit, t.store.Revision, false)
	t.sink.Claimed()
	bus.Offer(t.checkpointed, struct{}{})
	t.conn.Logger.Debug().Msgf("serving partition %d from message %d", t.number, t.store.Input.Sequence)
	return nil
}
