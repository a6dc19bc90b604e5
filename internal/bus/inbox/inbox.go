// Package inbox reads a subject that outsiders publish on, for a group of routers. Of eshop it imports schemas, stage, bus, checkpoint and group.
package inbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/schemas"
)

// takeOver is how long a router that was fenced out waits for the next commit of one that sends no heartbeats.
const takeOver = 3 * commitInterval

// maxLeaderLag is how far behind a leader may fall beside peers that are well. Every stage waits for it, so it is as little as a predictor is allowed.
const maxLeaderLag = time.Second

// Handler takes an inbox's messages. After a crash it is given again those of up to the last second, and must drop the repeats.
type Handler interface {
	Take(message bus.Message) error
	// Flush passes on what is due, or all. It has been given every message that was stored before the watermark.
	// It returns the sequence of the oldest message that it still holds, or 0.
	Flush(ctx context.Context, watermark time.Time, all bool) (held uint64, err error)
	Snapshot() ([]byte, error)
	// Changes returns what must not be forgotten of all that has followed the last Snapshot.
	Changes() ([]byte, error)
}

// Start is what a handler begins with.
type Start struct {
	// Snapshot and Changes are the last that were committed, or nil.
	Snapshot, Changes []byte
	// Taken is the last message that is known to have been flushed. Some before it may have been held, so they come again.
	Taken uint64
	// Intent is set if the last leader may have stored settings after that. The messages up to its Last are flushed before any later one is taken.
	Intent *checkpoint.Intent
	// Intend commits an Intent. Flush calls it before it stores settings, as nothing else tells a repeat of those from one that the sender means.
	Intend func(ctx context.Context) error
	// WhileLeading makes each of Flush's writes. It fails, or ends the write, once another worker has taken over.
	WhileLeading func(ctx context.Context, write func(context.Context) error) error
}

// Inbox is a subject that others publish on. All of its workers parse the messages, and the one that leads handles them in order.
type Inbox struct {
	Subject string
	// filter selects its messages in the stream.
	filter string
	conn   *bus.Bus
	stream jetstream.Stream
	stage  string
	// ownStream is the name that its stream has if it was made for this inbox, which may then purge it.
	ownStream string
}

// everything is the filter of the namespace's own stream, which has the plain subject and those of the sources.
const everything = ">"

// outsideSubject begins with a plain token, as a wildcard there would take in the server's own subjects.
var outsideSubject = regexp.MustCompile(`^[^\s.*>$][^\s.*>]*(\.([^\s.*>]+|\*))*(\.>)?$`)

// Open reads the namespace's JSON subject, or another if one is given. That gets a stream if none stores it yet.
func Open(ctx context.Context, conn *bus.Bus, subject string) (*Inbox, error) {
	own := conn.Namespace.Wildcard(schemas.JSON)
	if subject == "" || subject == own {
		return &Inbox{own, everything, conn, conn.Stream(schemas.JSON, 0), ownRouter, conn.Namespace.Stream(schemas.JSON)}, nil
	}
	first, _, _ := strings.Cut(subject, ".")
	if !outsideSubject.MatchString(subject) || first == "eshop" || first == "_INBOX" {
		return nil, fmt.Errorf("subject %q must be a NATS subject that begins with a plain word, and not with eshop or _INBOX", subject)
	}
	id := fmt.Sprintf("%.6x", sha256.Sum256([]byte(subject)))
	inbox := &Inbox{subject, subject, conn, conn.Stream(schemas.JSON, 0), ownRouter + "-" + id, conn.Namespace.Stream(schemas.Topic("json-" + id))}
	name, err := conn.JetStream.StreamNameBySubject(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		like := &inbox.stream.CachedInfo().Config
		inbox.stream, err = conn.Ensure(ctx, bus.StreamConfig(inbox.ownStream, subject, bus.LimitOf(like), like.Replicas))
	} else if err == nil {
		inbox.stream, err = conn.JetStream.Stream(ctx, name)
	}
	if err != nil {
		return nil, fmt.Errorf("a stream for %s: %w", subject, err)
	}
	// The server also names a stream that holds only a part of the subject.
	for _, stored := range inbox.stream.CachedInfo().Config.Subjects {
		if bus.Covers(stored, subject) {
			return inbox, checkRetention(&inbox.stream.CachedInfo().Config)
		}
	}
	return nil, fmt.Errorf("stream %s stores a part of %s, so no other can store the rest; widen its subjects, or narrow this one", name, subject)
}

