package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"eshop/producers/feed/csvtable"
	"eshop/producers/feed/input"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// ignoredColumns set nothing. They say how sure 'eshop estimate' is of a row, or hold an author's remarks.
var ignoredColumns = []string{"handovers", "confidence", "spread_db", "comment", "remark", "remarks", "note", "notes"}

// LoadSettings reads a settings table, with one record for each key and time. Its times and ids are read as the
// feed's with those options are. No path gives none.
func LoadSettings(ctx context.Context, path string, options Options) ([]schemas.Record, error) {
	if path == "" {
		return nil, nil
	}
	reader := settingsReader{options: options, places: map[datedKey]int{}}
	from := input.File{Path: path}
	err := withTable(ctx, from, &Options{Mapping: mapping.SettingsTableForm()}, func(t table.Table, form *mapping.Mapping) error {
		return reader.read(ctx, t, form)
	})
	if err == nil && len(reader.records) == 0 {
		err = errors.New("it has no row that sets anything")
	}
	if err != nil {
		return nil, fmt.Errorf("settings %s: %w", path, from.WithoutOwnPath(err))
	}
	return withChosenEvent(reader.records, options), nil
}

// withChosenEvent states the user's choice of A5 in a first row. Beside cells that a table sets to A5, the others would be taken for A3.
func withChosenEvent(records []schemas.Record, options Options) []schemas.Record {
	isA5Cell := func(r schemas.Record) bool { return r.Cell != "" && schemas.Event{}.Named(r.Event).A5 }
	namesDefault := func(r schemas.Record) bool { return r.IsForAll() && r.Cell == "" && r.Time == 0 && r.Event != "" }
	if options.Choices.ChosenEvent() != schemas.KindA5 || !slices.ContainsFunc(records, isA5Cell) || slices.ContainsFunc(records, namesDefault) {
		return records
	}
	return slices.Insert(records, 0, schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{Event: schemas.EventA5}})
}

type settingsReader struct {
	options Options
	records []schemas.Record
	// The rows that each record was made of, and its place in records.
	rows   [][]numberedSettings
	places map[datedKey]int
}

type datedKey struct {
	ue, cell, neighbour string
	from                schemas.Time
}

type numberedSettings struct {
	line int
	*schemas.Settings
}

func (r *settingsReader) read(ctx context.Context, t table.Table, form *mapping.Mapping) error {
	b, err := r.bind(t, form)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		c, err := t.Read(b.columns)
		if err != nil {
			return err
		}
		if err := b.refuseUnknown(); err != nil {
			return err
		}
		if c.Size() == 0 {
			return nil
		}
		for row := range c.Rows {
			if err := r.readRow(b.layout, c, row); err != nil {
				return fmt.Errorf("line %d: %w", c.Line(row), r.withoutIDs(err))
			}
		}
	}
	return context.Cause(ctx)
}

func (r *settingsReader) bind(t table.Table, form *mapping.Mapping) (*binder, error) {
	feed := r.options.mappingOr(mapping.LongTable)
	clock, err := timestamp.NewParser(cmp.Or(r.options.TimeFormat, feed.TimeFormat), cmp.Or(r.options.TimeZone, feed.TimeZone))
	if err != nil {
		return nil, err
	}
	times := table.TimeDecoder(clock)
	times.FromText = func(text string) (schemas.Time, error) { return parseSettingsTime(clock, text) }
	b := newBinder(form, t, input.File{}, &r.options)
	_, b.hasEscapedIDs = t.(*csvtable.Table)
	b.time = bindColumn(b, nil, "time", false, times)
	b.ue = bindColumn(b, nil, "ue", false, table.TextDecoder(table.WithoutPointZero))
	b.ownSettings = b.bindSettings(func(name string) string { return nameOrAlias(t.Header(), name) }, false)
	refuseFailedFormulas(b.time)
	for _, column := range []*table.Column[string]{b.ue, b.ownSettings.cell, b.ownSettings.neighbour, b.ownSettings.event, b.ownSettings.quantity, b.ownSettings.allowed, b.ownSettings.untilClose} {
		refuseFailedFormulas(column)
	}
	for _, column := range b.ownSettings.numbers {
		refuseFailedFormulas(column)
	}
	if b.json != nil {
		// 'eshop tail reports' prints settings with a kind and a version, so those keys are expected too.
		b.watchUnknown(append(ignoredColumns, "kind", "version")...)
	} else {
		b.watchUnknown(ignoredColumns...)
	}
	return b, cmp.Or(b.err, b.refuseUnknown())
}

// nameOrAlias prefers a column's own name, so that in a header with both, the alias is refused as unknown.
func nameOrAlias(header []string, name string) string {
	has := func(wanted string) bool {
		return slices.ContainsFunc(header, func(written string) bool { return table.NameKey(written) == table.NameKey(wanted) })
	}
	alias := mapping.SettingsAliases[name]
	if alias != "" && has(alias) && !has(name) {
		return alias
	}
	return name
}

// parseSettingsTime takes a bare date, and the RFC 3339 that 'eshop estimate' writes, whatever the pattern of the feed's times.
func parseSettingsTime(clock *timestamp.Parser, text string) (from schemas.Time, err error) {
	if from.UnmarshalText([]byte(text)) == nil {
		return from, from.Validate()
	}
	if table.Among(table.MissingWords)(text) {
		return timestamp.None, nil
	}
	midnight, err := time.Parse(time.DateOnly, text)
	if err == nil {
		from, err = clock.FromStored(schemas.TimeOf(midnight), false)
	} else {
		from, err = clock.FromText(text)
	}
	// A feed's time of day takes its date from the row before, but a table's rows are in no order.
	if err == nil && clock.IsDateless && timestamp.HasDate(from) {
		return from, reject.Errorf("not a time", "some times have a date and others have none; give each its date")
	}
	return from, err
}

// refuseFailedFormulas keeps a spreadsheet's error from being read as no value, which here would mean "any" or "inherited".
func refuseFailedFormulas[T any](column *table.Column[T]) {
	if column == nil {
		return
	}
	fromText := column.FromText
	column.FromText = func(text string) (T, error) {
		if err := checkNoFailedFormula(text); err != nil {
			return column.Null, err
		}
		return fromText(text)
	}
}

// refuseUnknown is stricter than a feed, because a misspelt setting would change every label without a sign.
func (l *layout) refuseUnknown() error {
	if len(l.unknown) == 0 {
		return nil
	}
	return fmt.Errorf("its header has %s, which is not one of %s", l.quote(l.unknown[0]), knownSettingsColumns())
}

func knownSettingsColumns() string {
	keys := []string{mapping.CellColumn, mapping.NeighbourColumn, "ue", "time"}
	return strings.Join(slices.Concat(keys, mapping.SettingsValueColumns(), []string{mapping.UntilCloseColumn}), ", ")
}

func (r *settingsReader) readRow(l *layout, c *table.Chunk, row int) error {
	if err := c.Broken[row]; err != nil {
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
	return r.merge(r.options.WithHashedUE(record), c.Line(row))
}

// merge lets several rows give the values of one key and time, as long as they agree.
func (r *settingsReader) merge(record schemas.Record, line int) error {
	key, row := datedKey{record.UE, record.Cell, record.Neighbour, record.Time}, numberedSettings{line, record.Settings}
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
	return errors.New(reject.ReasonOf(err) + reject.HiddenDetail)
}
