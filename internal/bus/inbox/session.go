package inbox

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/stage"
	"eshop/schemas"
)

const (
	// An inbox's reader commits its place this often, even when idle, which shows that it lives.
	commitInterval = time.Second
	// The commit holds the handler's whole state this often, and sooner if the changes since have grown too large.
	snapshotInterval = 10 * time.Second
	largestChanges   = 64 << 10
	// longestUnchecked is well below the silence after which another router takes over.
	longestUnchecked = 2 * group.HeartbeatInterval
	// It flushes whenever it has read all that is stored, after this many messages, and when idle for this long.
	maxBurst = 256
	tick     = 10 * time.Millisecond
	// idleProbe is how often an idle reader asks the server for the watermark. While the handler holds messages, it asks at every tick.
	idleProbe = 250 * time.Millisecond
)

// session is one router's time on an inbox, from one recovery to the next.
type session struct {
	*run
	store   *checkpoint.Store
	handler Handler

	position bus.Offset
	// watermark is the server's time up to which all messages have been taken. The handler measures silence by it and
	// not by the clock, which also runs while this reader is behind or cut off.
	watermark time.Time
	wasFull   bool
	// snapshotted is when the last snapshot was taken, or the session began.
	snapshotted time.Time
	// lead ends once another worker is known to have taken over.
	lead context.Context
	// awake is the last time at which the worker was known to lead, and to be running.
	awake struct {
		sync.Mutex
		time.Time
	}
}

func (s *session) follow(ctx context.Context, end uint64) error {
	// Ctrl-C stops the reading, but never a commit.
	steady := context.WithoutCancel(ctx)
	reader, stop := context.WithCancel(ctx)
	messages, ended := make(chan bus.Message, maxBurst), make(chan error, 1)
	input := bus.Reader{Bus: s.conn, Stream: s.stream, Subject: s.filter, After: s.position, End: end, FromOldest: s.position.Sequence == 0, Sharing: s.sharing}
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	reading.Go(func() {
		ended <- input.Each(reader, func(message bus.Message) error { return stage.Send(reader, messages, message) })
		close(messages)
	})
	probes, watermarks := make(chan uint64), make(chan time.Time, 1)
	go s.probe(reader, probes, watermarks)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()

	committed, heard := time.Now(), time.Now()
	s.snapshotted = committed
	var held uint64
	shown := s.Monitor.Partition(0)
	for unflushed, isOpen := 0, true; isOpen; {
		var message bus.Message
		select {
		case message, isOpen = <-messages:
			heard = time.Now()
		case watermark := <-watermarks:
			heard = time.Now()
			s.watermark = later(s.watermark, watermark)
		case <-ticker.C:
			quiet := time.Since(heard)
			if quiet >= idleProbe || held > 0 && quiet >= tick {
				bus.Offer(probes, s.position.Sequence)
			}
		}
		if err := s.take(steady, message); err != nil {
			return err
		}
		unflushed++
		endsIntent := s.store.Intent != nil && message.Sequence == s.store.Intent.Last
		// The server's count leaves out the messages that it has sent ahead.
		hasMore := message.Pending > 0 || len(messages) > 0
		if hasMore && unflushed < maxBurst && !endsIntent {
			continue
		}
		unflushed = 0
		err := s.checkLead(steady)
		if err != nil {
			return err
		}
		// What still waits is left to a successor, which reads it again. To cut the wait short would make other messages late.
		hasSuccessor := !isOpen && ctx.Err() != nil && s.peers.HasPeers()
		held, err = s.handler.Flush(steady, s.watermark, !isOpen && !hasSuccessor)
		if err != nil {
			return err
		}
		if shown.Backlog.Load() == 0 && len(messages) == 0 {
			shown.Waiting.Store(0)
		}
		if isOpen && time.Since(committed) < commitInterval {
			continue
		}
		if err := s.commit(steady, held, !isOpen); err != nil {
			return err
		}
		committed = time.Now()
	}
	return <-ended
}

// isReplaced holds as soon as a worker gives way. Its last writes then reach the server before its successor hears of that.
func (s *session) isReplaced() bool {
	assigned := s.peers.Assignment(0)
	return assigned.Ousted || !assigned.Mine && s.Monitor.Vitals().GivesWay != ""
}

// watchLead returns what stops it.
func (s *session) watchLead() (stop func()) {
	lead, end := context.WithCancel(context.Background())
	s.lead = lead
	var watching sync.WaitGroup
	watching.Go(func() {
		defer end()
		for lead.Err() == nil && !s.isReplaced() {
			select {
			case <-s.peers.Changed[0]:
			case <-lead.Done():
			}
		}
	})
	return func() {
		end()
		watching.Wait()
	}
}

// whileLeading ends a write that waits for room or for its link, as the successor stores the same.
func (s *session) whileLeading(ctx context.Context, write func(context.Context) error) error {
	if err := s.checkLead(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.lead, cancel)()
	err := write(ctx)
	if err != nil && s.lead.Err() != nil {
		return bus.ErrFenced
	}
	return err
}

// intend keeps the ends of an earlier intent, as no commit has yet covered that one's settings.
func (s *session) intend(ctx context.Context) (err error) {
	intent := checkpoint.Intent{Last: s.position.Sequence}
	if s.store.Intent == nil {
		intent.Ends, err = s.conn.Ends(ctx)
	} else {
		intent.Last, intent.Ends = max(intent.Last, s.store.Intent.Last), s.store.Intent.Ends
	}
	if err != nil {
		return err
	}
	return s.store.Update(ctx, func(next *checkpoint.Commit) { next.Intent = &intent })
}

