package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"eshop/schemas"
)

// estimateColumns say how sure 'eshop estimate' is of a row. They set nothing.
var estimateColumns = []string{"handovers", "confidence", "spread_db"}

// settingsValueColumns lists the columns of a settings table that set something.
func settingsValueColumns() (names []string) {
	for _, number := range schemas.SettingNumbers {
		names = append(names, number.Name)
	}
	return append(names, allowedColumn, eventColumn, quantityColumn)
}

// settingsTableForm lets a table reader find the header.
func settingsTableForm() *Mapping {
	form := &Mapping{Time: []string{"time"}, isSettingsTable: true}
	for _, name := range settingsValueColumns() {
		form.Measurements = append(form.Measurements, Measurement{RSRP: name})
	}
	return form
}

// LoadSettings reads a settings table, with one record for each key and time. Its times and ids are read as the
// feed's with those options are. No path gives none.
func LoadSettings(ctx context.Context, path string, options Options) ([]schemas.Record, error) {
	if path == "" {
		return nil, nil
	}
	reader := settingsReader{options: options, places: map[datedKey]int{}}
	from := source{path: path}
	err := withTable(ctx, from, &Options{Mapping: settingsTableForm()}, func(t table, form *Mapping) error {
		return reader.read(ctx, t, form)
	})
	if err == nil && len(reader.records) == 0 {
		err = errors.New("it has no row that sets anything")
	}
	if err != nil {
		return nil, fmt.Errorf("settings %s: %w", path, from.withoutOwnPath(err))
	}
	return reader.records, nil
}

type settingsReader struct {
	options Options
	records []schemas.Record
	// The rows that each record was made of, and its place in records.
	rows   [][]numberedSettings
	places map[datedKey]int
}

type datedKey struct {
	settingsKey
	from schemas.Time
}

type numberedSettings struct {
	line int
	*schemas.Settings
}

func (r *settingsReader) read(ctx context.Context, t table, form *Mapping) error {
	b, err := r.bind(t, form)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		c, err := t.read(b.columns)
		if err != nil {
			return err
		}
		if err := b.refuseUnknown(); err != nil {
			return err
		}
		if c.size() == 0 {
			return nil
		}
		for row := range c.rows {
			if err := r.readRow(b.layout, c, row); err != nil {
				return fmt.Errorf("line %d: %w", c.line(row), r.withoutIDs(err))
			}
		}
	}
	return context.Cause(ctx)
}

func (r *settingsReader) bind(t table, form *Mapping) (*binder, error) {
	feed := r.options.mappingOr(longTable)
	clock, err := newClock(cmp.Or(r.options.TimeFormat, feed.TimeFormat), cmp.Or(r.options.TimeZone, feed.TimeZone))
	if err != nil {
		return nil, err
	}
	// 'eshop estimate' writes RFC 3339, whatever the pattern of the feed's times.
	times := clock.decoder()
	times.fromText = func(text string) (from schemas.Time, err error) {
		if from.UnmarshalText([]byte(text)) == nil {
			return from, from.Validate()
		}
		if among(missingWords)(text) {
			return noTime, nil
		}
		return clock.fromText(text)
	}
	b := newBinder(form, t, source{}, &r.options)
	b.time = bindColumn(b, nil, "time", false, times)
	b.ue = bindColumn(b, nil, "ue", false, textDecoder(withoutPointZero))
	b.ownSettings = b.bindSettings(func(name string) string { return name }, false)
	if b.json != nil {
		b.watchUnknown(append(estimateColumns, "kind", "version")...) // as 'eshop tail reports' prints them
	} else {
		b.watchUnknown(estimateColumns...)
	}
	return b, cmp.Or(b.err, b.refuseUnknown())
}

// refuseUnknown is stricter than a feed, because a misspelt setting would change every label without a sign.
func (l *layout) refuseUnknown() error {
	if len(l.unknown) == 0 {
		return nil
	}
	known := append([]string{cellColumn, neighbourColumn, "ue", "time"}, settingsValueColumns()...)
	return fmt.Errorf("its header has %s, which is not one of %s", l.quote(l.unknown[0]), strings.Join(known, ", "))
}

func (r *settingsReader) readRow(l *layout, c *chunk, row int) error {
	if err := c.broken[row]; err != nil {
		return err
	}
	settings, err := l.ownSettings.read(row)
	if err != nil || setsNothing(settings) {
		return err
	}
	record, err := l.settingsRecord(row, settings)
	if err != nil {
		return err
	}
	return r.merge(r.options.withHashedUE(record), c.line(row))
}

// merge lets several rows give the values of one key and time, as long as they agree.
func (r *settingsReader) merge(record schemas.Record, line int) error {
	key, row := datedKey{keyOf(&record), record.Time}, numberedSettings{line, record.Settings}
	place, isKnown := r.places[key]
	if !isKnown {
		place, r.places[key] = len(r.records), len(r.records)
		record.Settings = new(*record.Settings)
		r.records, r.rows = append(r.records, record), append(r.rows, nil)
	}
	for _, earlier := range r.rows[place] {
		if disagree(earlier.Settings, row.Settings) {
			return disagreement{earlier.line}
		}
	}
	merged := r.records[place].Settings
	before := *merged
	merged.Override(row.Settings)
	if !isKnown || !reflect.DeepEqual(before, *merged) {
		r.rows[place] = append(r.rows[place], row)
	}
	return nil
}

// disagree reports whether the order of two rows would matter.
func disagree(a, b *schemas.Settings) bool {
	aThenB, bThenA := *a, *b
	aThenB.Override(b)
	bThenA.Override(a)
	return !reflect.DeepEqual(aThenB, bThenA)
}

type disagreement struct{ line int }

func (d disagreement) Error() string {
	return fmt.Sprintf("it disagrees with line %d, which is for the same cell, neighbour, UE and time", d.line)
}

// withoutIDs hides a fault's detail where ids are hashed, as it may quote an id in the wrong column.
func (r *settingsReader) withoutIDs(err error) error {
	_, isDisagreement := errors.AsType[disagreement](err)
	if r.options.Key == nil || isDisagreement {
		return err
	}
	return errors.New(reasonOf(err) + hiddenDetail)
}
