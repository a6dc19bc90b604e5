package runner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/stage"
	"eshop/schemas"
)

// partition is one worker's job on one partition of a divided shard, or on a whole shard.
type partition[O any] struct {
	*shard[O]
	// number is the partition's or the shard's, and unit is what the consumer group calls it.
	number, unit int
	input        *fanout
	monitor      *group.PartitionMonitor
	committed    stage.Counts
	// delivered is the sequence of the partition's last output.
	delivered uint64
	// serverRepeats means that the server republishes the output on the public subject, so that the worker must not.
	serverRepeats bool
	// nextLook is when a drain may next ask for unread input.
	nextLook time.Time
	// isReplaying keeps a merge from cutting short a replay, which would then begin again.
	isReplaying atomic.Bool
	// warned means that late records have been warned of.
	warned bool
}

func (p *partition[O]) run(staying, working context.Context) error {
	for staying.Err() == nil {
		err := p.conn.Persist(staying, p.Drain, func() error { return p.attempt(staying, working) })
		switch {
		case errors.Is(err, bus.ErrFenced), errors.Is(err, bus.ErrRewound):
			p.conn.Logger.Debug().Msgf("partition %d: %v", p.number, err)
			// The pause gives time for a heartbeat from the worker that now has the partition.
			_ = bus.Pause(staying, bus.RetryPause)
		case err != nil && !errors.Is(err, staying.Err()) && !errors.Is(err, context.Cause(staying)):
			return fmt.Errorf("partition %d: %w", p.number, err)
		}
	}
	return nil
}

// serverTime is by the clock that stamps the partition's input.
func (p *partition[O]) serverTime() time.Time {
	return p.conn.Now(p.conn.Stream(schemas.Reports, p.number))
}

