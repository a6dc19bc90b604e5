package processors

import (
	"fmt"

	"eshop/processors/dataset"
	"eshop/schemas"
)

// content is what differs between the kinds of file.
type content[T any] struct {
	create func(path string) (*dataset.Writer[T], error)
	read   func(path string, each func(*T) error) error
	dateOf func(*T) schemas.Time
	// order gives the part of a file's name that comes from its first row.
	order func(*T) string
	count func(*dataset.FileSummary, []T)
	// position tells a row that is written again from a new one: a new one has a new key, or a later time.
	position func(*T) (key string, at schemas.Time)
}

// NewRowSink returns the sink for labelled rows, which go by their own date.
func NewRowSink(to Destination) (*FileSink[schemas.Row], error) {
	return newFileSink(to, content[schemas.Row]{
		create:   dataset.CreateRows,
		read:     readWith(dataset.ReadRows),
		dateOf:   func(row *schemas.Row) schemas.Time { return row.Time },
		order:    func(*schemas.Row) string { return "" },
		count:    countRows,
		position: func(row *schemas.Row) (string, schemas.Time) { return row.UE, row.Time },
	})
}

// readWith adapts a reader whose callback cannot fail.
func readWith[T any](read func(path string, each func(T)) error) func(string, func(*T) error) error {
	return func(path string, each func(*T) error) error {
		var failure error
		err := read(path, func(row T) {
			if failure == nil {
				failure = each(&row)
			}
		})
		if err != nil {
			return err
		}
		return failure
	}
}

func countRows(summary *dataset.FileSummary, rows []schemas.Row) {
	summary.Rows += len(rows)
	for i := range rows {
		// The count starts a round of retraining, so it leaves out what that cannot learn from.
		if !rows[i].Criteria.AllowsEarly() {
			summary.Handovers += len(rows[i].Handovers)
		}
		if rows[i].Labelled() {
			summary.Labelled++
		}
	}
}

// NewArchiveSink returns the sink for raw records. They go by the date of their storing, so a partition's files follow one another.
func NewArchiveSink(to Destination) (*FileSink[dataset.Archived], error) {
	// Without the prefix, two stages in one folder would take each other's files for leftovers.
	to.StreamID = dataset.ArchivePrefix + to.StreamID
	return newFileSink(to, content[dataset.Archived]{
		create: dataset.CreateArchive,
		read: func(path string, each func(*dataset.Archived) error) error {
			return dataset.ReadArchive(path, func(a dataset.Archived) error { return each(&a) })
		},
		dateOf: func(a *dataset.Archived) schemas.Time { return a.Stored },
		order:  func(a *dataset.Archived) string { return fmt.Sprintf("%016d.", a.Sequence) },
		count:  func(summary *dataset.FileSummary, all []dataset.Archived) { summary.Rows += len(all) },
		// After a power cut the server uses sequences again, so it takes the time of storing too to identify a message.
		position: func(a *dataset.Archived) (string, schemas.Time) { return fmt.Sprintf("%d@%d", a.Sequence, a.Stored), 0 },
	})
}

// NewTriggerSink returns the sink for triggers, which go by their own date, as the labelled rows do.
func NewTriggerSink(to Destination) (*FileSink[schemas.Trigger], error) {
	to.StreamID = "triggers." + to.StreamID
	return newFileSink(to, content[schemas.Trigger]{
		create: dataset.CreateTriggers,
		read:   readWith(dataset.ReadTriggers),
		dateOf: func(t *schemas.Trigger) schemas.Time { return t.Time },
		order:  func(*schemas.Trigger) string { return "" },
		count:  func(summary *dataset.FileSummary, all []schemas.Trigger) { summary.Rows += len(all) },
		// One report can cause several triggers, so it takes more than the UE to tell them apart.
		position: func(t *schemas.Trigger) (string, schemas.Time) {
			return fmt.Sprintf("%q %s %q", t.UE, t.Action, t.Target), t.Time
		},
	})
}
