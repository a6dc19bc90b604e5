package bus

import (
	"context"
	"fmt"
	"time"

	"eshop/internal/stage"
	"eshop/schemas"
)

// tenure is a worker's time on a partition, from one recovery to the next.
type tenure[O any] struct {
	*partition[O]
	stage stage.Stage[O]
	sink  stage.Sink[O]
	fence *fence

	decoder  schemas.Decoder
	messages chan Message
	failed   chan error // the reading
	ahead    *Message   // taken from messages, and not yet handled
	position mark       // the last input that the stage has seen
	isBehind bool       // more is stored
	serials  serials

	uncommitted stage.Counts
	upload      chan upload // of a snapshot, while there is one
	wasHolding  bool        // so eshop's own purges have removed nothing that it needs
	hasTurn     bool
	isRefused   bool // its last commit
}

// serve handles messages until the partition is to go to another worker, or ctx ends. A commit is never cut short.
func (t *tenure[O]) serve(ctx context.Context) error {
	steady, shown := context.WithoutCancel(ctx), &t.Monitor.partitions[t.number]
	// The partitions' timers are spread out, so that few wait for a turn.
	checkpoints := time.NewTimer(t.Checkpoint - t.Checkpoint/2/schemas.Partitions*time.Duration(t.number))
	defer checkpoints.Stop()
	sweeper := t.newSweeper()
	defer sweeper.stop()
	shown.position.Store(t.fence.Input.Sequence)
	next, err := t.bus.firstAfter(ctx, t.number, t.position.Sequence)
	if t.isBehind = err != nil || next.Sequence > 0; !t.isBehind {
		shown.waiting.Store(0)
	}
	if err = nil; t.ahead != nil {
		err = t.handle(steady, *t.ahead)
	}
	for o, isDue, isOverdue := t.crew.order(t.number), false, false; err == nil; {
		shown.begin()
		needed := t.fence.SnapshotInput.Sequence < o.needs && (t.position.Sequence >= o.needs || !t.isBehind)
		switch {
		case o.ousted:
			return errFenced
		case o.successor || o.abandoned || ctx.Err() != nil:
			return t.handOver(steady, o.successor && t.Shadow)
		case (needed || isOverdue || isDue && t.hasTurn) && t.upload == nil && t.hasNews():
			isDue, isOverdue, err = false, false, t.beginCheckpoint(steady)
			checkpoints.Reset(t.Checkpoint)
			continue
		}
		var turns chan<- struct{}
		if isDue && t.upload == nil && t.hasNews() {
			turns = t.turns
		}
		shown.busy.Store(0)
		select {
		case message := <-t.messages:
			shown.begin()
			err = t.handle(steady, message)
		case turns <- struct{}{}:
			t.hasTurn = true
		case done := <-t.upload:
			shown.begin()
			err = t.endCheckpoint(steady, done)
		case <-checkpoints.C:
			if isOverdue, isDue = isDue, t.position.Sequence > t.fence.SnapshotInput.Sequence; isDue {
				checkpoints.Reset(turnPatience)
			} else {
				checkpoints.Reset(t.Checkpoint)
			}
		case <-sweeper.ticks:
			sweeper.sweep(ctx, t.isBehind && time.Since(time.Unix(0, t.position.Stored)) > t.Idle/4)
		case <-t.crew.changed[t.number]:
			o = t.crew.order(t.number)
		case err = <-t.failed:
		case <-ctx.Done():
		}
	}
	return err
}

// hasNews is false during the replay of what is committed already.
func (t *tenure[O]) hasNews() bool {
	return t.position.Sequence >= t.fence.Input.Sequence && t.position.Sequence > t.fence.SnapshotInput.Sequence
}

func (t *tenure[O]) handle(ctx context.Context, message Message) error {
	if message.removed != nil {
		return t.skip(ctx, message.removed)
	} else if t.isBehind = message.pending > 0; message.Sequence <= t.fence.Input.Sequence {
		if batch, err := t.decode(message); err == nil {
			t.stage.Handle(batch)
		}
		t.position = message.mark()
		t.rest()
		return nil
	}
	t.Monitor.partitions[t.number].waiting.Store(message.Stored.UnixNano())
	if err := t.followSetting(ctx); err != nil {
		return err
	} else if err := t.handleNew(ctx, message); err != nil {
		return err
	}
	if t.rest(); message.awaited {
		t.bus.tellProgress(t.Name, t.number, message.Sequence)
	}
	return nil
}

