package bus

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/stage"
	"eshop/schemas"
)

const (
	// An inbox's reader commits its place this often, even when idle, which shows a standby that it lives.
	inboxCommit = time.Second
	takeOver    = 3 * inboxCommit
	// inboxSnapshot is how often the commit holds the handler's state too.
	inboxSnapshot = 10 * time.Second
	// It flushes whenever it has read all that is stored, after this many messages, and when idle for this long.
	inboxBurst = 256
	inboxTick  = 10 * time.Millisecond
)

// ownRouter is the stage that reads the namespace's JSON subject.
const ownRouter = "router"

// Handler takes an inbox's messages. After a crash it is given again those of up to the last second, and must drop the repeats.
type Handler interface {
	Take(message Message) error
	// Flush passes on what is due, or all. It returns the sequence of the oldest message that it still holds, or 0.
	Flush(ctx context.Context, all bool) (held uint64, err error)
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
	inbox := &Inbox{subject, b, b.streams[schemas.JSON], "router-" + id, b.Namespace.Stream(schemas.Topic("json-" + id))}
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

// Serve gives the messages to a handler until ctx ends, or with drain until those stored now are handled.
// The newest worker takes over; one that is fenced out stands by. open makes a handler from a snapshot, or from nil.
func (in *Inbox) Serve(ctx context.Context, drain bool, open func(snapshot []byte) (Handler, error)) error {
	end := endless
	for {
		err := in.bus.persist(ctx, drain, func() error {
			if drain && end == endless {
				last, err := lastIn(ctx, in.stream, in.Subject)
				if err != nil {
					return err
				}
				end = last.Sequence
			}
			return in.attempt(ctx, end, open)
		})
		if errors.Is(err, errRewound) {
			continue
		} else if errors.Is(err, errFenced) {
			in.bus.log.Info().Msgf("another router has %s; standing by", in.Subject)
			if err = in.bus.persist(ctx, drain, func() error { return in.standBy(ctx, end) }); err == nil {
				continue
			}
		}
		return err
	}
}

func (in *Inbox) standBy(ctx context.Context, end uint64) error {
	for seen := uint64(0); ; {
		f, err := in.bus.readFence(ctx, in.stage, 0)
		if err != nil || f.revision == seen || f.Input.Sequence >= end {
			return err
		}
		if seen, err = f.revision, pause(ctx, takeOver); err != nil {
			return err
		}
	}
}

func (in *Inbox) attempt(ctx context.Context, end uint64, open func([]byte) (Handler, error)) error {
	f, err := in.bus.readFence(ctx, in.stage, 0)
	if err != nil {
		return err
	}
	info, err := in.bus.state(ctx, in.stream)
	if err == nil {
		err = in.bus.checkMark(ctx, in.stream, info, f.Input)
	}
	if errors.Is(err, errRewound) {
		in.bus.log.Error().Msgf("%s has lost its end, as in a power cut; reading all that it has again", info.Config.Name)
		f.Input, err = mark{}, nil
	}
	if err != nil || f.Input.Sequence >= end {
		return err
	}
	snapshot, err := f.snapshot(ctx)
	if errors.Is(err, errDamaged) { // it only says whom to close, which the stages see to as well
		snapshot = nil
	} else if err != nil {
		return err
	}
	if err := f.advance(ctx, func(*commit) {}); err != nil {
		return err
	}
	handler, err := open(snapshot)
	if err != nil {
		return err
	}
	return in.follow(ctx, f, end, handler)
}

func (in *Inbox) follow(ctx context.Context, f *fence, end uint64, handler Handler) error {
	steady := context.WithoutCancel(ctx) // Ctrl-C stops the reading, never a commit
	reader, stop := context.WithCancel(ctx)
	defer stop()
	messages, ended := make(chan Message, inboxBurst), make(chan error, 1)
	go func(input reading) {
		ended <- input.each(reader, func(message Message) error { return stage.Send(reader, messages, message) })
		close(messages)
	}(reading{in.bus, in.stream, in.Subject, f.Input, end, f.Input.Sequence == 0})
	ticker := time.NewTicker(inboxTick)
	defer ticker.Stop()
	position, committed, stored := f.Input, time.Now(), time.Now()
	for count, isOpen := 0, true; isOpen; count++ {
		var message Message
		select {
		case message, isOpen = <-messages:
		case <-ticker.C:
		}
		if message.removed != nil {
			in.bus.log.Error().Msg(message.removed.Error())
			letter := schemas.Reject{Version: schemas.Version, Stage: "router", Origin: schemas.Origin{Subject: in.Subject, Sequence: message.removed.First}, Reason: "gap", Detail: message.removed.Error()}
			if err := in.bus.Reject(steady, letter); err != nil {
				return err
			}
		} else if message.Sequence > 0 {
			if err := handler.Take(message); err != nil {
				return err
			} else if position = message.mark(); message.pending > 0 && count < inboxBurst {
				continue
			}
		}
		held, err := handler.Flush(steady, !isOpen)
		if count = 0; err != nil {
			return err
		} else if isOpen && time.Since(committed) < inboxCommit {
			continue
		}
		done, withState := position, !isOpen || time.Since(stored) >= inboxSnapshot
		if held > 0 {
			done = mark{Sequence: held - 1}
		}
		if err := in.commit(steady, f, done, handler, withState); err != nil {
			return err
		} else if committed = time.Now(); withState {
			stored = committed
		}
	}
	return <-ended
}

func (in *Inbox) commit(ctx context.Context, f *fence, done mark, handler Handler, withState bool) (err error) {
	var snapshot []byte
	if !withState {
		err = f.advance(ctx, func(next *commit) { next.Input = done })
	} else if snapshot, err = handler.Snapshot(); err == nil {
		err = f.checkpoint(ctx, done, snapshot)
	}
	if err != nil || in.stream.CachedInfo().Config.Name != in.ownStream {
		return err
	}
	// Outside publishers cannot make room as ours do, so half is kept free.
	info, err := in.bus.state(ctx, in.stream)
	if err != nil || info.Config.MaxBytes < 0 || int64(info.State.Bytes) < info.Config.MaxBytes/2 {
		return err
	}
	if grown, err := in.bus.grow(ctx, info.Config); grown {
		return err
	}
	return in.stream.Purge(ctx, jetstream.WithPurgeSequence(min(done.Sequence, (info.State.FirstSeq+info.State.LastSeq)/2)+1))
}
