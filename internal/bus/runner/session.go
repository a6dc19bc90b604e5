package runner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/retention"
	"eshop/internal/stage"
	"eshop/schemas"
)

// session is a partition session: a worker's time on a partition, from one recovery to the next.
type session[O any] struct {
	*partition[O]
	stage stage.Stage[O]
	sink  stage.Sink[O]
	store *checkpoint.Store

	queue *queue
	// ahead has been taken from the queue, and not yet handled.
	ahead []part
	// position is the offset of the last input that the stage has seen.
	position bus.Offset
	// isBehind means that more input is stored after that.
	isBehind bool
	serials  bus.Serials

	uncommitted stage.Counts
	// origins has an entry for each uncommitted message of a sink that is stage.Expiring.
	origins      []origin
	checkpointer checkpointer[O]
	// wasHolding means that the stage was holding reports back, so eshop's own purges have removed nothing that it needs.
	wasHolding bool
	// turn is the session's request for a slot, if it has made one.
	turn    *turn
	hasSlot bool
	// hasChanged means that the stage's state may differ from the newest snapshot.
	hasChanged bool
	// division is a whole shard's, once prepared. yielded is a partition's answer to a merge.
	division *division
	yielded  mergedPart
	// isLast means that the queue has been ended for a merge.
	isLast bool
	// isRefused means that the session's last commit was refused.
	isRefused bool
}

// serve handles messages until the partition is to go to another worker, or ctx ends. A commit is never cut short.
func (s *session[O]) serve(ctx context.Context) error {
	steady, monitor := context.WithoutCancel(ctx), s.monitor
	// The shards' timers are spread out, so that few wait for a slot.
	checkpoints := time.NewTimer(s.Checkpoint - s.Checkpoint/2/time.Duration(s.layout.Shards)*time.Duration(s.shard.number))
	defer checkpoints.Stop()
	sweeper := s.newSweeper()
	defer sweeper.stop()
	monitor.Position.Store(s.store.Input.Sequence)
	next, err := s.conn.NextReport(ctx, s.number, s.position.Sequence)
	s.isBehind = err != nil || next.Sequence > 0
	if !s.isBehind {
		monitor.Waiting.Store(0)
	}
	err = s.handleAhead(steady)
	for assigned, isDue, isOverdue := s.peers.Assignment(s.unit), false, false; err == nil; {
		monitor.BeginStep()
		needed := s.store.SnapshotInput.Sequence < assigned.Needs && (s.position.Sequence >= assigned.Needs || !s.isBehind)
		s.isReplaying.Store(!s.hasReplayed())
		isToDivide := assigned.Shared && !s.isPart() && s.hasReplayed() && s.checkpointer.upload == nil
		switch {
		case assigned.Ousted:
			return bus.ErrFenced
		case s.isLast:
			return s.yield(steady)
		case assigned.Successor || assigned.Abandoned || ctx.Err() != nil:
			return s.checkpointer.handOver(steady, assigned.Successor && s.Shadow)
		case isToDivide && !s.isDivisionCurrent():
			isDue, isOverdue, err = false, false, s.prepareDivision(steady)
			s.releaseSlot()
			checkpoints.Reset(divisionPatience)
			continue
		case isToDivide && assigned.PartsReady:
			return s.divide(steady)
		case s.division != nil && !assigned.Shared:
			s.division = nil
			checkpoints.Reset(s.Checkpoint)
			continue
		case (needed || isOverdue || isDue && s.hasSlot) && s.checkpointer.upload == nil && s.hasUnsavedState():
			isDue, isOverdue, err = false, false, s.checkpointer.begin(steady)
			checkpoints.Reset(s.Checkpoint)
			continue
		}
		var slot <-chan struct{}
		if isDue && s.checkpointer.upload == nil && s.hasUnsavedState() {
			slot = s.requestSlot()
		}
		monitor.Busy.Store(0)
		select {
		case <-s.queue.filled:
			monitor.BeginStep()
			err = s.handleQueued(steady)
		case <-slot:
			s.hasSlot = true
		case done := <-s.checkpointer.upload:
			monitor.BeginStep()
			err = s.checkpointer.end(steady, done)
		case <-checkpoints.C:
			isOverdue, isDue = isDue, s.position.Sequence > s.store.SnapshotInput.Sequence && s.checkpointer.isWorthwhile()
			if isDue {
				checkpoints.Reset(slotTimeout)
			} else {
				checkpoints.Reset(s.Checkpoint)
			}
		case <-sweeper.ticks:
			sweeper.sweep(ctx, s.isBehind && time.Since(time.Unix(0, s.position.Stored)) > s.Idle/4)
		case <-s.peers.Changed[s.unit]:
			assigned = s.peers.Assignment(s.unit)
		case <-ctx.Done():
		}
	}
	return err
}

