package processors

import (
	"eshop/processors/dataset"
	"eshop/schemas"
)

// Archiver is the stage that keeps every record as it came, late ones too. It remembers nothing.
type Archiver struct{}

// Handle implements stage.Stage.
func (Archiver) Handle(batch *schemas.Batch) ([]dataset.Archived, []schemas.Record) {
	all := make([]dataset.Archived, len(batch.Records))
	for i := range all {
		all[i] = dataset.Archived{Record: batch.Records[i], Labelling: batch.Labelling, Sequence: batch.Sequence, Stored: batch.Stored}
	}
	return all, nil
}

// Snapshot implements stage.Stage.
func (Archiver) Snapshot() ([]byte, error) { return nil, nil }

// Restore implements stage.Stage.
func (Archiver) Restore([]byte) error { return nil }
