package router

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/inbox"
	"eshop/internal/bus/producer"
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
	// Observe, if set, is told of each flush: its dead letters, and its count of reports that no helper has counted.
	// It is also told, from other goroutines, of the reports that this router parses as a helper.
	Observe func(reports int, letters []schemas.Reject)
	// OnProblem, if set, is told of each reason not to believe the labels. The routing goes on.
	OnProblem func(feed.Problem)

	// Totals, over all of its attempts.
	Stored, Dropped int
	Tally           feed.Tally
	// Parsed counts the reports that it has parsed while several routers shared the work.
	Parsed atomic.Int64

	subject  string
	live     *feed.Live
	gate     *Gate
	producer *producer.Producer
	keep     func(schemas.Reject) error
	// log is the producer, for as long as this router leads.
	log     producers.Log
	intend  func(context.Context) error
	repeats repeatedSettings
	// counted is how many of the reports that are yet to be stored a helper has told its Observe of.
	counted        int
	stopRefreshing func()
}

// Prepare checks the settings, before anything is made on the bus.
func (r *Router) Prepare() (err error) {
	r.live, err = feed.NewLive("router", r.Options, r.Timing, &r.Tally)
	if err != nil {
		return err
	}
	r.live.OnProblem = r.OnProblem
	return r.live.ExpectMessages()
}

// Run routes the inbox until ctx ends, or in a drain until what it holds now is done. It closes only idle UEs.
// It fills in the worker's functions and Erase.
func (r *Router) Run(ctx context.Context, input *inbox.Inbox, worker inbox.Worker) error {
	r.subject, r.keep = input.Subject, DeadLetterWriter(r.Bus, r.Log)
	r.producer = producer.New(ctx, r.Bus)
	r.stopRefreshing = func() {}
	defer func() { r.stopRefreshing() }()
	worker.Erase = r.Options.Key != nil // The messages hold the ids that the key is there to hide.
	worker.Open, worker.NewParser, worker.ParsedFormat = r.lead, r.newParser, feed.ParsedFormat
	err := input.Serve(ctx, worker)
	if err != nil || !worker.Drain || r.gate != nil || len(r.Options.Settings) == 0 {
		return err
	}
	// A drain that finds no message opens nothing, but its table must still go out.
	return r.open(ctx, inbox.Start{})
}

// lead makes this router the one that orders and stores. It alone then needs the gate.
func (r *Router) lead(ctx context.Context, start inbox.Start) (inbox.Handler, error) {
	r.stopRefreshing()
	r.stopRefreshing = KeepGateFresh(ctx, r.Bus)
	r.log, r.counted = leadersLog{r.producer, start.WhileLeading}, 0
	return r, r.open(ctx, start)
}

// leadersLog stores nothing once another router has taken the lead.
type leadersLog struct {
	*producer.Producer
	whileLeading func(context.Context, func(context.Context) error) error
}

func (l leadersLog) Append(ctx context.Context, shard int, batch []byte) error {
	return l.whileLeading(ctx, func(ctx context.Context) error { return l.Producer.Append(ctx, shard, batch) })
}

func (l leadersLog) KeepSettings(ctx context.Context, batch []byte) error {
	return l.whileLeading(ctx, func(ctx context.Context) error { return l.Producer.KeepSettings(ctx, batch) })
}

func (r *Router) newParser() bus.Parser {
	parser, err := feed.NewParser(r.Options)
	return func(message bus.Message) []byte {
		if err != nil {
			return nil // The leader has the same options, and reports their fault.
		}
		parsed, reports := parser.Parse(message.Data, r.originOf(message))
		r.Parsed.Add(int64(reports))
		r.observe(reports, nil)
		return parsed
	}
}

func (r *Router) originOf(message bus.Message) schemas.Origin {
	return schemas.Origin{Subject: r.subject, Sequence: message.Sequence}
}

func (r *Router) observe(reports int, letters []schemas.Reject) {
	if r.Observe != nil {
		r.Observe(reports, letters)
	}
}

func (r *Router) open(ctx context.Context, start inbox.Start) (err error) {
	if err := r.Prepare(); err != nil {
		return err
	}
	if err := r.live.Restore(start.Snapshot, start.Changes); err != nil {
		return err
	}
	r.live.SettingsStored = start.Taken
	r.gate, err = OpenGate(ctx, r.Bus)
	if err != nil {
		return err
	}
	r.intend = start.Intend
	r.repeats, err = findRepeatedSettings(ctx, r.Bus, start.Intent)
	if err != nil {
		return err
	}
	r.gate.OnDrop, r.gate.OnOlder = r.live.WasStored, r.live.WasTooOld
	return SendSettings(ctx, r.Log, r.producer, r.live.SettingsBatch())
}

// Take implements inbox.Handler.
func (r *Router) Take(message bus.Message) error {
	r.repeats.endBefore(message.Sequence)
	if !message.IsParsed {
		return r.live.Message(message.Data, r.originOf(message), message.Stored)
	}
	reports, err := r.live.ParsedMessage(message.Data, r.originOf(message), message.Stored)
	r.counted += reports
	return err
}

// Flush implements inbox.Handler.
func (r *Router) Flush(ctx context.Context, watermark time.Time, all bool) (held uint64, err error) {
	batches, letters := r.live.Release(watermark, all)
	r.repeats.drop(batches)
	if slices.ContainsFunc(batches, hasSettings) {
		if err := r.intend(ctx); err != nil {
			return 0, err
		}
	}
	before := r.Stored
	if len(batches) > 0 {
		stored, err := producers.Publish(ctx, r.gate.Before(producers.Batches(batches)), r.log)
		r.Stored += stored
		r.Dropped += r.gate.Dropped
		r.gate.Dropped = 0
		if err != nil {
			return 0, err
		}
	}
	letters = append(letters, r.live.Letters()...)
	for _, letter := range letters {
		if err := r.keep(letter); err != nil {
			return 0, err
		}
	}
	counted := min(r.counted, r.Stored-before)
	r.counted -= counted
	r.observe(r.Stored-before-counted, letters)
	return r.live.Oldest(), nil
}

// hasSettings finds what the gate would let through again, as a sender may mean to repeat settings.
func hasSettings(batch *schemas.Batch) bool {
	for i := range batch.Records {
		if batch.Records[i].Kind == schemas.KindSettings {
			return true
		}
	}
	return false
}

// Snapshot implements inbox.Handler.
func (r *Router) Snapshot() ([]byte, error) { return r.live.Snapshot() }

// Changes implements inbox.Handler.
func (r *Router) Changes() ([]byte, error) { return r.live.Changes() }