// checkLead keeps a router that was frozen from storing again what its successor has. It asks the server only after such a pause.
func (s *session) checkLead(ctx context.Context) error {
	if s.isReplaced() {
		return bus.ErrFenced
	}
	s.awake.Lock()
	defer s.awake.Unlock()
	now := time.Now()
	if now.Sub(s.awake.Time) > longestUnchecked {
		err := s.conn.Retry(ctx, func(ctx context.Context) error {
			newest, err := checkpoint.Open(ctx, s.conn, s.stage, 0)
			if err == nil && newest.Revision != s.store.Revision {
				return bus.ErrFenced
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	s.awake.Time = now
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// probe answers a position with the server's time, if nothing is stored after it. A failure only leaves the watermark where it is.
func (s *session) probe(ctx context.Context, positions <-chan uint64, watermarks chan<- time.Time) {
	for {
		select {
		case position := <-positions:
			info, err := s.conn.State(ctx, s.stream)
			next := new(jetstream.RawStreamMsg)
			if err == nil && info.State.LastSeq > position {
				next, err = bus.NextIn(ctx, s.stream, s.filter, position)
			}
			if err == nil && next.Sequence == 0 {
				bus.Offer(watermarks, info.TimeStamp)
			}
		case <-ctx.Done():
			return
		}
	}
}

// take does nothing with an empty Message.
func (s *session) take(ctx context.Context, message bus.Message) error {
	if message.Removed != nil {
		// Another router may have taken over, and purged what it has handled.
		if err := s.store.Update(ctx, func(*checkpoint.Commit) {}); err != nil {
			return err
		}
		s.position = bus.Offset{Sequence: message.Removed.Last}
		return s.tellOfGap(ctx, message.Removed.First, message.Removed.Error())
	} else if message.Sequence == 0 {
		return nil
	}
	shown := s.Monitor.Partition(0)
	shown.Waiting.Store(message.Stored.UnixNano())
	if err := s.handler.Take(message); err != nil {
		return err
	}
	s.position, s.watermark = message.Offset(), message.Stored
	shown.Position.Store(message.Sequence)
	shown.Backlog.Store(message.Pending)
	return nil
}

// commit stays before the oldest message that the handler still holds, if it holds any.
func (s *session) commit(ctx context.Context, held uint64, isLast bool) error {
	// The last leader's intent would no longer match a later place.
	if s.store.Intent != nil && s.position.Sequence < s.store.Intent.Last {
		return nil
	}
	done := s.position
	if held > 0 {
		done = bus.Offset{Sequence: held - 1}
	}
	s.store.Taken, s.store.Intent = max(s.store.Taken, s.position.Sequence), nil
	changes, err := s.handler.Changes()
	if err != nil {
		return err
	}
	areTooLarge := int64(len(changes)) > min(largestChanges, s.conn.Conn.MaxPayload()/2)
	if isLast || areTooLarge || time.Since(s.snapshotted) >= snapshotInterval {
		err = s.commitWithSnapshot(ctx, done)
	} else {
		err = s.store.Update(ctx, func(next *checkpoint.Commit) { next.Input, next.Changes = done, changes })
	}
	if err != nil {
		return err
	}
	return s.makeRoom(ctx)
}

func (s *session) commitWithSnapshot(ctx context.Context, done bus.Offset) error {
	snapshot, err := s.handler.Snapshot()
	if err != nil {
		return err
	}
	s.snapshotted, s.store.Changes = time.Now(), nil
	return s.store.Checkpoint(ctx, done, snapshot)
}

// makeRoom reports a stream that has filled up, and purges committed messages from one that is eshop's own.
func (s *session) makeRoom(ctx context.Context) error {
	info, err := s.conn.State(ctx, s.stream)
	if err != nil {
		return err
	}
	wasFull := s.wasFull
	s.wasFull = IsTurningAway(info)
	if s.wasFull && !wasFull {
		what := fmt.Sprintf("%s has been full since %s, so what was published after its message %d without waiting for an answer may be lost",
			info.Config.Name, info.State.LastTime.UTC().Format(time.RFC3339), info.State.LastSeq)
		if err := s.tellOfGap(ctx, info.State.LastSeq, what); err != nil {
			return err
		}
	}
	last := s.store.Input.Sequence
	switch {
	case info.Config.Name != s.ownStream:
		return nil
	case s.Erase && info.Config.Metadata[sharedKey] == "":
	case info.Config.MaxBytes > 0 && int64(info.State.Bytes) >= info.Config.MaxBytes/2:
		// Outside publishers cannot make room as ours do, so half is kept free.
		last = min(last, (info.State.FirstSeq+info.State.LastSeq)/2)
	default:
		return nil
	}
	if info.State.Msgs == 0 || last < info.State.FirstSeq {
		return nil
	}
	return s.stream.Purge(ctx, jetstream.WithPurgeSequence(last+1))
}

func (s *session) tellOfGap(ctx context.Context, sequence uint64, what string) error {
	s.Monitor.Count(stage.Counts{Gaps: 1}, 0)
	s.conn.Logger.Error().Msg(what)
	return s.conn.Reject(ctx, schemas.Reject{Version: schemas.Version, Stage: ownRouter, Origin: schemas.Origin{Subject: s.Subject, Sequence: sequence}, Reason: "gap", Detail: what})
}
