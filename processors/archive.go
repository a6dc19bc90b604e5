package processors

import (
	"eshop/internal/snapshot"
	"eshop/processors/dataset"
	"eshop/processors/settings"
	"eshop/schemas"
)

// Archiver is the stage that keeps every record as it came, late ones too. It begins each date with the lasting
// settings, so that any date can be replayed without those before it.
type Archiver struct {
	settings settings.Table
	date     schemas.Time
}

// Handle implements stage.Stage.
func (a *Archiver) Handle(batch *schemas.Batch) ([]dataset.Archived, []schemas.Record) {
	var repeated []schemas.Record
	if batch.Stored/day != a.date {
		a.date, repeated = batch.Stored/day, a.settings.Records()
	}
	all := make([]dataset.Archived, 0, len(repeated)+len(batch.Records))
	for _, records := range [][]schemas.Record{repeated, batch.Records} {
		for i := range records {
			all = append(all, dataset.Archived{Record: records[i], Labelling: batch.Labelling, Sequence: batch.Sequence, Stored: batch.Stored})
		}
	}
	for i := range batch.Records {
		if batch.Records[i].IsLasting() {
			a.settings.Add(&batch.Records[i])
		}
	}
	return all, nil
}

func (a *Archiver) fields(c *snapshot.Codec) {
	snapshot.Int(c, &a.date)
	records := a.settings.Records()
	snapshot.Records(c, &records)
	for i := 0; c.IsReading() && i < len(records); i++ {
		a.settings.Add(&records[i])
	}
}

// Snapshot implements stage.Stage.
func (a *Archiver) Snapshot() ([]byte, error) { return snapshot.Write(0, a.fields) }

// Restore implements stage.Stage.
func (a *Archiver) Restore(data []byte) error { return snapshot.Read(data, a.fields) }
