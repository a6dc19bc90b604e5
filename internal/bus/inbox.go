package bus

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// takeOver is how long a standby waits for the next commit of the router that serves.
const takeOver = 3 * inboxCommit

// Handler takes an inbox's messages. After a crash it is given again those of up to the last second, and must drop the repeats.
type Handler interface {
	Take(message Message) error
	// Flush passes on what is due, or all. It has been given every message that was stored before the watermark.
	// It returns the sequence of the oldest message that it still holds, or 0.
	Flush(ctx context.Context, watermark time.Time, all bool) (held uint64, err error)
	Snapshot() ([]byte, error)
}

// Inbox is a subject that others publish on, read by one worker at a time.
type Inbox struct {
	Subject string
	bus     *Bus
	stream  jetstream.Stream
	stage   string
	// ownStream is the name that its stream has if it was made for this inbox, which may then purge it.
	ownStream string
}

// outsideSubject begins with a plain token, as a wildcard there would take in the server's own subjects.
var outsideSubject = regexp.MustCompile(`^[^\s.*>$][^\s.*>]*(\.([^\s.*>]+|\*))*(\.>)?$`)

// Inbox reads the namespace's JSON subject, or another if one is given. That gets a stream if none stores it yet.
func (b *Bus) Inbox(ctx context.Context, subject string) (*Inbox, error) {
	own := b.Namespace.Wildcard(schemas.JSON)
	if subject == "" || subject == own {
		return &Inbox{own, b, b.streams[schemas.JSON], ownRouter, b.Namespace.Stream(schemas.JSON)}, nil
	} else if first, _, _ := strings.Cut(subject, "."); !outsideSubject.MatchString(subject) || first == "eshop" || first == "_INBOX" {
		return nil, fmt.Errorf("subject %q must be a NATS subject that begins with a plain word, and not with eshop or _INBOX", subject)
	}
	id := fmt.Sprintf("%.6x", sha256.Sum256([]byte(subject)))
	inbox := &Inbox{subject, b, b.streams[schemas.JSON], ownRouter + "-" + id, b.Namespace.Stream(schemas.Topic("json-" + id))}
	name, err := b.js.StreamNameBySubject(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		like := &inbox.stream.CachedInfo().Config
		inbox.stream, err = b.ensure(ctx, streamConfig(inbox.ownStream, subject, limitOf(like), like.Replicas))
	} else if err == nil {
		inbox.stream, err = b.js.Stream(ctx, name)
	}
	if err != nil {
		return nil, fmt.Errorf("a stream for %s: %w", subject, err)
	}
	// The server also names a stream that holds only a part of the subject.
	for _, stored := range inbox.stream.CachedInfo().Config.Subjects {
		if covers(strings.Split(stored, "."), strings.Split(subject, ".")) {
			return inbox, nil
		}
	}
	return nil, fmt.Errorf("stream %s stores a part of %s, so no other can store the rest; widen its subjects, or narrow this one", name, subject)
}

func covers(wide, narrow []string) bool {
	if len(wide) == 0 || len(narrow) == 0 {
		return len(wide) == len(narrow)
	}
	return wide[0] == ">" || (wide[0] == narrow[0] || wide[0] == "*" && narrow[0] != ">") && covers(wide[1:], narrow[1:])
}

// InboxWorker says how to serve an inbox.
type InboxWorker struct {
	// Open makes a handler from a snapshot, or from nil.
	Open    func(snapshot []byte) (Handler, error)
	Options Options
	// Drain ends the run once the messages stored at its start are handled.
	Drain bool
	// Erase removes each message as soon as it is committed, if the stream is eshop's own.
	Erase bool
	// Monitor is required. It counts the gaps too.
	Monitor *Monitor
}

// inboxRun is one call of Serve.
type inboxRun struct {
	*Inbox
	InboxWorker
	crew *crew
}

// Serve gives the messages to a handler until ctx ends. The newest worker takes over; one that is fenced out stands by.
func (in *Inbox) Serve(ctx context.Context, worker InboxWorker) error {
	crew, err := in.bus.join(ctx, in.stage, worker.Options, worker.Monitor)
	if err != nil {
		return err
	}
	defer crew.leave()
	ctx, leave := context.WithCancelCause(ctx)
	var heartbeats sync.WaitGroup
	heartbeats.Go(func() { crew.sendHeartbeats(ctx, nil, leave) })
	defer heartbeats.Wait()
	defer leave(nil)
	return (&inboxRun{in, worker, crew}).run(ctx)
}

func (r *inboxRun) run(ctx context.Context) error {
	end := endless
	for {
		err := r.bus.persist(ctx, r.Drain, func() error {
			if r.Drain && end == endless {
				last, err := lastIn(ctx, r.stream, r.Subject)
				if err != nil {
					return err
				}
				end = last.Sequence
			}
			return r.attempt(ctx, end)
		})
		if errors.Is(err, errFenced) {
			r.Monitor.partitions[0].waiting.Store(0)
			r.bus.log.Info().Msgf("another router has %s; standing by", r.Subject)
			err = r.bus.persist(ctx, r.Drain, func() error { return r.standBy(ctx, end) })
			if err == nil {
				continue
			}
		}
		if !errors.Is(err, errRewound) {
			return err
		}
	}
}

func (r *inboxRun) standBy(ctx context.Context, end uint64) error {
	for seen := uint64(0); ; {
		f, err := r.bus.readFence(ctx, r.stage, 0)
		if err != nil || f.revision == seen || f.Input.Sequence >= end {
			return err
		}
		seen = f.revision
		if err := pause(ctx, takeOver); err != nil {
			return err
		}
	}
}

func (r *inboxRun) attempt(ctx context.Context, end uint64) error {
	f, err := r.bus.readFence(ctx, r.stage, 0)
	if err != nil {
		return err
	}
	session := &inboxSession{inboxRun: r, fence: f}
	info, err := r.bus.state(ctx, r.stream)
	if err == nil {
		err = r.bus.checkMark(ctx, r.stream, info, f.Input)
	}
	if err == nil && info.Config.Name == r.ownStream {
		_, err = r.bus.grow(ctx, info.Config)
	}
	if errors.Is(err, errRewound) {
		err = session.tellOfGap(ctx, info.State.LastSeq, info.Config.Name+" has lost its end, as in a power cut; reading all that it has again")
		f.Input = mark{}
	}
	if err != nil {
		return err
	}
	if err := session.makeRoom(ctx); err != nil {
		return err
	}
	if f.Input.Sequence >= end && f.Inbox != nil {
		return nil
	}
	snapshot, err := f.snapshot(ctx)
	if errors.Is(err, errDamaged) { // it only says whom to close, which the stages see to as well
		snapshot = nil
	} else if err != nil {
		return err
	}
	err = f.advance(ctx, func(next *commit) { next.Inbox, next.IsRetired = &inboxSource{info.Config.Name, r.Subject}, false })
	if err != nil {
		return err
	}
	r.say(f.revision)
	defer r.say(0)
	if session.handler, err = r.Open(snapshot); err != nil {
		return err
	}
	session.position = f.Input
	return session.follow(ctx, end)
}

// say shows whether this router serves, as a stage's worker does for a partition.
func (r *inboxRun) say(claim uint64) {
	r.Monitor.partitions[0].serving.Store(claim > 0)
	r.crew.update(func(self *Member) { self.Claims[0] = claim })
}
