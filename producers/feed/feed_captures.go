package feed

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"path/filepath"
	"strings"

	"eshop/internal/extsort"
	"eshop/internal/packed"
	"eshop/internal/storage"
	"eshop/producers/feed/decode"
	"eshop/producers/feed/input"
	"eshop/producers/feed/rrc"
	"eshop/producers/feed/tshark"
	"eshop/schemas"
)

// captures holds what a Feed's captures have given, until all of its files are read. Only then is it known which UEs have a log too.
type captures struct {
	decoders tshark.Pool
	// entries keeps the order in which they came.
	entries extsort.Sorter
	// legs has those of the phones' captures, by their UE's id.
	legs map[string]*capturedLeg
	// last is the reading of the last file with a frame. The next part of a rotated capture goes on with it.
	last *captureReading
	// readUnder has the path from which each name was first read.
	readUnder map[string]string
}

// capturedLeg is what a capture shows of a UE, for a log to be matched with it.
type capturedLeg struct {
	cells map[string]bool
	// base is its file's.
	base        string
	first, last schemas.Time
}

// Captures says what the feed's RRC captures hold. It is nil if there are none.
func (f *Feed) Captures() *rrc.Summary {
	if f.summary.Files == 0 {
		return nil
	}
	return &f.summary
}

func (f *Feed) hasOnlyCaptures() bool { return f.summary.Files+len(f.Skipped) == len(f.sources) }

func (f *Feed) readCapture(ctx context.Context, s input.File, content io.Reader) error {
	f.summary.Files++
	f.sources[s.Number].Hold = f.options.Hold
	reading := &captureReading{Reader: rrc.NewReader(s.Name, &f.summary), source: s, tally: &f.Tally, reject: f.keep}
	reading.emit = func(entry rrc.Entry) error { return f.captures.add(reading.source, entry) }
	before := f.Tally
	err := f.captures.decoders.Decode(ctx, content, f.capturesAfter(s), func(layers *tshark.Node) error {
		if f.captures.last != reading {
			if err := f.beginCapture(reading, layers); err != nil {
				return err
			}
		}
		return reading.addFrame(layers)
	})
	if err := reading.end(err); err != nil {
		return err
	}
	return f.Tally.CheckSince(before)
}

// capturesAfter counts those that are named as captures among the next few files.
func (f *Feed) capturesAfter(s input.File) (count int) {
	const lookAhead = 16
	following := f.sources[s.Number+1:]
	for _, next := range following[:min(len(following), lookAhead)] {
		if next.Series() != "" {
			count++
		}
	}
	return count
}

// beginCapture settles, at a file's first frame, whether it goes on from the part before.
func (f *Feed) beginCapture(next *captureReading, first *tshark.Node) error {
	c, s := &f.captures, &next.source
	last, path := c.last, filepath.ToSlash(storage.Clean(s.Path))
	c.last = next
	if last != nil && s.Series() != "" && s.Series() == last.source.Series() && last.GoesOnWith(first) {
		next.Reader, s.Name = last.Reader, last.source.Name
		return nil
	}
	c.readUnder[s.Name] = cmp.Or(c.readUnder[s.Name], path)
	if c.readUnder[s.Name] != path {
		s.Name = path
		next.Reader = rrc.NewReader(s.Name, &f.summary)
		f.Tally.AddWarnings(f.Tally.NameOf(s.Path) + " begins before the part ahead of it ends, so it is read as a capture of its own; to put the parts in order, join them with mergecap")
	}
	if last == nil {
		return nil
	}
	return last.flush()
}

func (c *captures) add(s input.File, entry rrc.Entry) error {
	if strings.TrimSuffix(entry.UE, rrc.LTESuffix) == s.Name {
		c.note(s, &entry.Record)
	}
	batch := schemas.Batch{Labelling: schemas.PaperLabelling(schemas.FromA3), Records: []schemas.Record{entry.Record}}
	place := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(s.Number)), uint64(entry.Frame))
	data, err := schemas.AppendBatch(place, &batch)
	if err != nil {
		return err
	}
	return c.entries.Add(extsort.Key{}, data)
}

func (c *captures) note(s input.File, record *schemas.Record) {
	leg := c.legs[record.UE]
	if leg == nil {
		leg = &capturedLeg{cells: map[string]bool{}, base: s.Base(), first: record.Time}
		c.legs[record.UE] = leg
	}
	leg.first, leg.last = min(leg.first, record.Time), max(leg.last, record.Time)
	leg.cells[record.Serving], leg.cells[record.Target] = true, true
}

// takeCaptures adds the captures' records to those of the other files.
func (f *Feed) takeCaptures(ctx context.Context, found *decode.Evidence) error {
	if f.summary.Files == 0 {
		return nil
	}
	defer f.captures.entries.Close()
	if f.captures.last != nil {
		if err := f.captures.last.flush(); err != nil {
			return err
		}
		f.captures.last = nil
	}
	joins, err := f.planJoins()
	if err != nil {
		return err
	}
	f.Tally.AddWarnings(f.summary.Warnings()...)
	names := rrc.NewNames()
	return f.captures.entries.Each(ctx, func(_ extsort.Key, data []byte) error {
		place := packed.Reader{Data: data}
		file, frame := int(place.Number()), int(place.Number())
		batch, err := schemas.UnmarshalBatch(place.Data)
		if err != nil {
			return err
		}
		records := batch.Records
		j := joins[records[0].UE]
		if j != nil && j.spelling != nil {
			records = j.adapt(records[0])
		} else {
			names.Apply(&records[0])
		}
		sink := &fileSink{feed: f, dataSet: f.dataSets[f.sources[file].DataSet], span: daySpan{file: file}}
		for _, record := range records {
			if j != nil {
				record.UE = j.ue
			}
			if err := passEntry(&rrc.Entry{Record: record, Frame: frame}, decode.Target{Evidence: found, Sink: sink}); err != nil {
				return err
			}
		}
		return nil
	})
}
