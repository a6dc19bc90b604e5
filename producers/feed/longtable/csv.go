package longtable

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"

	"eshop/internal/storage"
)

type csvWriter struct {
	writer *csv.Writer
	extras []extraColumn
}

var usualColumns = []string{"time", "ue", "serving", "cell", "beam", "rsrp", "event", "time_to_trigger_ms", "threshold1_dbm", "threshold2_dbm", "configured_event"}

func newCSVWriter(file io.Writer, extras []extraColumn) csvWriter {
	writer := csv.NewWriter(bufio.NewWriterSize(file, 1<<16))
	header := slices.Clone(usualColumns)
	for _, extra := range extras {
		header = append(header, extra.name())
	}
	_ = writer.Write(header) // Close reports any error.
	return csvWriter{writer, extras}
}

func (w csvWriter) Write(rows []longRow) error {
	var time string
	var fields []string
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
		fields = append(fields[:0], time, row.UE, row.Serving, row.Cell, beam, level, row.Event, timeToTrigger, threshold1, threshold2, row.ConfiguredEvent)
		for _, extra := range w.extras {
			fields = append(fields, row.extras.find(extra).String())
		}
		if err := w.writer.Write(fields); err != nil {
			return err
		}
	}
	return nil
}

func (w csvWriter) copyFrom(path string) error {
	file, err := storage.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, fields := csv.NewReader(file), make([]string, len(usualColumns)+len(w.extras))
	reader.ReuseRecord = true
	_, err = reader.Read() // This skips the header.
	for err == nil {
		var narrow []string
		narrow, err = reader.Read()
		if err == nil {
			copy(fields, narrow)
			err = w.writer.Write(fields)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (w csvWriter) Close() error {
	w.writer.Flush()
	return w.writer.Error()
}

func decimal(value float32) string { return string(appendDecimal(make([]byte, 0, 16), value)) }

func appendDecimal(to []byte, value float32) []byte {
	if whole := int16(value); float32(whole) == value {
		return strconv.AppendInt(to, int64(whole), 10)
	}
	return strconv.AppendFloat(to, float64(value), 'f', -1, 32)
}
