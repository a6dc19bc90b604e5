package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/stage"
	"eshop/schemas"
)

// shadowPause is how often a shadow looks how far the partition's worker has got.
const shadowPause = 25 * time.Millisecond

// turnPatience is how long a checkpoint waits for a turn before it goes without, and how long a shadow keeps one to catch up.
const turnPatience = time.Second

// attempt takes the partition when it is this worker's, and serves it until it is not. After any doubt about
// a write, all that is in memory is thrown away, and a new attempt reads what really happened.
func (p *partition[O]) attempt(staying, working context.Context) (err error) {
	if err := p.await(staying, func(o order) bool { return o.mine }); err != nil {
		return err
	}
	shown := &p.Monitor.partitions[p.number]
	defer func() {
		p.say(0, false)
		if shown.busy.Store(0); !IsPassing(err) {
			shown.waiting.Store(0)
		}
	}()
	if !p.Shadow {
		p.say(0, true)
		if err := p.await(staying, func(o order) bool { return o.free || !o.mine }); err != nil || !p.crew.order(p.number).mine {
			return err
		}
	}
	t := &tenure[O]{partition: p}
	defer t.endTurn()
	for o := p.crew.order(p.number); !o.free && !t.hasTurn; o = p.crew.order(p.number) {
		if !o.mine {
			return nil
		}
		select {
		case p.turns <- struct{}{}:
			t.hasTurn = true
		case <-p.crew.changed[p.number]:
		case <-staying.Done():
			return context.Cause(staying)
		}
	}
	if p.crew.order(p.number).free {
		shown.waiting.CompareAndSwap(0, time.Now().UnixNano())
		shown.begin()
	}
	if t.stage, t.sink, err = p.Open(p.number); err != nil {
		return err
	}
	defer func() { t.sink.Discard(t.isRefused) }()
	if err := t.restore(staying); err != nil {
		return err
	}
	defer t.beginReading(working)()
	shown.busy.Store(0)
	if err := t.shadow(staying); err != nil || !p.crew.order(p.number).mine {
		return err
	}
	t.endTurn()
	shown.begin()
	if err := t.claim(staying); err != nil {
		return t.fence.blame(staying, err)
	}
	err = t.serve(working)
	if IsPassing(err) && staying.Err() != nil {
		return errUncommitted
	}
	return t.fence.blame(working, err)
}

func (t *tenure[O]) endTurn() {
	if t.hasTurn {
		<-t.turns
		t.hasTurn = false
	}
}

var errUncommitted = errors.New("stopped while the NATS server was not answering; the next worker will redo what was not committed")

func (t *tenure[O]) restore(ctx context.Context) (err error) {
	last, err := t.lastOutput(ctx)
	if err != nil {
		return err
	}
	if t.fence, err = t.bus.readFence(ctx, t.Name, t.number); err != nil {
		return err
	}
	if err := t.catchUpWithOutput(ctx, last); err != nil {
		return err
	}
	info, err := t.bus.state(ctx, t.bus.streams[schemas.Reports])
	if err != nil {
		return err
	} else if err := t.mendPlace(ctx, info); err != nil {
		return err
	}
	t.Monitor.count(stage.Counts{}, 1)
	t.position, t.wasHolding = t.fence.SnapshotInput, t.fence.Holds
	if removed := removedAfter(info, t.position.Sequence); removed != nil {
		if err := t.skip(ctx, removed); err != nil {
			return err
		}
	}
	if t.Setting != nil {
		if err := t.Apply(ctx, t.stage, t.fence.Setting); err != nil {
			return err
		}
	}
	snapshot, err := t.fence.snapshot(ctx)
	if errors.Is(err, errDamaged) {
		// Every retry would fail alike. Committed output is not repeated, so all that is lost is what the state held back.
		return t.tellOfGap(ctx, t.position.Sequence, fmt.Sprint(err, ", so the partition's UEs begin anew"))
	} else if err != nil || snapshot == nil {
		return err
	}
	if err := t.stage.Restore(snapshot); err != nil {
		return fmt.Errorf("restoring the last checkpoint: %w", err)
	}
	return nil
}