// await returns nil once the partition's assignment is as wanted.
func (p *partition[O]) await(ctx context.Context, isWanted func(group.Assignment) bool) error {
	for !isWanted(p.peers.Assignment(p.unit)) {
		select {
		case <-p.peers.Changed[p.unit]:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// awaitFree returns nil once no other worker serves the job, or it is no longer this one's. It fails if a whole shard is divided meanwhile.
func (p *partition[O]) awaitFree(ctx context.Context) error {
	for {
		waiting, cancel := context.WithTimeout(ctx, formInterval)
		err := p.await(waiting, func(assigned group.Assignment) bool { return assigned.Free || !p.isWanted(assigned) })
		cancel()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if p.isPart() || len(p.parts) == 0 {
			continue
		}
		if _, err := p.openCommit(ctx); err != nil {
			return err
		}
	}
}

func (p *partition[O]) isPart() bool { return p != p.whole }

// openCommit fails if the job is not to be done in the shard's present form.
func (p *partition[O]) openCommit(ctx context.Context) (*checkpoint.Store, error) {
	if !p.isPart() {
		whole, err := p.openWhole(ctx)
		if err == nil && whole.IsDivided {
			return nil, bus.ErrFenced
		}
		return whole, err
	}
	part, err := checkpoint.OpenPart(ctx, p.conn, p.Name, p.number)
	if err == nil && !isPrepared(part, p.layout) {
		return nil, bus.ErrFenced
	}
	return part, err
}

// hasBacklog reports whether this worker is busy with input before that sequence.
func (p *partition[O]) hasBacklog(end uint64) bool {
	return p.monitor.Serving.Load() && p.monitor.Waiting.Load() != 0 && p.monitor.Position.Load() < end
}

// checkReached returns errNotYet unless the commit is of all input up to end.
func (p *partition[O]) checkReached(ctx context.Context, store *checkpoint.Store, end uint64) error {
	// Until a worker has claimed it, the commit may be of a stream that has since been rewound or cut.
	if !p.monitor.Serving.Load() && p.peers.Assignment(p.unit).Free {
		return errNotYet
	}
	if store.Input.Sequence >= end {
		return nil
	}
	if p.monitor.Waiting.Load() != 0 || time.Now().Before(p.nextLook) {
		return errNotYet
	}
	asked := time.Now()
	unread, err := p.conn.NextReport(ctx, p.number, store.Input.Sequence)
	if err == nil && (unread.Sequence > 0 || p.monitor.Waiting.Load() != 0) {
		// The answer is a whole message, so asking often would fill a slow link.
		const pausePerLook = 10
		p.nextLook = time.Now().Add(pausePerLook * time.Since(asked))
		return errNotYet
	}
	return err
}

// isWanted reports whether this worker should take the job, or get ready to.
func (p *partition[O]) isWanted(assigned group.Assignment) bool {
	if p.isPart() {
		return assigned.Mine && (assigned.Shared || p.isDivided.Load())
	}
	// A shard that is to be shared is taken whole only where no other worker is left to divide it.
	return assigned.Mine && (!assigned.Shared || assigned.Free)
}

// reportGap counts it at once: it may be the last that this worker does.
func (p *partition[O]) reportGap(ctx context.Context, sequence uint64, what string) error {
	p.committed.Gaps++
	p.Monitor.Count(stage.Counts{Gaps: 1}, 0)
	p.conn.Logger.Error().Msgf("partition %d: %s", p.number, what)
	return p.conn.Reject(ctx, schemas.Reject{Version: schemas.Version, Stage: p.Name, Partition: p.number, Origin: schemas.Origin{Sequence: sequence}, Reason: "gap", Detail: what})
}

// reject speaks of a message that stays in the report stream.
func (p *partition[O]) reject(ctx context.Context, sequence uint64, reason string) error {
	return p.conn.Reject(ctx, schemas.Reject{Version: schemas.Version, Stage: p.Name, Partition: p.number, Origin: schemas.Origin{Sequence: sequence}, Reason: reason})
}

// attempt takes the partition when it is this worker's, and serves it until it is not. After any doubt about
// a write, all that is in memory is thrown away, and a new attempt reads what really happened.
func (p *partition[O]) attempt(staying, working context.Context) (err error) {
	if err := p.await(staying, p.isWanted); err != nil {
		return err
	}
	if !p.isPart() && len(p.parts) > 0 {
		whole, err := p.openWhole(staying)
		if err != nil {
			return err
		}
		p.setDivided(whole.IsDivided)
		if whole.IsDivided {
			return p.awaitMerge(staying, whole)
		}
	}
	monitor := p.monitor
	defer func() {
		p.peers.Claim(p.unit, 0, false)
		monitor.Busy.Store(0)
		if !bus.IsPassing(err) {
			monitor.Waiting.Store(0)
		}
	}()
	if !p.Shadow {
		p.peers.Claim(p.unit, 0, true)
		err := p.awaitFree(staying)
		if err != nil || !p.isWanted(p.peers.Assignment(p.unit)) {
			return err
		}
	}
	s := &session[O]{partition: p}
	s.checkpointer.session = s
	start := takeover[O]{s}
	defer s.releaseSlot()
	for assigned := p.peers.Assignment(p.unit); !assigned.Free && !s.hasSlot; assigned = p.peers.Assignment(p.unit) {
		if !p.isWanted(assigned) {
			return nil
		}
		select {
		case <-s.requestSlot():
			s.hasSlot = true
		case <-p.peers.Changed[p.unit]:
		case <-staying.Done():
			return context.Cause(staying)
		}
	}
	if p.peers.Assignment(p.unit).Free {
		monitor.Waiting.CompareAndSwap(0, time.Now().UnixNano())
		monitor.BeginStep()
	}
	s.stage, s.sink, err = p.Open(p.number)
	if err != nil {
		return err
	}
	defer func() { s.sink.Discard(s.isRefused) }()
	s.queue = p.input.newQueue(p.number)
	defer s.answerMerge()
	if err := start.restore(staying); err != nil {
		return err
	}
	s.queue.begin(s.position)
	monitor.Busy.Store(0)
	err = start.shadow(staying)
	if err != nil || !p.isWanted(p.peers.Assignment(p.unit)) {
		return err
	}
	s.releaseSlot()
	monitor.BeginStep()
	p.isReplaying.Store(true)
	if err := start.claim(staying); err != nil {
		return s.store.FencedOr(staying, err)
	}
	err = s.serve(working)
	if bus.IsPassing(err) && staying.Err() != nil {
		return errUncommitted
	}
	return s.store.FencedOr(working, err)
}

var errUncommitted = errors.New("stopped while the NATS server was not answering; the next worker will redo what was not committed")
