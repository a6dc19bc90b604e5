package longtable

import (
	"bufio"
	"bytes"
	"encoding/json"
	"strconv"

	"eshop/internal/storage"
)

type jsonWriter struct {
	*bufio.Writer
	extras []extraColumn
}

func (w jsonWriter) Write(rows []longRow) error {
	var head, tail []byte
	for i := range rows {
		// Most rows differ from the one before in their beam and level alone, so the rest is marshalled once.
		bare := rows[i].bare()
		if i == 0 || bare != rows[i-1].bare() {
			var err error
			head, tail, err = splitAtLevel(bare)
			if err != nil {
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
		line = w.appendExtras(line, rows[i].extras)
		if _, err := w.Writer.Write(append(append(line, tail...), '\n')); err != nil {
			return err
		}
	}
	return nil
}

func (w jsonWriter) appendExtras(line []byte, values *extraValues) []byte {
	for _, extra := range w.extras {
		value := values.find(extra)
		if value == nil {
			continue
		}
		line = append(line, `,"`+extra.name()+`":`...)
		if extra.isText() && extra != numbersExtra && extra != allowedExtra && extra != untilCloseExtra { // Those are JSON already.
			quoted, _ := json.Marshal(value.text) // Text always can be.
			line = append(line, quoted...)
		} else {
			line = append(line, value.String()...)
		}
	}
	return line
}

func (w jsonWriter) copyFrom(path string) error {
	file, err := storage.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = w.ReadFrom(file)
	return err
}

func (r longRow) bare() longRow {
	r.Beam, r.RSRP, r.extras = nil, nil, nil
	return r
}

// splitAtLevel returns a bare row's JSON before and after the place of its beam and level.
func splitAtLevel(row longRow) (head, tail []byte, err error) {
	row.Beam = new(int32(0))
	text, err := json.Marshal(&row)
	// This text cannot match within an id, where the quotes would be escaped.
	head, tail, _ = bytes.Cut(text, []byte(`,"beam":0`))
	return head, tail, err
}

func (w jsonWriter) Close() error { return w.Flush() }
