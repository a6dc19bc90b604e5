package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/decode"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/input"
	"eshop/schemas"
)

func (f *Feed) readAll(ctx context.Context) (all decode.Evidence, err error) {
	f.numbers, f.dataSets = map[string]int{}, map[string]*hints.Profile{}
	f.captures.legs, f.captures.readUnder = map[string]*capturedLeg{}, map[string]string{}
	defer f.captures.decoders.Close()
	if mayJoin(f.sources) {
		f.logged = map[string]*loggedUE{}
	}
	for _, s := range f.sources {
		var found decode.Evidence
		err := f.read(ctx, s, &found)
		mismatch, isMismatch := errors.AsType[*Mismatch](err)
		if s.IsOptional && !found.HasLevels && decode.IsNoFeed(err) && len(f.Skipped)+1 < len(f.sources) {
			f.Skipped = append(f.Skipped, f.Tally.NameOf(s.Path))
			continue
		} else if isMismatch && s.IsRegular() {
			// To find a preset the file is read again, which a pipe does not allow.
			mismatch.Preset = fittingPreset(ctx, s)
		}
		if err != nil {
			return all, fmt.Errorf("%s: %w", f.Tally.NameOf(s.Path), s.WithoutOwnPath(err))
		}
		all.Add(&found)
	}
	err = f.takeCaptures(ctx, &all)
	f.numbers, f.logged = nil, nil
	return all, err
}

func (f *Feed) read(ctx context.Context, s input.File, found *decode.Evidence) error {
	if f.dataSets[s.DataSet] == nil {
		f.dataSets[s.DataSet] = new(hints.Profile)
	}
	sink := &fileSink{feed: f, dataSet: f.dataSets[s.DataSet], span: daySpan{file: s.Number, first: schemas.MaxTime}}
	to := decode.Target{Options: &f.options, Tally: &f.Tally, Evidence: found, Sink: sink}
	s.OnCapture = func(content io.Reader) error { return f.readCapture(ctx, s, content) }
	return decode.WithFile(ctx, s, to, func(reader *decode.Decoder) error {
		f.sources[s.Number].Hold = cmp.Or(f.options.Hold, reader.Hold())
		if err := f.readToEnd(ctx, reader, found); err != nil {
			return err
		}
		if reader.Times().IsDateless && sink.span.first <= sink.span.last {
			sink.span.goesBack = reader.Times().WentBack
			f.dateless = append(f.dateless, sink.span)
		}
		return nil
	})
}

func (f *Feed) readToEnd(ctx context.Context, reader *decode.Decoder, found *decode.Evidence) (err error) {
	before := f.Tally
	for more := true; more && (f.Tally.Rejected-before.Rejected < hopelessRows || found.HasLevels); {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		more, err = reader.Next()
		if err != nil {
			return err
		}
	}
	if err := reader.Flush(); err != nil {
		return err
	}
	if err := cmp.Or(reader.Mismatch(), f.Tally.CheckSince(before)); err != nil {
		return err
	}
	f.Tally.AddWarnings(reader.Warnings()...)
	return nil
}

// fileSink takes what one of a Feed's files holds.
type fileSink struct {
	feed    *Feed
	dataSet *hints.Profile
	span    daySpan
}

func (s *fileSink) Fragment(p *assemble.Fragment) error {
	s.span.first, s.span.last = min(s.span.first, p.Time), max(s.span.last, p.Time)
	return s.feed.take(p, input.Position{File: s.span.file, Line: p.Line}, s.dataSet)
}

func (s *fileSink) Settings(record schemas.Record, isRepeated bool) error {
	return s.feed.takeSettings(record, isRepeated)
}

func (s *fileSink) Reject(letter schemas.Reject) error { return s.feed.keep(letter) }
