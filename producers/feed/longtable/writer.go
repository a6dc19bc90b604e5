package longtable

import (
	"bufio"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"eshop/internal/storage"
	"eshop/producers/feed/hints"
	"eshop/schemas"
)

// longRow is a row of the long table.
type longRow struct {
	Time    schemas.Time `parquet:"time,timestamp(microsecond)" json:"time"`
	UE      string       `parquet:"ue" json:"ue"`
	Serving string       `parquet:"serving,optional" json:"serving,omitempty"`
	Cell    string       `parquet:"cell" json:"cell"`
	Beam    *int32       `parquet:"beam" json:"beam,omitempty"`
	RSRP    *float32     `parquet:"rsrp" json:"rsrp,omitempty"`
	Event   string       `parquet:"event,optional" json:"event,omitempty"`
	// An event row states what its label depends on, so that the file needs no flags.
	TimeToTrigger *float32 `parquet:"time_to_trigger_ms" json:"time_to_trigger_ms,omitempty"`
	Threshold1    float32  `parquet:"threshold1_dbm,optional" json:"threshold1_dbm,omitempty"`
	Threshold2    float32  `parquet:"threshold2_dbm,optional" json:"threshold2_dbm,omitempty"`
	// A UE's first row names the event that it reports, or one that never does would be labelled by its serving cells.
	ConfiguredEvent string `parquet:"configured_event,optional" json:"configured_event,omitempty"`

	// extras is nil for a row that has no extra values.
	extras *extraValues
}

// rowWriter writes rows in one file format.
type rowWriter interface {
	Write(rows []longRow) error
	Close() error
	// copyFrom adds the rows of a closed file of this format, whose columns are the first of this one's.
	copyFrom(path string) error
}

// Writer writes reports, events and settings as a long table, which appears at Commit.
type Writer struct {
	file   *storage.File
	format rowWriter
	rows   []longRow
	// labelled holds the labelling that each UE's rows have stated, until it closes.
	labelled map[string]schemas.Labelling
	// written are the extra columns that the file has, and needed those that its rows have had a value for.
	written, needed []extraColumn
}

// Create begins a table in the format that the path's extension names.
func Create(path string) (*Writer, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if !slices.Contains([]string{".parquet", ".csv", ".jsonl", ".ndjson"}, extension) {
		return nil, fmt.Errorf("%s must end in .parquet, .csv or .jsonl", path)
	}
	writer := &Writer{labelled: map[string]schemas.Labelling{}}
	if err := writer.begin(path); err != nil {
		return nil, err
	}
	return writer, nil
}

// begin starts a file with the columns that are needed so far.
func (w *Writer) begin(path string) error {
	file, err := storage.Create(path)
	if err != nil {
		return err
	}
	extras := slices.Clone(w.needed)
	var format rowWriter
	switch strings.ToLower(filepath.Ext(path)) {
	case ".parquet":
		format, err = newParquetWriter(file, extras)
	case ".csv":
		format = newCSVWriter(file, extras)
	default:
		format = jsonWriter{bufio.NewWriterSize(file, 1<<16), extras}
	}
	if err != nil {
		file.Abort()
		return err
	}
	w.file, w.format, w.written = file, format, extras
	return nil
}

// widen copies the rows so far into a file with more columns. Most feeds show all of theirs in the first batch, and
// one without carriers or settings then pays nothing for those.
func (w *Writer) widen() error {
	narrow := w.file
	defer narrow.Abort()
	if err := w.format.Close(); err != nil {
		return err
	}
	if err := narrow.Seal(); err != nil {
		return err
	}
	if err := w.begin(narrow.Path); err != nil {
		return err
	}
	return w.format.copyFrom(narrow.Hidden)
}

// Write appends a batch. Handover records are left out: the serving column shows them.
func (w *Writer) Write(batch *schemas.Batch) error {
	w.rows = w.rows[:0]
	for i := range batch.Records {
		record := &batch.Records[i]
		first := len(w.rows)
		switch record.Kind {
		case schemas.KindA3, schemas.KindA5:
			w.appendEvent(record, &batch.Labelling)
		case schemas.KindReport:
			if err := w.appendReport(record); err != nil {
				return err
			}
		case schemas.KindSettings:
			w.appendSettings(record)
			continue
		case schemas.KindClose:
			delete(w.labelled, record.UE)
		default:
		}
		if len(w.rows) > first {
			w.stateLabelling(&w.rows[first], batch.Labelling)
		}
	}
	if len(w.needed) > len(w.written) {
		if err := w.widen(); err != nil {
			return err
		}
	}
	return w.format.Write(w.rows)
}

