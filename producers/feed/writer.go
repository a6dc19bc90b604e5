package feed

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"eshop/internal/atomicfile"
	"eshop/internal/parquetfile"
	"eshop/schemas"
)

const longRowsPerGroup = 1 << 17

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
}

// rowWriter is one format's.
type rowWriter interface {
	Write(rows []longRow) error
	Close() error
}

// Writer writes reports and events as a long table, which appears at Commit.
type Writer struct {
	file   *atomicfile.File
	format rowWriter
	rows   []longRow
	begun  map[string]bool // the UEs that have a row, until they close
}

// Create begins a table in the format that the path's extension names.
func Create(path string) (*Writer, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if !slices.Contains([]string{".parquet", ".csv", ".jsonl", ".ndjson"}, extension) {
		return nil, fmt.Errorf("%s must end in .parquet, .csv or .jsonl", path)
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	writer := &Writer{file: file, begun: map[string]bool{}}
	switch extension {
	case ".parquet":
		if writer.format, err = newParquetWriter(file); err != nil {
			file.Abort()
			return nil, err
		}
	case ".csv":
		writer.format = newCSVWriter(file)
	default:
		writer.format = jsonWriter{bufio.NewWriterSize(file, 1<<16)}
	}
	return writer, nil
}

// Write appends a batch. Handover records are left out: the serving column shows them.
func (w *Writer) Write(batch *schemas.Batch) error {
	w.rows = w.rows[:0]
	for i := range batch.Records {
		record := &batch.Records[i]
		first := len(w.rows)
		row := longRow{Time: record.Time, UE: record.UE, Serving: record.Serving}
		switch record.Kind {
		case schemas.KindA3, schemas.KindA5:
			row.Cell, row.Event, row.TimeToTrigger = record.Target, strings.ToUpper(string(record.Kind)), new(float32(batch.Labelling.TimeToTrigger.Microseconds())/1000)
			row.Threshold1, row.Threshold2 = batch.Labelling.Event.Threshold1, batch.Labelling.Event.Threshold2
			for _, cell := range record.Cells {
				if beam, ok := cell.BestBeam(); ok && cell.ID == record.Target {
					row.Beam, row.RSRP = &beam, &cell.RSRP
				}
			}
			w.rows = append(w.rows, row)
		case schemas.KindReport:
			for j := range record.Cells {
				w.appendCell(row, &record.Cells[j])
			}
		case schemas.KindClose:
			delete(w.begun, record.UE)
		default:
		}
		if len(w.rows) > first && batch.Labelling.Source == schemas.FromA3 && !w.begun[record.UE] {
			w.begun[record.UE] = true
			w.rows[first].ConfiguredEvent = strings.ToUpper(string(batch.Labelling.Event.Kind()))
		}
	}
	return w.format.Write(w.rows)
}

func (w *Writer) appendCell(row longRow, cell *schemas.Cell) {
	row.Cell, row.RSRP = cell.ID, &cell.RSRP
	if len(cell.Beams) == 0 || cell.RSRP != slices.Max(cell.BeamRSRP) {
		w.rows = append(w.rows, row)
	}
	for i := range cell.Beams {
		row.Beam, row.RSRP = &cell.Beams[i], &cell.BeamRSRP[i]
		w.rows = append(w.rows, row)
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
func (w *Writer) Abort() { w.file.Abort() }

type parquetWriter struct {
	*parquetfile.Writer
	time, ue, serving, cell, beam, rsrp, event, timeToTrigger, threshold1, threshold2, configuredEvent *parquetfile.Column
}

func newParquetWriter(file io.Writer) (*parquetWriter, error) {
	w, err := parquetfile.NewWriter[longRow](file, longRowsPerGroup)
	if err != nil {
		return nil, err
	}
	return &parquetWriter{
		w, w.Column("time"), w.Column("ue"), w.Column("serving"), w.Column("cell"), w.Column("beam"), w.Column("rsrp"),
		w.Column("event"), w.Column("time_to_trigger_ms"), w.Column("threshold1_dbm"), w.Column("threshold2_dbm"), w.Column("configured_event"),
	}, nil
}

func (w *parquetWriter) Write(rows []longRow) error {
	for i := range rows {
		row := &rows[i]
		w.time.Int64(0, int64(row.Time))
		w.ue.Text(0, row.UE)
		w.serving.Text(0, row.Serving)
		w.cell.Text(0, row.Cell)
		w.beam.Beams(0, oneOrNone(row.Beam)...)
		w.rsrp.Floats(0, oneOrNone(row.RSRP)...)
		w.event.Text(0, row.Event)
		w.timeToTrigger.Floats(0, oneOrNone(row.TimeToTrigger)...)
		w.threshold1.FloatOrNull(0, row.Threshold1)
		w.threshold2.FloatOrNull(0, row.Threshold2)
		w.configuredEvent.Text(0, row.ConfiguredEvent)
		if err := w.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

func oneOrNone[T any](value *T) []T {
	if value == nil {
		return nil
	}
	return []T{*value}
}

type jsonWriter struct{ *bufio.Writer }

func (w jsonWriter) Write(rows []longRow) error {
	var head, tail []byte
	for i := range rows {
		// Most rows differ from the one before in their beam and level alone, so the rest is marshalled once.
		if bare := rows[i].bare(); i == 0 || bare != rows[i-1].bare() {
			var err error
			if head, tail, err = splitAtLevel(bare); err != nil {
				return err
			}
		}
		line := append(w.AvailableBuffer(), head...)
		if beam := rows[i].Beam; beam != nil {
			line = strconv.AppendInt(append(line, `,"beam":`...), int64(*beam), 10)
		}
		if level := rows[i].RSRP; level != nil {
			line = appendDecimal(append(line, `,"rsrp":`...), *level)
		}
		if _, err := w.Writer.Write(append(append(line, tail...), '\n')); err != nil {
			return err
		}
	}
	return nil
}

func (r longRow) bare() longRow {
	r.Beam, r.RSRP = nil, nil
	return r
}

// splitAtLevel returns a bare row's JSON before and after the place of its beam and level.
func splitAtLevel(row longRow) (head, tail []byte, err error) {
	row.Beam = new(int32(0))
	text, err := json.Marshal(&row)
	head, tail, _ = bytes.Cut(text, []byte(`,"beam":0`)) // within an id, the quotes would be escaped
	return head, tail, err
}

func (w jsonWriter) Close() error { return w.Flush() }

type csvWriter struct{ writer *csv.Writer }

func newCSVWriter(file io.Writer) csvWriter {
	writer := csv.NewWriter(bufio.NewWriterSize(file, 1<<16))
	_ = writer.Write([]string{"time", "ue", "serving", "cell", "beam", "rsrp", "event", "time_to_trigger_ms", "threshold1_dbm", "threshold2_dbm", "configured_event"}) // Close reports any error
	return csvWriter{writer}
}

func (w csvWriter) Write(rows []longRow) error {
	var time string
	for i, row := range rows {
		if i == 0 || row.Time != rows[i-1].Time {
			time = row.Time.String()
		}
		var beam, level, timeToTrigger, threshold1, threshold2 string
		if row.Beam != nil {
			beam = strconv.Itoa(int(*row.Beam))
		}
		if row.RSRP != nil {
			level = decimal(*row.RSRP)
		}
		if row.TimeToTrigger != nil {
			timeToTrigger = decimal(*row.TimeToTrigger)
		}
		if row.Threshold1 != 0 {
			threshold1, threshold2 = decimal(row.Threshold1), decimal(row.Threshold2)
		}
		if err := w.writer.Write([]string{time, row.UE, row.Serving, row.Cell, beam, level, row.Event, timeToTrigger, threshold1, threshold2, row.ConfiguredEvent}); err != nil {
			return err
		}
	}
	return nil
}

func decimal(value float32) string { return string(appendDecimal(make([]byte, 0, 16), value)) }

func appendDecimal(to []byte, value float32) []byte {
	if whole := int16(value); float32(whole) == value {
		return strconv.AppendInt(to, int64(whole), 10)
	}
	return strconv.AppendFloat(to, float64(value), 'f', -1, 32)
}

func (w csvWriter) Close() error {
	w.writer.Flush()
	return w.writer.Error()
}
