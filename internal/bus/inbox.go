package bus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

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
}

// outsideSubject begins with a plain token, as a wildcard there would take in the server's own subjects.
var outsideSubject = regexp.MustCompile(`^[^\s.*>$][^\s.*>]*(\.([^\s.*>]+|\*))*(\.>)?$`)

// Inbox reads the namespace's JSON subject, or another if one is given. That gets a stream if none stores it yet.
func (b *Bus) Inbox(ctx context.Context, subject string) (*Inbox, error) {
	own := b.Namespace.Wildcard(schemas.JSON)
	if subject == "" || subject == own {
		return &Inbox{own, b, b.streams[schemas.JSON], "router"}, nil
	} else if first, _, _ := strings.Cut(subject, "."); !outsideSubject.MatchString(subject) || first == "eshop" || first == "_INBOX" {
		return nil, fmt.Errorf("subject %q must be a NATS subject that begins with a plain word, and not with eshop or _INBOX", subject)
	}
	id := fmt.Sprintf("%.6x", sha256.Sum256([]byte(subject)))
	inbox := &Inbox{Subject: subject, bus: b, stage: "router-" + id}
	name, err := b.js.StreamNameBySubject(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		inbox.stream, err = b.js.CreateStream(ctx, streamConfig("eshop-inbox-"+id, subject))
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
		if errors.Is(err, errFenced) {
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
		if err != nil || f.revision == seen || f.Input >= end {
			return err
		}
		if seen, err = f.revision, pause(ctx, takeOver); err != nil {
			return err
		}
	}
}

func (in *Inbox) attempt(ctx context.Context, end uint64, open func([]byte) (Handler, error)) error {
	f, err := in.bus.readFence(ctx, in.stage, 0)
	if err != nil || f.Input >= end {
		return err
	}
	var snapshot []byte
	if f.Snapshot != "" {
		if snapshot, err = f.get(ctx, f.Snapshot); err != nil {
			return err
		}
	}
	if err := f.advance(ctx, f.Input, "", nil, nil); err != nil {
		return err
	}
	handler, err := open(snapshot)
	if err != nil {
		return err
	}
	reader, err := in.bus.newReader(ctx, in.stream, in.Subject, f.Input)
	if err != nil {
		return err
	}
	defer reader.close()
	return follow(ctx, reader, f, end, handler)
}

func follow(ctx context.Context, reader *reader, f *fence, end uint64, handler Handler) error {
	steady := context.WithoutCancel(ctx) // Ctrl-C stops the reading, never a commit
	position, committed, stored := f.Input, time.Now(), time.Now()
	for done := false; !done; {
		tick, cancel := context.WithTimeout(ctx, inboxTick)
		var err error
		for count, more := 0, true; more && err == nil && count < inboxBurst && position < end; count++ {
			var message Message
			if message, err = reader.next(tick); err == nil {
				position, more, err = message.Sequence, message.pending, handler.Take(message)
			} else if tick.Err() != nil {
				more, err = false, nil
			}
		}
		cancel()
		if err != nil {
			return err
		}
		done = position >= end || ctx.Err() != nil
		held, err := handler.Flush(steady, done)
		if err != nil {
			return err
		} else if !done && time.Since(committed) < inboxCommit {
			continue
		}
		var snapshot []byte
		if done || time.Since(stored) >= inboxSnapshot {
			if snapshot, err = handler.Snapshot(); err != nil {
				return err
			}
			stored = time.Now()
		}
		if err := f.advance(steady, cmp.Or(held, position+1)-1, "", nil, snapshot); err != nil {
			return err
		}
		committed = time.Now()
	}
	if position < end {
		return context.Cause(ctx)
	}
	return nil
}
