package runner

import (
	"context"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
)

// checkpointer stores a session's state. It has at most one snapshot on its way at a time.
type checkpointer[O any] struct {
	*session[O]
	// upload is nil while no snapshot is on its way.
	upload chan upload
	// unsavedBytes is the size of the input since the last snapshot.
	unsavedBytes int
}

// replayCost is about how much longer a byte of reports takes to replay than a byte of a snapshot takes to store and to restore.
const replayCost = 8

// isWorthwhile is false while the input since the last snapshot is small beside that, as where many UEs report seldom.
func (c *checkpointer[O]) isWorthwhile() bool {
	last := c.store.Snapshot
	if !c.MayPutOffCheckpoints || last == nil || last.Size < smallSnapshot {
		return true
	}
	return c.unsavedBytes*replayCost >= last.Size
}

// smallSnapshot is the size below which storing one costs too little to put off.
const smallSnapshot = 1 << 20

// upload is a snapshot that has been stored, and is yet to be committed.
type upload struct {
	blob  *checkpoint.Blob
	input bus.Offset
	err   error
}

// begin commits the output, and stores the stage's state while the partition goes on.
func (c *checkpointer[O]) begin(ctx context.Context) error {
	if err := c.commit(ctx); err != nil {
		return err
	}
	done, input, f := make(chan upload, 1), c.position, c.store
	if !c.hasChanged {
		// The partition has been idle while its shard went on, so the last snapshot still holds.
		done <- upload{blob: f.Snapshot, input: input}
		c.upload = done
		return nil
	}
	snapshot, err := c.stage.Snapshot()
	if err != nil {
		return err
	}
	c.hasChanged, c.unsavedBytes = false, 0
	go func() {
		stored, err := f.Put(ctx, snapshot)
		done <- upload{stored, input, err}
	}()
	c.upload = done
	return nil
}

// end also drops the receipt, so users are free to move the files and to purge the announcements.
func (c *checkpointer[O]) end(ctx context.Context, done upload, changes ...func(*checkpoint.Commit)) error {
	defer c.releaseSlot()
	c.upload = nil
	if done.err != nil {
		return done.err
	}
	isNew := done.blob != c.store.Snapshot
	err := c.store.Update(ctx, func(next *checkpoint.Commit) {
		next.Snapshot, next.SnapshotInput, next.Delivered = done.blob, done.input, c.delivered
		for _, change := range changes {
			change(next)
		}
	})
	if err != nil {
		return err
	}
	if isNew {
		go c.store.DeleteBlobsBefore(ctx, done.blob)
	}
	bus.Offer(c.checkpointed, struct{}{})
	return nil
}

func (c *checkpointer[O]) awaitUpload(ctx context.Context) error {
	if c.upload == nil {
		return nil
	}
	return c.end(ctx, <-c.upload)
}

// handOver commits all that has been handled. A successor that has shadowed the partition needs no snapshot.
func (c *checkpointer[O]) handOver(ctx context.Context, isShadowed bool) error {
	if isShadowed {
		return c.commit(ctx)
	}
	err := c.awaitUpload(ctx)
	if err != nil || !c.hasUnsavedState() {
		return err
	}
	if err := c.begin(ctx); err != nil {
		return err
	}
	return c.awaitUpload(ctx)
}

// followSetting makes a checkpoint between the last message under one setting and the first under the next.
func (c *checkpointer[O]) followSetting(ctx context.Context) error {
	if c.Setting == nil {
		return nil
	}
	wanted := c.Setting(c.shard.number)
	if wanted == c.store.Setting {
		return nil
	} else if err := c.awaitUpload(ctx); err != nil {
		return err
	} else if err := c.begin(ctx); err != nil {
		return err
	} else if err := c.Apply(ctx, c.stage, wanted); err != nil {
		return err
	}
	return c.end(ctx, <-c.upload, func(next *checkpoint.Commit) { next.Setting, next.SettingInput = wanted, c.position.Sequence })
}
