package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/stage"
	"eshop/schemas"
)

// partition is one worker's job on one partition.
type partition[O any] struct {
	*process[O]
	number    int
	monitor   *group.PartitionMonitor
	committed stage.Counts
	// delivered is the sequence of the partition's last output.
	delivered uint64
	// serverRepeats means that the server republishes the output on the public subject, so that the worker must not.
	serverRepeats bool
	// warned means that late records have been warned of.
	warned bool
	// checkpointed is signalled after each checkpoint.
	checkpointed chan struct{}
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

// await returns nil once the partition's assignment is as wanted.
func (p *partition[O]) await(ctx context.Context, isWanted func(group.Assignment) bool) error {
	for !isWanted(p.peers.Assignment(p.number)) {
		select {
		case <-p.peers.Changed[p.number]:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// awaitCommit returns once the output up to end is committed and delivered. A commit follows its predecessor's delivery.
func (p *partition[O]) awaitCommit(ctx context.Context, end uint64) error {
	for reached := uint64(0); ; {
		// While this worker has a backlog here, it need not ask the server.
		isBusy := p.monitor.Serving.Load() && p.monitor.Waiting.Load() != 0 && p.monitor.Position.Load() < end
		if !isBusy {
			f, hasReached, err := p.hasCommitted(ctx, end)
			if err != nil {
				return err
			}
			if hasReached {
				reached = cmp.Or(reached, f.Revision)
			}
			if hasReached && (!f.MayOweOutput(end) || reached != f.Revision) {
				return nil
			}
		}
		select {
		case <-p.checkpointed:
		case <-time.After(group.HeartbeatInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// hasCommitted returns the newest commit, and whether that has reached end.
func (p *partition[O]) hasCommitted(ctx context.Context, end uint64) (f *checkpoint.Store, hasReached bool, err error) {
	var unread *jetstream.RawStreamMsg
	err = p.conn.Retry(ctx, func(ctx context.Context) (err error) {
		f, err = checkpoint.Open(ctx, p.conn, p.Name, p.number)
		if err == nil && f.Input.Sequence < end && p.monitor.Waiting.Load() == 0 {
			unread, err = p.conn.NextReport(ctx, p.number, f.Input.Sequence)
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	// Until a worker has claimed it, the commit may be of a stream that has since been rewound or cut.
	isClaimed := p.monitor.Serving.Load() || !p.peers.Assignment(p.number).Free
	return f, isClaimed && (f.Input.Sequence >= end || unread != nil && unread.Sequence == 0), nil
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
	if err := p.await(staying, func(assigned group.Assignment) bool { return assigned.Mine }); err != nil {
		return err
	}
	monitor := p.monitor
	defer func() {
		p.peers.Claim(p.number, 0, false)
		monitor.Busy.Store(0)
		if !bus.IsPassing(err) {
			monitor.Waiting.Store(0)
		}
	}()
	if !p.Shadow {
		p.peers.Claim(p.number, 0, true)
		err := p.await(staying, func(assigned group.Assignment) bool { return assigned.Free || !assigned.Mine })
		if err != nil || !p.peers.Assignment(p.number).Mine {
			return err
		}
	}
	s := &session[O]{partition: p}
	s.checkpointer.session = s
	start := takeover[O]{s}
	defer s.releaseSlot()
	for assigned := p.peers.Assignment(p.number); !assigned.Free && !s.hasSlot; assigned = p.peers.Assignment(p.number) {
		if !assigned.Mine {
			return nil
		}
		select {
		case <-s.requestSlot():
			s.hasSlot = true
		case <-p.peers.Changed[p.number]:
		case <-staying.Done():
			return context.Cause(staying)
		}
	}
	if p.peers.Assignment(p.number).Free {
		monitor.Waiting.CompareAndSwap(0, time.Now().UnixNano())
		monitor.BeginStep()
	}
	s.stage, s.sink, err = p.Open(p.number)
	if err != nil {
		return err
	}
	defer func() { s.sink.Discard(s.isRefused) }()
	s.queue = p.fanouts[p.layout.Shard(p.number)].newQueue(p.number)
	defer s.queue.close()
	if err := start.restore(staying); err != nil {
		return err
	}
	s.queue.begin(s.position)
	monitor.Busy.Store(0)
	err = start.shadow(staying)
	if err != nil || !p.peers.Assignment(p.number).Mine {
		return err
	}
	s.releaseSlot()
	monitor.BeginStep()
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
