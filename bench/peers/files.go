//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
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
	rows, err := b.compareLabelling(ctx, feed, "", 2.5)
	if err != nil || b.TestData == "" {
		return rows, err
	}
	feed, err = b.networkFeed(ctx)
	if err != nil {
		return nil, err
	}
	more, err := b.compareLabelling(ctx, feed, filepath.Join(b.TestData, "reference", "metro-cells.csv"), 2)
	return append(rows, more...), err
}

// compareLabelling takes the path of a settings table, or none.
func (b *bench) compareLabelling(ctx context.Context, feed, settings string, target float64) ([]comparison, error) {
	line := "process --in " + feed
	if settings != "" {
		name, err := b.link(filepath.Base(settings), settings)
		if err != nil {
			return nil, err
		}
		line += " --settings " + name
	}
	ours, err := b.timed(ctx, line+" --out "+out)
	if err != nil {
		return nil, err
	}
	best, err := b.timeDuckDB(ctx, labelling{feed: feed, settings: settings, rows: out})
	if err != nil {
		return nil, err
	}
	every, err := b.timeDuckDB(ctx, labelling{feed: feed, settings: settings, rows: out, everyBeam: true})
	return []comparison{
		{work: "`" + line + "`, whole command", ours: ours.wall, peer: best, target: target, notes: "eshop keeps every beam"},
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
	row := comparison{work: "`predict --in " + feed + "`, whole command", ours: ours.wall, target: 3}
	query, err := b.timeDuckDB(ctx, labelling{feed: feed, rows: rowsOf(feed)})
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

// labelling is a job for DuckDB. rows is the folder with eshop's own result.
type labelling struct {
	feed, settings, rows string
	everyBeam            bool
}

// timeDuckDB times the query alone. The script then checks its rows and labels against ours.
func (b *bench) timeDuckDB(ctx context.Context, job labelling) (result peerResult, err error) {
	err = b.python(ctx, duckDB, map[string]any{
		"feed": b.path(job.feed), "settings": job.settings, "ours": b.path(job.rows), "out": b.path("duckdb.parquet"), "every_beam": job.everyBeam, "threads": runtime.NumCPU(),
	}, &result)
	return result, err
}
