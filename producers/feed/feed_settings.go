package feed

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"eshop/internal/extsort"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// A Feed gives all of its settings before its first report. Each has its time, so the order of the UEs then changes nothing.

// The first byte of a sorted settings record.
const (
	givenOnce byte = iota
	givenOnEachRow
)

func (f *Feed) takeSettings(record schemas.Record, isRepeated bool) error {
	if isRepeated && reflect.DeepEqual(record, f.lastSettings) {
		return nil
	}
	f.lastSettings = record
	given := givenOnce
	if isRepeated {
		given = givenOnEachRow
	}
	batch := schemas.Batch{Labelling: schemas.PaperLabelling(schemas.FromA3), Records: []schemas.Record{f.options.WithHashedUE(record)}}
	data, err := schemas.AppendBatch([]byte{given}, &batch)
	if err != nil {
		return err
	}
	return f.settings.Add(extsort.Key{int64(record.Time)}, data)
}

// checkSettingsDates refuses a table's time of day if all of the feed's times have dates.
func (f *Feed) checkSettingsDates() error {
	if slices.ContainsFunc(f.ues, func(u ue) bool { return !timestamp.HasDate(u.last) }) {
		return nil
	}
	return checkDated(f.options.Settings)
}

// checkDated is for a feed with dates, in which a row with only a time of day would apply from the start.
func checkDated(table []schemas.Record) error {
	for i := range table {
		from := table[i].Time
		if from > 0 && !timestamp.HasDate(from) {
			ofDay := time.UnixMicro(int64(from)).UTC().Format(time.TimeOnly)
			return fmt.Errorf("the settings table's time %s has no date, but the feed's times do, so its row applies from the start; give it a date", ofDay)
		}
	}
	return nil
}

// HasSettings reports whether a table or the files' own records may override the labellings.
func (f *Feed) HasSettings() bool {
	return len(f.options.Settings) > 0 || f.lastSettings.Settings != nil
}

// emitSettings gives the user's table last, so that it wins over the files' rows of the same key and time.
func (p *production) emitSettings(ctx context.Context) error {
	changes := settingsChanges{}
	add := func(record schemas.Record) error {
		p.checkSettings(&record)
		batch := p.batchOf(0)
		batch.Records = append(batch.Records, record)
		return p.flush(0, batchRecords)
	}
	err := p.settings.Each(ctx, func(_ extsort.Key, data []byte) error {
		batch, err := schemas.UnmarshalBatch(data[1:])
		if err != nil || data[0] == givenOnEachRow && !changes.isChange(&batch.Records[0]) {
			return err
		}
		return add(batch.Records[0])
	})
	if err != nil {
		return err
	}
	for _, record := range p.options.Settings {
		if err := add(record); err != nil {
			return err
		}
	}
	return p.flush(0, 0)
}

// appendOverrides appends a settings record if the instant in hand states other values than those in force for its UE.
func (p *production) appendOverrides(records []schemas.Record, u *ue, now schemas.Time) []schemas.Record {
	changed := u.overrides.Follow(p.assembler.Stated, p.labellings[u.labelling], p.assembler.Tally)
	if changed == nil {
		return records
	}
	record := schemas.Record{Kind: schemas.KindSettings, UE: u.id, Time: now, Settings: changed}
	p.checkSettings(&record)
	return append(records, record)
}
