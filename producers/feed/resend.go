package feed

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"

	"eshop/schemas"
)

// unwrapLetters gives the input of dead letters as if from its origin, or else the records that they hold.
// Those that hold neither are passed over.
func unwrapLetters(next documents, key *Key) documents {
	return func() (document, error) {
		for {
			wrapped, err := next()
			if err != nil {
				return wrapped, err
			}
			var letter schemas.Reject
			if err := json.Unmarshal([]byte(wrapped.text), &letter); err != nil || letter.Reason == "" {
				return wrapped, fmt.Errorf("line %d is not a dead letter", wrapped.origin.Line)
			}
			isSealed := letter.Sealed != nil
			if letter, err = key.unseal(letter); err != nil {
				return wrapped, fmt.Errorf("line %d: %w", wrapped.origin.Line, err)
			}
			if text := string(letter.Record) + letter.Text; text != "" {
				from := source{path: letter.File, name: letter.Name}
				from.partitions, from.dataSet = partitionsOf(from.path)
				return document{text: text, origin: letter.Origin, source: from}, nil
			} else if letter.Report != nil && letter.Report.Settings == nil && letter.Report.Validate() == nil {
				return document{origin: wrapped.origin, record: letter.Report, isHashed: isSealed}, nil
			}
		}
	}
}

// inputOfLetters joins the input of the letters at a file's start.
func inputOfLetters(head []byte, options *Options) (input []byte) {
	for next := newDocuments(bufio.NewReader(bytes.NewReader(head)), head, source{}, options); ; {
		d, err := next()
		if err != nil { // a fault is met again when the file is read
			return input
		}
		input = append(input, d.text...)
	}
}

// readResent takes a letter's record. It has been through a mapping and a unit already, so it passes by both.
func (r *rowReader) readResent(d *document) error {
	record := d.record
	p := fragment{ue: record.UE, isHashed: d.isHashed, time: record.Time, line: d.origin.Line, rows: 1}
	r.tally.Rows++
	if record.Kind == schemas.KindReport {
		p.report(record.Serving, record.ServingCarrier)
		for _, m := range valuesOf(record) {
			p.measure(m.subject, m.value)
			r.evidence.hasLevels = true
		}
		r.evidence.hasServing = r.evidence.hasServing || record.Serving != ""
	} else {
		p.event(record.Kind, cellKey{record.Serving, record.ServingCarrier}, record.Target)
		r.evidence.observe(record.Kind, nil)
	}
	return r.take(&p)
}
