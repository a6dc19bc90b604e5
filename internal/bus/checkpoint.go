package bus

import "context"

// upload is a snapshot that has been stored, and is yet to be committed.
type upload struct {
	blob  *blob
	input mark
	err   error
}

// beginCheckpoint commits the output, and stores the stage's state while the partition goes on.
func (t *tenure[O]) beginCheckpoint(ctx context.Context) error {
	if err := t.commit(ctx); err != nil {
		return err
	}
	snapshot, err := t.stage.Snapshot()
	if err != nil {
		return err
	}
	done, input, f := make(chan upload, 1), t.position, t.fence
	go func() {
		stored, err := f.put(ctx, snapshot)
		done <- upload{stored, input, err}
	}()
	t.upload = done
	return nil
}

// endCheckpoint also drops the receipt, so users are free to move the files and to purge the announcements.
func (t *tenure[O]) endCheckpoint(ctx context.Context, done upload, changes ...func(*commit)) error {
	defer t.endTurn()
	if t.upload = nil; done.err != nil {
		return done.err
	}
	err := t.fence.advance(ctx, func(next *commit) {
		next.Snapshot, next.SnapshotInput, next.Delivered = done.blob, done.input, t.delivered
		for _, change := range changes {
			change(next)
		}
	})
	if err == nil {
		go t.fence.tidy(ctx, done.blob)
		signal(t.news)
	}
	return err
}

func (t *tenure[O]) awaitUpload(ctx context.Context) error {
	if t.upload == nil {
		return nil
	}
	return t.endCheckpoint(ctx, <-t.upload)
}

// handOver commits all that has been handled. A successor that has shadowed the partition needs no snapshot.
func (t *tenure[O]) handOver(ctx context.Context, isShadowed bool) error {
	if isShadowed {
		return t.commit(ctx)
	} else if err := t.awaitUpload(ctx); err != nil || !t.hasNews() {
		return err
	} else if err := t.beginCheckpoint(ctx); err != nil {
		return err
	}
	return t.awaitUpload(ctx)
}

// followSetting makes a checkpoint between the last message under one setting and the first under the next.
func (t *tenure[O]) followSetting(ctx context.Context) error {
	if t.Setting == nil {
		return nil
	}
	wanted := t.Setting(t.number)
	if wanted == t.fence.Setting {
		return nil
	} else if err := t.awaitUpload(ctx); err != nil {
		return err
	} else if err := t.beginCheckpoint(ctx); err != nil {
		return err
	} else if err := t.Apply(ctx, t.stage, wanted); err != nil {
		return err
	}
	return t.endCheckpoint(ctx, <-t.upload, func(next *commit) { next.Setting, next.SettingInput = wanted, t.position.Sequence })
}