// hasUnsavedState is false during the replay of what is committed already.
func (s *session[O]) hasUnsavedState() bool {
	return s.position.Sequence >= s.store.Input.Sequence && s.position.Sequence > s.store.SnapshotInput.Sequence
}

func (s *session[O]) handleQueued(ctx context.Context) error {
	if err := s.takeQueued(); err != nil {
		return err
	}
	return s.handleAhead(ctx)
}

func (s *session[O]) takeQueued() (err error) {
	s.ahead, s.isLast, err = s.queue.take()
	return err
}

func (s *session[O]) handleAhead(ctx context.Context) error {
	for ; len(s.ahead) > 0; s.ahead = s.ahead[1:] {
		if err := s.handle(ctx, &s.ahead[0]); err != nil {
			return err
		}
	}
	if len(s.origins) == 0 {
		return nil
	}
	defer s.showProgress()
	return s.commit(ctx)
}

func (s *session[O]) handle(ctx context.Context, message *part) error {
	if message.Removed != nil {
		err := s.skip(ctx, message.Removed)
		if err != nil || s.position.Sequence != message.Removed.Last {
			return err
		}
		return takeover[O]{s}.catchUpOnSettings(ctx, s.position.Sequence)
	}
	s.isBehind = message.Pending > 0
	s.monitor.Backlog.Store(message.Pending)
	s.checkpointer.unsavedBytes += len(message.records)
	if message.Sequence <= s.store.Input.Sequence {
		s.replay(message)
		return nil
	}
	s.monitor.Waiting.Store(message.Stored.UnixNano())
	if err := s.checkpointer.followSetting(ctx); err != nil {
		return err
	} else if err := s.handleNew(ctx, message); err != nil {
		return err
	}
	s.showProgress()
	if message.Awaited {
		if err := s.commitIfDue(ctx); err != nil {
			return err
		}
		s.tellProgress(message.Sequence)
	}
	return nil
}

// tellProgress answers for each of the session's partitions. That follows the message's triggers on the same connection, so nobody
// hears it before them. A producer that misses it goes on without.
func (s *session[O]) tellProgress(sequence uint64) {
	for partition := s.number; partition < s.layout.Partitions; partition += s.input.layout.Partitions {
		_ = s.conn.Conn.Publish(s.conn.Namespace.StageSubject(schemas.Progress, s.Name, partition), strconv.AppendUint(nil, sequence, 10))
	}
}

// replay handles a message whose output is committed already.
func (s *session[O]) replay(message *part) {
	if !message.isForOthers() {
		decoder := spareDecoders.Get().(*schemas.Decoder)
		defer spareDecoders.Put(decoder)
		batch, err := s.decode(message, decoder)
		if err == nil {
			s.stage.Handle(batch)
			s.hasChanged = true
		}
	}
	s.position = message.Offset()
	s.showProgress()
}

func (s *session[O]) showProgress() {
	s.monitor.Position.Store(max(s.position.Sequence, s.store.Input.Sequence))
	if !s.isBehind && len(s.origins) == 0 {
		s.monitor.Waiting.Store(0)
	}
}

func (s *session[O]) handleNew(ctx context.Context, message *part) error {
	missing := s.serials.Observe(message.Serial)
	if missing > 0 {
		if err := s.reportGap(ctx, message.Sequence, fmt.Sprintf("%d of a producer's messages are missing before message %d", missing, message.Sequence)); err != nil {
			return err
		}
	}
	s.position = message.Offset()
	if message.isForOthers() {
		return nil
	}
	isBroken, err := s.handleRecords(ctx, message)
	if err != nil || isBroken {
		return err
	}
	return s.commitAdded(ctx, message)
}

// spareDecoders are shared by a worker's partitions, so that the same memory stays in each core's cache.
var spareDecoders = sync.Pool{New: func() any { return new(schemas.Decoder) }}

// handleRecords passes a message through the stage, and into the sink.
func (s *session[O]) handleRecords(ctx context.Context, message *part) (isBroken bool, err error) {
	decoder := spareDecoders.Get().(*schemas.Decoder)
	defer spareDecoders.Put(decoder)
	batch, err := s.decode(message, decoder)
	if err != nil {
		s.count(stage.Counts{Broken: 1})
		s.conn.Logger.Error().Msgf("partition %d: message %d is broken and was set aside: %v", s.number, message.Sequence, err)
		return true, s.reject(ctx, message.Sequence, err.Error())
	}
	output, late := s.stage.Handle(batch)
	s.hasChanged = true
	var counts stage.Counts
	counts.Count(batch, late)
	s.count(counts)
	if len(late) > 0 {
		reason := fmt.Sprintf("%d records are no newer than their UE's last, starting with UE %q at %s", len(late), late[0].UE, late[0].Time)
		if !s.warned {
			s.warned = true
			s.conn.Logger.Warn().Msgf("partition %d: message %d: %s; 'eshop tail rejects' lists any more", s.number, message.Sequence, reason)
		}
		if err := s.reject(ctx, message.Sequence, reason); err != nil {
			return false, err
		}
	}
	return false, s.sink.Add(output)
}

