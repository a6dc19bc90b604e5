//go:build linux

package main

import (
	"context"
	"fmt"
	"runtime"

	"eshop/predictor/tcn"
)

var duckDB = script{"duckdb_labels", "duckdb"}

// smallModel is what a peer might serve in place of the default model. It is a little smaller.
var smallModel = tcn.Architecture{Inputs: 46, Width: 32, Kernel: 3, Dilations: []int{1, 2, 4, 8, 16, 32}, Dense: []int{32}, Outputs: 10}

func (b *bench) compareProcess(ctx context.Context) ([]comparison, error) {
	feed, err := b.feed(ctx)
	if err != nil {
		return nil, err
	}
	ours, err := b.timed(ctx, "process --in "+feed+" --out "+out)
	if err != nil {
		return nil, err
	}
	best, err := b.timeDuckDB(ctx, feed, false)
	if err != nil {
		return nil, err
	}
	every, err := b.timeDuckDB(ctx, feed, true)
	return []comparison{
		{work: "`process --in " + feed + "`, whole command", ours: ours.wall, peer: best, target: 2, notes: "eshop keeps every beam"},
		{work: "The same", ours: ours.wall, peer: every},
	}, err
}

func (b *bench) comparePredict(ctx context.Context) ([]comparison, error) {
	feed, err := b.feed(ctx)
	if err != nil {
		return nil, err
	}
	model, err := b.model(ctx, feed)
	if err != nil {
		return nil, err
	}
	size, err := b.size(ctx, feed)
	if err != nil {
		return nil, err
	}
	ours, err := b.timed(ctx, "predict --in "+feed+" --model "+model+" --out "+out)
	if err != nil {
		return nil, err
	}
	row := comparison{work: "`predict --in " + feed + "`, whole command", ours: ours.wall, target: 2}
	query, err := b.timeDuckDB(ctx, feed, false)
	row.peer = query
	if err != nil || query.Seconds == 0 {
		return []comparison{row}, err
	}
	// Each core would have its share of the UEs. Taking the cores to scale perfectly favours the peer.
	cores := runtime.NumCPU()
	step, err := b.timeONNX(ctx, smallModel, (size.UEs+cores-1)/cores)
	row.peer = step
	if step.Seconds > 0 {
		row.peer = peerResult{query.Name + "; then " + step.Name, query.Seconds + step.Seconds*float64(size.Reports)/float64(cores)}
		row.notes = fmt.Sprintf("%s + %d reports × %s ÷ %d cores", duration(query.Seconds), size.Reports, duration(step.Seconds), cores)
	}
	return []comparison{row}, err
}

// timeDuckDB times the query alone. The script then checks its rows and labels against ours.
func (b *bench) timeDuckDB(ctx context.Context, feed string, everyBeam bool) (result peerResult, err error) {
	rows, err := b.labelled(ctx, feed)
	if err != nil {
		return result, err
	}
	err = b.python(ctx, duckDB, map[string]any{
		"feed": b.path(feed), "ours": b.path(rows), "out": b.path("duckdb.parquet"), "every_beam": everyBeam, "threads": runtime.NumCPU(),
	}, &result)
	return result, err
}
