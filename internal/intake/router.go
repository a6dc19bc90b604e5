package intake

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/schemas"
)

// Router turns a subject's JSON into partitioned reports and dead letters.
type Router struct {
	Bus     *bus.Bus
	Log     zerolog.Logger
	Options feed.Options
	Timing  feed.Timing
	// Observe, if set, is told of each flush: its count of reports, and its dead letters.
	Observe func(stored int, letters []schemas.Reject)

	// Totals, over all of its attempts.
	Stored, Dropped int
	Tally           feed.Tally

	subject string
	live    *feed.Live
	gate    *Gate
	keep    func(schemas.Reject) error
}

// Prepare checks the settings, before anything is made on the bus.
func (r *Router) Prepare() (err error) {
	if r.live, err = feed.NewLive("router", r.Options, r.Timing, &r.Tally); err != nil {
		return err
	}
	return r.live.ExpectMessages()
}

// Run routes the inbox until ctx ends, or with drain until what it holds now is done. It closes only idle UEs.
func (r *Router) Run(ctx context.Context, inbox *bus.Inbox, drain bool) error {
	r.subject, r.keep = inbox.Subject, Letterbox(r.Bus, r.Log)
	defer KeepGateFresh(ctx, r.Bus)()
	return inbox.Serve(ctx, drain, func(snapshot []byte) (_ bus.Handler, err error) {
		if err = r.Prepare(); err == nil && snapshot != nil {
			err = r.live.Restore(snapshot, time.Now())
		}
		if err == nil {
			r.gate, err = OpenGate(ctx, r.Bus)
			r.gate.OnDrop = r.live.WasStored
		}
		return r, err
	})
}

// Take implements bus.Handler.
func (r *Router) Take(message bus.Message) error {
	return r.live.Message(message.Data, schemas.Origin{Subject: r.subject, Sequence: message.Sequence}, time.Now())
}

// Flush implements bus.Handler.
func (r *Router) Flush(ctx context.Context, all bool) (uint64, error) {
	batch, letters := r.live.Release(time.Now(), all)
	before := r.Stored
	if len(batch.Records) > 0 {
		stored, err := producers.Publish(ctx, producers.Batches{r.gate.Admit(batch)}, r.Bus)
		if r.Stored, r.Dropped, r.gate.Dropped = r.Stored+stored, r.Dropped+r.gate.Dropped, 0; err != nil {
			return 0, err
		}
	}
	for _, letter := range letters {
		if err := r.keep(letter); err != nil {
			return 0, err
		}
	}
	if r.Observe != nil {
		r.Observe(r.Stored-before, letters)
	}
	return r.live.Oldest(), nil
}

// Snapshot implements bus.Handler.
func (r *Router) Snapshot() ([]byte, error) { return r.live.Snapshot() }