// commitAdded commits output that is due. Triggers that are late anyway wait for the rest of the input in hand, to share one commit.
func (s *session[O]) commitAdded(ctx context.Context, message *part) error {
	expiring, canExpire := s.sink.(stage.Expiring)
	if !canExpire || !s.sink.Due() {
		return s.commitIfDue(ctx)
	}
	for len(s.origins) < expiring.Unsealed() {
		s.origins = append(s.origins, origin{message.Stored, message.Awaited})
	}
	if s.serverTime().Sub(message.Stored) > lateAfter {
		return nil
	}
	return s.commit(ctx)
}

// lateAfter is some report periods, so a worker that keeps up commits each message's triggers at once.
const lateAfter = 100 * time.Millisecond

func (s *session[O]) commitIfDue(ctx context.Context) error {
	if !s.sink.Due() {
		return nil
	}
	return s.commit(ctx)
}

func (s *session[O]) count(counts stage.Counts) {
	s.uncommitted.Add(counts)
	s.Monitor.Count(counts, 0)
}

func (s *session[O]) decode(message *part, decoder *schemas.Decoder) (*schemas.Batch, error) {
	message.Data = message.records
	batch, err := message.Decode(decoder)
	if err != nil {
		return nil, err
	}
	for i := range batch.Records {
		ue := batch.Records[i].UE
		if ue != "" && s.input.layout.PartitionOf(ue) != s.number {
			return nil, fmt.Errorf("UE %q belongs in partition %d", ue, s.input.layout.PartitionOf(ue))
		}
	}
	return batch, nil
}

// skip goes past removed messages. It tells of them, unless they were eshop's own to purge.
func (s *session[O]) skip(ctx context.Context, removed *bus.Removed) error {
	if err := s.checkOvertaken(ctx); err != nil {
		return err
	}
	purged, err := checkpoint.Open(ctx, s.conn, retention.PurgeRecord, s.layout.Stream(s.number))
	if err != nil || removed.Last <= purged.Input.Sequence && (s.wasHolding || s.store.Revision == 0) {
		return err
	}
	s.position = bus.Offset{Sequence: removed.Last}
	return s.reportGap(ctx, removed.First, removed.Error()+"; any of them in this partition are lost")
}

// checkOvertaken explains messages that are missing from a replay: a newer snapshot has let them be purged.
func (s *session[O]) checkOvertaken(ctx context.Context) error {
	newest, err := s.openCommit(ctx)
	if err == nil && newest.SnapshotInput.Sequence > s.position.Sequence {
		return bus.ErrFenced
	}
	return err
}

// commit makes all output so far visible.
func (s *session[O]) commit(ctx context.Context) error {
	receipt, err := s.sink.Seal()
	if err != nil || len(receipt) == 0 && s.position.Sequence <= s.store.Input.Sequence {
		return err
	} else if len(receipt) > 0 {
		reach("sealed")
	}
	began := time.Now()
	err = s.store.Update(ctx, func(next *checkpoint.Commit) {
		next.Input, next.Serials, next.Receipt, next.Delivered = s.position, s.serials.Clone(), receipt, s.delivered
		if len(receipt) > 0 {
			next.Receipts = max(next.Receipts+1, uint64(s.position.Stored))
		}
	})
	s.isRefused = errors.Is(err, bus.ErrFenced)
	if err != nil {
		return err
	}
	s.committed.Add(s.uncommitted)
	s.uncommitted = stage.Counts{}
	if len(receipt) == 0 {
		return nil
	}
	reach("committed")
	out := s.outbox()
	out.commitBegan = began
	out.origins, s.origins = s.origins, s.origins[:0]
	return out.deliver(ctx, receipt, 0)
}

// requestSlot returns a channel that is closed once the session has one.
func (s *session[O]) requestSlot() <-chan struct{} {
	if s.turn == nil {
		s.turn = s.slots.request(s.shard.number)
	}
	return s.turn.granted
}

func (s *session[O]) releaseSlot() {
	if s.turn != nil {
		s.slots.release(s.turn)
	}
	s.turn, s.hasSlot = nil, false
}