// checkRetention refuses a stream that deletes messages once they are read. A router must read some again after a crash,
// and would take them from the stream's other readers.
func checkRetention(config *jetstream.StreamConfig) error {
	switch config.Retention {
	case jetstream.WorkQueuePolicy:
		return fmt.Errorf("stream %s is a work queue, which gives each message to one reader and once, and a router must be able to read again after a crash; "+
			"make the stream anew with limits retention, or have the sender publish on a second subject and route that", config.Name)
	case jetstream.InterestPolicy:
		return fmt.Errorf("stream %s has interest retention, so it would keep no messages for a router that is down; "+
			"change its retention to limits, with a maximum age or size, or have the sender publish on a second subject and route that", config.Name)
	default:
		return nil
	}
}

// Worker says how to serve an inbox.
type Worker struct {
	// Open makes a handler each time that the worker takes the lead. Its context ends with that.
	Open func(ctx context.Context, start Start) (Handler, error)
	// NewParser makes what parses messages for the handler of a worker with the same Options and ParsedFormat.
	NewParser    func() bus.Parser
	ParsedFormat int
	Options      group.Options
	// Drain ends the run once the messages stored at its start are handled.
	Drain bool
	// Erase removes each message as soon as it is committed, if the stream is eshop's own.
	Erase bool
	// Monitor is required. It counts the gaps too.
	Monitor *group.Monitor
}

// run is one call of Serve.
type run struct {
	*Inbox
	Worker
	peers   *group.Group
	sharing *bus.Sharing
}

// Serve works until ctx ends. The worker that leads keeps the lead until it stops, falls silent or gives way.
func (in *Inbox) Serve(ctx context.Context, worker Worker) error {
	worker.Monitor.MaxLag = maxLeaderLag
	peers, err := group.Join(ctx, in.conn, in.stage, schemas.Layout{Partitions: 1, Shards: 1, Streams: 1}, worker.Options, worker.Monitor)
	if err != nil {
		return err
	}
	defer peers.Leave()
	sharing := &bus.Sharing{
		Bus: in.conn, Subject: in.conn.Namespace.StageSubject(schemas.Offers, in.stage, 0), HasHelpers: peers.HasPeers,
		Terms: fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, worker.ParsedFormat, worker.Options.Values))),
	}
	ctx, leave := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	background.Go(func() { peers.SendHeartbeats(ctx, nil, leave) })
	background.Go(func() { leave(sharing.Help(ctx, worker.NewParser)) })
	defer background.Wait()
	defer leave(nil)
	return (&run{in, worker, peers, sharing}).serve(ctx)
}

func (r *run) serve(ctx context.Context) error {
	end := bus.Endless
	for {
		err := r.conn.Persist(ctx, r.Drain, func() error {
			if r.Drain && end == bus.Endless {
				last, err := bus.LastIn(ctx, r.stream, r.filter)
				if err != nil {
					return err
				}
				end = last.Sequence
			}
			isDone, err := r.awaitLead(ctx, end)
			if isDone || err != nil {
				return err
			}
			return r.attempt(ctx, end)
		})
		if errors.Is(err, bus.ErrFenced) {
			r.conn.Logger.Info().Msgf("another router has taken the lead on %s", r.Subject)
			err = r.conn.Persist(ctx, r.Drain, func() error { return r.standBy(ctx, end) })
			if err == nil {
				continue
			}
		}
		if !errors.Is(err, bus.ErrRewound) {
			return err
		}
	}
}