func (t *tenure[O]) rest() {
	shown := &t.Monitor.partitions[t.number]
	if shown.position.Store(max(t.position.Sequence, t.fence.Input.Sequence)); !t.isBehind {
		shown.waiting.Store(0)
	}
}

func (t *tenure[O]) handleNew(ctx context.Context, message Message) error {
	if missing := t.serials.observe(message.serial); missing > 0 {
		if err := t.tellOfGap(ctx, message.Sequence, fmt.Sprintf("%d of a producer's messages are missing before message %d", missing, message.Sequence)); err != nil {
			return err
		}
	}
	t.position = message.mark()
	batch, err := t.decode(message)
	if err != nil {
		t.count(stage.Counts{Broken: 1})
		t.bus.log.Error().Msgf("partition %d: message %d is broken and was set aside: %v", t.number, message.Sequence, err)
		return t.reject(ctx, message.Sequence, err.Error())
	}
	output, late := t.stage.Handle(batch)
	var counts stage.Counts
	counts.Count(batch, late)
	if t.count(counts); len(late) > 0 {
		reason := fmt.Sprintf("%d records are no newer than their UE's last, starting with UE %q at %s", len(late), late[0].UE, late[0].Time)
		if !t.warned {
			t.warned = true
			t.bus.log.Warn().Msgf("partition %d: message %d: %s; 'eshop tail rejects' lists any more", t.number, message.Sequence, reason)
		}
		if err := t.reject(ctx, message.Sequence, reason); err != nil {
			return err
		}
	}
	if err := t.sink.Add(output); err != nil || !t.sink.Due() {
		return err
	}
	return t.commit(ctx)
}

func (t *tenure[O]) count(counts stage.Counts) {
	t.uncommitted.Add(counts)
	t.Monitor.count(counts, 0)
}

func (t *tenure[O]) decode(message Message) (*schemas.Batch, error) {
	batch, err := message.decode(&t.decoder)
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

// skip goes past removed messages. It tells of them, unless they were eshop's own to purge.
func (t *tenure[O]) skip(ctx context.Context, removed *Removed) error {
	if err := t.checkOvertaken(ctx); err != nil {
		return err
	}
	purged, err := t.bus.readFence(ctx, purgeRecord, 0)
	if err != nil || removed.Last <= purged.Input.Sequence && (t.wasHolding || t.fence.revision == 0) {
		return err
	}
	t.position = mark{Sequence: removed.Last}
	return t.tellOfGap(ctx, removed.First, removed.Error()+"; any of them in this partition are lost")
}

// checkOvertaken explains messages that are missing from a replay: a newer snapshot has let them be purged.
func (t *tenure[O]) checkOvertaken(ctx context.Context) error {
	newest, err := t.bus.readFence(ctx, t.Name, t.number)
	if err == nil && newest.SnapshotInput.Sequence > t.position.Sequence {
		return errFenced
	}
	return err
}

// tellOfGap counts it at once: it may be the last that this worker does.
func (t *tenure[O]) tellOfGap(ctx context.Context, sequence uint64, what string) error {
	t.committed.Gaps++
	t.Monitor.count(stage.Counts{Gaps: 1}, 0)
	t.bus.log.Error().Msgf("partition %d: %s", t.number, what)
	return t.bus.Reject(ctx, schemas.Reject{Version: schemas.Version, Stage: t.Name, Partition: t.number, Origin: schemas.Origin{Sequence: sequence}, Reason: "gap", Detail: what})
}

// reject speaks of a message that stays in the report stream.
func (t *tenure[O]) reject(ctx context.Context, sequence uint64, reason string) error {
	return t.bus.Reject(ctx, schemas.Reject{Version: schemas.Version, Stage: t.Name, Partition: t.number, Origin: schemas.Origin{Sequence: sequence}, Reason: reason})
}