// mendPlace moves a stage that is new to the stream's oldest message, and one whose stream has lost its end to before all that is newer.
func (t *tenure[O]) mendPlace(ctx context.Context, info *jetstream.StreamInfo) error {
	reports := t.bus.streams[schemas.Reports]
	if t.fence.revision == 0 {
		start := mark{Sequence: max(info.State.FirstSeq, 1) - 1}
		t.fence.Input, t.fence.SnapshotInput, t.fence.Serials.Partial = start, start, start.Sequence > 0
		return nil
	} else if err := t.bus.checkMark(ctx, reports, info, t.fence.Input); !errors.Is(err, errRewound) {
		return err
	}
	newer, err := reports.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: new(time.Unix(0, t.fence.Input.Stored+1)),
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: heartbeat,
	})
	if err != nil {
		return err
	}
	kept := mark{Sequence: newer.CachedInfo().Delivered.Stream}
	if err := t.tellOfGap(ctx, kept.Sequence, fmt.Sprintf("the report stream has lost what followed its message %d, as in a power cut", kept.Sequence)); err != nil {
		return err
	}
	return t.fence.advance(ctx, func(next *commit) {
		next.Input, next.Receipt, next.ReceiptBlob, next.Serials = kept, t.fence.Receipt, nil, serials{Partial: true}
		if next.SnapshotInput.Sequence > kept.Sequence {
			next.SnapshotInput = kept
		}
	})
}

// beginReading returns what ends it.
func (t *tenure[O]) beginReading(ctx context.Context) func() {
	ctx, cancel := context.WithCancel(ctx)
	t.messages, t.failed = make(chan Message), make(chan error, 1)
	input := reading{t.bus, t.bus.streams[schemas.Reports], t.bus.Namespace.Subject(schemas.Reports, t.number), t.position, endless, false}
	go func() {
		if err := input.each(ctx, func(message Message) error { return stage.Send(ctx, t.messages, message) }); ctx.Err() == nil {
			t.failed <- err
		}
	}()
	return cancel
}

// shadow replays what the partition's worker has committed, until that lets go or the partition is no longer this worker's.
func (t *tenure[O]) shadow(ctx context.Context) error {
	ticker := time.NewTicker(shadowPause)
	defer ticker.Stop()
	for isReady, began := false, time.Now(); ; {
		if o := t.crew.order(t.number); o.free || !o.mine {
			return nil
		}
		messages := t.messages
		if t.ahead != nil {
			messages = nil
		}
		select {
		case message := <-messages:
			t.ahead = &message
		case <-ticker.C:
			if !isReady && (t.ahead != nil || t.position.Sequence >= t.fence.Input.Sequence) {
				isReady = true
				t.say(0, true)
			}
			if isReady || time.Since(began) > turnPatience {
				t.endTurn()
			}
			if err := t.refresh(ctx); err != nil {
				return err
			}
		case <-t.crew.changed[t.number]:
		case err := <-t.failed:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if t.ahead != nil && t.ahead.Sequence <= t.fence.Input.Sequence {
			if err := t.handle(ctx, *t.ahead); err != nil {
				return err
			}
			t.ahead = nil
		}
	}
}

// refresh reads the newest commit. The state in hand leads there only if the setting has stayed the same.
func (t *tenure[O]) refresh(ctx context.Context) error {
	newest, err := t.bus.readFence(ctx, t.Name, t.number)
	if err != nil || newest.revision == t.fence.revision {
		return err
	} else if newest.Setting != t.fence.Setting || newest.SettingInput != t.fence.SettingInput || !t.Shadow {
		return errFenced
	}
	t.fence = newest
	return nil
}

// claim delivers what the last worker did not, and then commits, so that nothing more of that worker's can be.
func (t *tenure[O]) claim(ctx context.Context) error {
	// In this order, the output cannot be of a later commit; and if more follows, delivery's compare-and-set fails.
	last, err := t.lastOutput(ctx)
	if err != nil {
		return err
	}
	if err := t.refresh(ctx); err != nil {
		return err
	}
	if err := t.checkOutputTail(ctx, last); err != nil {
		return err
	}
	if err := t.finishDelivery(ctx, last); err != nil {
		return err
	}
	lost, err := t.readJournal()
	if err != nil {
		return err
	}
	err = t.fence.advance(ctx, func(next *commit) {
		next.Holds, next.Delivered = true, t.delivered
		if len(lost.receipts) == 0 {
			next.Receipts = max(next.Receipts, lost.last)
		}
		next.Receipts = max(next.Receipts, 1) // Zero would mean that they have not been counted.
	})
	if err != nil {
		return err
	}
	if err := t.adopt(ctx, lost, last); err != nil {
		return err
	}
	t.serials = t.fence.Serials.clone()
	t.say(t.fence.revision, false)
	t.sink.Claimed()
	signal(t.news)
	t.bus.log.Debug().Msgf("serving partition %d from message %d", t.number, t.fence.Input.Sequence)
	return nil
}
