// Package router brings outside reports onto the bus: it routes live JSON, and its Gate keeps out what the namespace
// already holds. Of eshop it imports schemas, stage, the bus's packages, producers, feed, skew and episodes.
package router

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"eshop/internal/bus"
	"eshop/internal/bus/runner"
	"eshop/internal/stage"
	"eshop/producers/feed"
	"eshop/schemas"
)

// Gate drops the records that every stage would: those no newer than their UE's last in the stream.
// So an ingest can be repeated, resumed, or run on a file that has grown.
type Gate struct {
	// Dropped counts the records that may be repeats, and Older the reports that are surely none: the stream has nothing of their UE around their time.
	Dropped, Older int
	// OnDrop and OnOlder, if set, are told of each.
	OnDrop, OnOlder func(*schemas.Record)
	view            *runner.View[history]
	// wasEmpty means that whatever is late is so within the source itself, as in a replay of a stream that had late records.
	wasEmpty bool
	layout   schemas.Layout
	changed  []bool
	// reread counts a followed file's settings rows, until its first new record.
	reread map[string]int
	// configured are the UEs that have had settings which their next close ends.
	configured map[string]bool
}

// OpenGate learns where each UE stands. It reads only what has been stored since the last Gate was opened.
func OpenGate(ctx context.Context, connection *bus.Bus) (*Gate, error) {
	view, err := runner.Materialise(ctx, connection, "intake", func() history {
		// UEs are not spread quite evenly over the shards, so each has a tenth to spare.
		return newHistory(feed.MaxUEs / connection.Layout.Shards * 11 / 10)
	})
	if err != nil {
		return nil, err
	}
	wasEmpty := !slices.ContainsFunc(view.Stages, func(known history) bool { return len(known.spans) > 0 })
	return &Gate{view: view, wasEmpty: wasEmpty, layout: connection.Layout, changed: make([]bool, len(view.Stages)), configured: map[string]bool{}}, nil
}

// Save follows the storing of all that it has admitted, so that the next Gate knows even what is purged meanwhile.
func (g *Gate) Save(ctx context.Context) error {
	var group errgroup.Group
	for shard, isChanged := range g.changed {
		if isChanged {
			group.Go(func() error { return g.view.Save(ctx, shard) })
		}
	}
	return group.Wait()
}

// refreshInterval is short enough that reports are seldom purged before a gate has learnt of them.
const refreshInterval = 15 * time.Second

// KeepGateFresh spares the next Gate a long read. It returns what stops it.
func KeepGateFresh(ctx context.Context, connection *bus.Bus) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var refreshing sync.WaitGroup
	refreshing.Go(func() {
		for {
			select {
			case <-time.After(refreshInterval):
				// The error can be ignored, because the publishing meets any lasting fault too.
				_, _ = OpenGate(ctx, connection)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		refreshing.Wait()
	}
}

// Admit returns the records that are new, and counts them as stored.
func (g *Gate) Admit(batch *schemas.Batch) *schemas.Batch {
	fresh, one := &schemas.Batch{Labelling: batch.Labelling, Records: make([]schemas.Record, 0, len(batch.Records))}, new(schemas.Batch)
	fresh.Pin = batch.Pin
	for i := range batch.Records {
		record := &batch.Records[i]
		if record.Kind == schemas.KindSettings {
			if record.UntilClose {
				g.configured[strings.Clone(record.UE)] = true
			}
			if !g.isReadAgain(record) {
				fresh.Records = append(fresh.Records, *record)
			}
			continue
		}
		shard := g.layout.ShardOf(record.UE)
		table := g.view.Stages[shard]
		isOpen := table.Live[record.UE] != nil
		one.Labelling, one.Records = batch.Labelling, batch.Records[i:i+1]
		late := table.Walk(one, table)
		switch {
		case len(late) > 0:
			g.drop(record, table)
		case record.Kind != schemas.KindClose || isOpen && table.Live[record.UE] == nil:
			fresh.Records, g.changed[shard] = append(fresh.Records, *record), true
			g.reread = nil
		case g.configured[record.UE] && !isOpen:
			fresh.Records = append(fresh.Records, *record) // It closes nothing but ends those settings.
		}
		if record.Kind == schemas.KindClose {
			delete(g.configured, record.UE)
		}
	}
	return fresh
}

// ExpectRereading is for a source that begins with what it stored before. Its old settings would undo those that have come since.
func (g *Gate) ExpectRereading() { g.reread = map[string]int{} }

// isReadAgain holds for the nth copy of a settings record if each of its shards has had that many.
func (g *Gate) isReadAgain(record *schemas.Record) bool {
	if g.reread == nil || !record.IsLasting() {
		return false
	}
	key := digest(*record)
	g.reread[key]++
	for shard, known := range g.view.Stages {
		isOwn := record.IsForAll() || shard == g.layout.ShardOf(record.UE)
		if isOwn && known.settings[key] < g.reread[key] {
			return false
		}
	}
	return true
}

func (g *Gate) drop(record *schemas.Record, known history) {
	count, tell := &g.Dropped, g.OnDrop
	if !g.wasEmpty && record.Kind == schemas.KindReport && known.lacks(record.UE, record.Time) {
		count, tell = &g.Older, g.OnOlder
	}
	*count++
	if tell != nil {
		tell(record)
	}
}

// Before puts the gate before a source.
func (g *Gate) Before(source stage.Source) stage.Source { return gated{g, source} }

type gated struct {
	*Gate
	source stage.Source
}

func (g gated) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return g.source.Produce(ctx, func(batch *schemas.Batch) error { return emit(g.Admit(batch)) })
}