// stateLabelling adds to a UE's first row what would otherwise be read as the paper's, and adds it again after a change.
func (w *Writer) stateLabelling(row *longRow, labelling schemas.Labelling) {
	before, hasBegun := w.labelled[row.UE]
	if hasBegun && before == labelling {
		return
	}
	w.labelled[row.UE] = labelling
	if labelling.Source == schemas.FromA3 {
		row.ConfiguredEvent = strings.ToUpper(string(labelling.Event.Kind()))
	}
	paper := schemas.PaperLabelling(labelling.Source)
	if labelling.TimeToTrigger != paper.TimeToTrigger || hasBegun {
		row.TimeToTrigger = milliseconds(labelling.TimeToTrigger)
	}
	// Once a column is there, a UE that left it empty would be given the others' value.
	offset, hysteresis := settingColumn(hints.SettingColumns[hints.Offset]), settingColumn(hints.SettingColumns[hints.Hysteresis])
	if labelling.OffsetDB != paper.OffsetDB || slices.Contains(w.needed, offset) {
		w.setNumber(row, offset, labelling.OffsetDB)
	}
	if labelling.HysteresisDB != paper.HysteresisDB || slices.Contains(w.needed, hysteresis) {
		w.setNumber(row, hysteresis, labelling.HysteresisDB)
	}
	if labelling.MaxGap != 0 || slices.Contains(w.needed, maxGapExtra) {
		w.setNumber(row, maxGapExtra, *milliseconds(labelling.MaxGap))
	}
}

func milliseconds(d time.Duration) *float32 { return new(float32(d.Microseconds()) / 1000) }

func (w *Writer) newRow(record *schemas.Record) longRow {
	row := longRow{Time: record.Time, UE: record.UE, Serving: record.Serving}
	w.setText(&row, servingCarrierExtra, record.ServingCarrier)
	return row
}

func (w *Writer) appendEvent(record *schemas.Record, labelling *schemas.Labelling) {
	row := w.newRow(record)
	row.Cell, row.Event = record.Target, strings.ToUpper(string(record.Kind))
	row.TimeToTrigger = milliseconds(labelling.TimeToTrigger)
	row.Threshold1, row.Threshold2 = labelling.Event.Threshold1, labelling.Event.Threshold2
	for _, cell := range record.Cells {
		if beam, ok := cell.BestBeam(); ok && cell.ID == record.Target {
			row.Beam, row.RSRP = &beam, &cell.RSRP
		}
	}
	w.rows = append(w.rows, row)
}

func (w *Writer) appendReport(record *schemas.Record) error {
	first, row := len(w.rows), w.newRow(record)
	for i := range record.Cells {
		w.appendCell(row, &record.Cells[i])
	}
	if len(record.Cells) == 0 {
		w.rows = append(w.rows, row)
	}
	if len(record.Numbers) == 0 {
		return nil
	}
	numbers, err := json.Marshal(record.Numbers)
	w.setText(&w.rows[first], numbersExtra, string(numbers))
	return err
}

func (w *Writer) appendSettings(record *schemas.Record) {
	row := longRow{Time: record.Time, UE: record.UE, Cell: record.Cell, Event: string(record.Kind), TimeToTrigger: record.TimeToTriggerMS}
	row.ConfiguredEvent = strings.ToUpper(string(record.Event))
	w.setText(&row, neighbourExtra, record.Neighbour)
	if record.Quantity != nil {
		w.setText(&row, quantityExtra, record.Quantity.String())
	}
	if record.Allowed != nil {
		w.setText(&row, allowedExtra, strconv.FormatBool(*record.Allowed))
	}
	if record.UntilClose {
		w.setText(&row, untilCloseExtra, "true")
	}
	for _, number := range schemas.SettingNumbers {
		value := *number.Field(record.Settings)
		if value != nil && number.Name != hints.SettingColumns[hints.TimeToTrigger] {
			w.setNumber(&row, settingColumn(number.Name), *value)
		}
	}
	w.rows = append(w.rows, row)
}

func (w *Writer) appendCell(row longRow, cell *schemas.Cell) {
	row.Cell, row.RSRP = cell.ID, &cell.RSRP
	w.setText(&row, carrierExtra, cell.Carrier)
	own := len(w.rows)
	hasOwnQuality := slices.ContainsFunc(cell.Quality, func(level schemas.Level) bool { return level.Beam == schemas.WholeCell })
	if len(cell.Beams) == 0 || hasOwnQuality || cell.RSRP != slices.Max(cell.BeamRSRP) {
		w.rows = append(w.rows, row)
	}
	firstBeam := len(w.rows)
	for i := range cell.Beams {
		row.Beam, row.RSRP = &cell.Beams[i], &cell.BeamRSRP[i]
		w.rows = append(w.rows, row)
	}
	for _, level := range cell.Quality {
		place := own
		if level.Beam != schemas.WholeCell {
			place = firstBeam + slices.Index(cell.Beams, level.Beam)
		}
		w.setNumber(&w.rows[place], firstQuantityExtra+extraColumn(level.Quantity), level.DB)
	}
}

// Commit finishes the file and gives it its name.
func (w *Writer) Commit() error {
	if err := w.format.Close(); err != nil {
		return err
	}
	return w.file.Commit()
}

// Abort removes an uncommitted file.
func (w *Writer) Abort() {
	columns, isParquet := w.format.(*parquetWriter)
	if isParquet {
		_ = columns.Wait() // The file is given up either way.
	}
	w.file.Abort()
}
