// Package processors is the way to disk: the labeller's rows and the archiver's records go into Parquet
// files that appear whole or not at all. It imports schemas, stage, storage and its own packages.
package processors

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/processors/dataset"
	"eshop/processors/labels"
	"eshop/schemas"
)

// Summary is what a run of the labeller has made.
type Summary struct {
	stage.Counts `json:"-"`
	dataset.FileSummary
	// LackingQuantity counts the reports in which the event machine had nothing to compare.
	LackingQuantity int `json:"-"`
}

// FeedFile names the file for a feed with that id.
func FeedFile(id string) string { return "feed." + id + ".parquet" }

func occupied(folder, name string) error {
	return fmt.Errorf("%s already holds %s, from other input; choose an empty folder, or a subfolder to add to that data", folder, name)
}

// writing is a labeller that writes its rows at once, while they are in the cache.
type writing struct {
	*labels.Labeller
	writer  *dataset.Writer[schemas.Row]
	summary *dataset.FileSummary
}

// written is how the writing of a batch's rows ended.
type written struct{ err error }

func (w writing) Handle(batch *schemas.Batch) (written, []schemas.Record) {
	rows, late := w.Labeller.Handle(batch)
	countRows(w.summary, rows)
	return written{w.writer.Write(rows)}, late
}

// LabelInto runs the labeller over a whole source, with no bus, and writes one file at path.
// It replaces an earlier file of that name, but refuses a folder that holds others: their rows might be the same.
func LabelInto(ctx context.Context, source stage.Source, maxCountdown time.Duration, path string) (Summary, error) {
	var summary Summary
	folder, name := storage.Dir(path), filepath.Base(path)
	entries, err := storage.ReadDir(folder)
	if err != nil {
		return summary, err
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".parquet") && entry.Name() != name || strings.HasPrefix(entry.Name(), datePrefix) {
			return summary, occupied(folder, entry.Name())
		}
	}
	writer, err := dataset.CreateRows(path)
	if err != nil {
		return summary, err
	}
	defer writer.Abort()
	labeller := labels.New(maxCountdown)
	labeller.OnLackingQuantity(func() { summary.LackingQuantity++ })
	labeller.IsTransient = true
	summary.Counts, err = stage.Run(ctx, source, writing{labeller, writer, &summary.FileSummary}, func(w written) error { return w.err })
	if err != nil {
		return summary, err
	}
	return summary, writer.Commit()
}