// awaitLead returns when it is this worker's turn, or in a drain once another has done the work.
func (r *run) awaitLead(ctx context.Context, end uint64) (isDone bool, err error) {
	var polls <-chan time.Time
	if r.Drain {
		polls = time.Tick(group.HeartbeatInterval)
	}
	for {
		assigned := r.peers.Assignment(0)
		if assigned.Mine && assigned.Free {
			return false, nil
		}
		select {
		case <-r.peers.Changed[0]:
		case <-polls:
			f, err := checkpoint.Open(ctx, r.conn, r.stage, 0)
			if err != nil || f.Input.Sequence >= end {
				return err == nil, err
			}
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// standBy follows a fencing. It waits while a router commits that this one does not hear, or the two would take turns without end.
func (r *run) standBy(ctx context.Context, end uint64) error {
	var seen uint64
	var changed time.Time
	for r.peers.Assignment(0).Free {
		f, err := checkpoint.Open(ctx, r.conn, r.stage, 0)
		if err != nil || f.Input.Sequence >= end {
			return err
		}
		if f.Revision != seen {
			seen, changed = f.Revision, time.Now()
		}
		if time.Since(changed) >= takeOver {
			return nil
		}
		if err := bus.Pause(ctx, group.HeartbeatInterval); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) attempt(ctx context.Context, end uint64) error {
	f, err := checkpoint.Open(ctx, r.conn, r.stage, 0)
	if err != nil {
		return err
	}
	recovered, err := f.Recover(ctx, r.stream)
	if err != nil {
		return err
	}
	info, s := recovered.Input, &session{run: r, store: f}
	if recovered.IsRewound {
		f.Input, f.Taken, f.Intent = bus.Offset{}, 0, nil
		if err := s.tellOfGap(ctx, info.State.LastSeq, info.Config.Name+" has lost its end, as in a power cut; reading all that it has again"); err != nil {
			return err
		}
	}
	if info.Config.Name == r.ownStream {
		if _, err := r.conn.Grow(ctx, info.Config); err != nil {
			return err
		}
	}
	if err := r.checkSharing(ctx, info.Config); err != nil {
		return err
	}
	// A drain would not meet messages that were removed from the stream's very end.
	removed := bus.RemovedAfter(info, f.Input.Sequence)
	if removed != nil && f.Revision > 0 && info.State.Msgs == 0 {
		f.Input = bus.Offset{Sequence: removed.Last}
		if err := f.Update(ctx, func(*checkpoint.Commit) {}); err != nil {
			return err
		}
		if err := s.tellOfGap(ctx, removed.First, removed.Error()); err != nil {
			return err
		}
	}
	if err := s.makeRoom(ctx); err != nil {
		return err
	}
	if f.Input.Sequence >= end && f.Inbox != nil {
		return nil
	}
	err = f.Update(ctx, func(next *checkpoint.Commit) {
		next.Inbox = &checkpoint.InboxSource{Stream: info.Config.Name, Subject: r.Subject}
		next.IsRetired = false
	})
	if err != nil {
		return err
	}
	r.announce(f.Revision)
	defer r.announce(0)
	defer r.Monitor.Partition(0).Waiting.Store(0)
	defer s.watchLead()()
	ctx, endLead := context.WithCancel(ctx)
	defer endLead()
	// A damaged snapshot is no gap. It only said whom to close, which the stages see to as well.
	s.handler, err = r.Open(ctx, Start{Snapshot: recovered.Snapshot, Changes: f.Changes, Taken: f.Taken, Intent: f.Intent, Intend: s.intend, WhileLeading: s.whileLeading})
	if err != nil {
		return err
	}
	s.position = f.Input
	return s.follow(ctx, end)
}

// sharedKey is in the metadata of a router's own stream once another namespace's router has read it.
const sharedKey = "eshop.shared"

// checkSharing keeps the owner of a stream from erasing messages that another router still needs.
func (r *run) checkSharing(ctx context.Context, config jetstream.StreamConfig) error {
	isOwn, isShared := config.Name == r.ownStream, config.Metadata[sharedKey] != ""
	if isOwn && isShared && r.Erase {
		r.conn.Logger.Warn().Msgf("another router reads %s too, so its messages and their raw ids are kept after they are handled", config.Name)
	}
	if isOwn || isShared || !vendorStream.MatchString(config.Name) {
		return nil
	}
	metadata := map[string]string{sharedKey: "true"}
	maps.Copy(metadata, config.Metadata)
	config.Metadata = metadata
	_, err := r.conn.JetStream.UpdateStream(ctx, config)
	return err
}

var vendorStream = regexp.MustCompile(`^eshop-.+-json-[0-9a-f]{12}$`)

// announce shows whether this router leads, as a stage's worker does for a partition.
func (r *run) announce(claim uint64) {
	r.peers.Claim(0, claim, false)
}
