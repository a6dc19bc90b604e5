// Package feed reads measurements as others write them: tables and JSON, through a mapping, from files
// or as they arrive. What it cannot use becomes a dead letter. It also writes the long table. Of eshop
// it imports schemas, stage, events, and the small helpers in internal.
//
// A table gives rows, a layout gives their columns a meaning, a rowReader turns them into fragments,
// and an assembler makes records of those: for a Feed once they are sorted, for Live as they fall due.
package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"eshop/internal/extsort"
	"eshop/schemas"
)

// MaxUEs is how many a feed of files can hold, and how many a live one can have at once.
const MaxUEs = 1_000_000

// hopelessRows is how many rows of a file are read, if every one is rejected.
const hopelessRows = 10_000

// Options say how to read a feed. Those that a mapping has too win over it.
type Options struct {
	Mapping    *Mapping // nil for the long table, or eshop's JSON records
	TimeFormat TimeFormat
	TimeZone   string
	Unit       Unit
	Hold       time.Duration
	Choices    Choices
	Key        *Key
	// Settings are a table's, from LoadSettings. A Feed gives them before its first report. For a Live, its caller sends them.
	Settings []schemas.Record
	// Resend reads dead letters, for the input that they hold.
	Resend bool
	// ByTime merges all UEs by time. Otherwise each comes whole in turn, so that a stage holds one at a time.
	ByTime bool
}

func (o *Options) mappingOr(own func() *Mapping) *Mapping {
	if o.Mapping == nil {
		return own()
	}
	return o.Mapping
}

// Validate checks the options, before any input is read.
func (o *Options) Validate() error {
	if o.Hold < 0 || o.Hold > time.Minute {
		return fmt.Errorf("the hold must be from 0 to 1m, not %s", o.Hold)
	}
	if _, err := newClock(o.TimeFormat, o.TimeZone); err != nil {
		return err
	}
	// Thresholds may yet come from the feed.
	plain := Choices{TimeToTrigger: o.Choices.TimeToTrigger, OffsetDB: o.Choices.OffsetDB, HysteresisDB: o.Choices.HysteresisDB, MaxGap: o.Choices.MaxGap}
	return plain.Apply(schemas.PaperLabelling(schemas.FromA3)).Validate()
}

// idOf is the id under which a fragment's UE goes on.
func (o *Options) idOf(p *fragment) string {
	if p.isHashed {
		return p.ue
	}
	return o.Key.Hash(p.ue)
}

// withHashedUE gives a settings record the id under which its UE goes on.
func (o *Options) withHashedUE(record schemas.Record) schemas.Record {
	if record.UE != "" {
		record.UE = o.Key.Hash(record.UE)
	}
	return record
}

// finish makes a letter ready to be kept.
func (o *Options) finish(letter schemas.Reject, stage string) schemas.Reject {
	letter.Version, letter.Stage = schemas.Version, stage
	return o.Key.seal(letter)
}

// Feed is some files, read once and sorted on disk. It is a stage.Source that can be produced again, and must be closed.
type Feed struct {
	// Tally is complete after the first Produce.
	Tally Tally
	// Skipped are the text files in folders that do not fit the mapping.
	Skipped []string

	options      Options
	sources      []source
	ues          []ue
	numbers      map[string]int // of ues, by their id in the files
	labellings   []schemas.Labelling
	dataSets     map[string]*profile // by their path
	dateless     []daySpan
	sharesUEs    bool // some UE is in two files
	fragments    extsort.Sorter
	settings     extsort.Sorter // those of the files, by time
	lastSettings schemas.Record
	letters      extsort.Sorter
	header       []byte // of the fragment in hand
	produced     bool
}

type ue struct {
	id        string
	last      schemas.Time
	labelling int // an index into Feed.labellings
	first     position
	profile   profile
	dataSets  []*profile // those that it has rows in
	varying   statedSet  // the settings of which it states several values
	// While the files are read: the file and the time of its last fragment.
	file     int
	previous schemas.Time
	progress
}

// Open reads the files, folders and globs. With an error, the Feed still has its Tally.
func Open(ctx context.Context, patterns []string, options Options) (f *Feed, err error) {
	f = &Feed{options: options}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	if err := options.Validate(); err != nil {
		return f, err
	}
	f.sources, err = expand(patterns)
	if err != nil && options.Key != nil {
		return f, fmt.Errorf("a folder of the feed: %w", withoutPath(err))
	} else if err != nil {
		return f, err
	}
	f.Tally.hideIDs(options.Key, f.sources)
	all, err := f.readAll(ctx)
	if err == nil && f.placeOnDays() {
		if slices.ContainsFunc(f.sources, func(s source) bool { return !s.isRegular() }) {
			return f, errors.New("its times of day go back over midnight, so it must be read twice; save standard input, or any other pipe, to a file")
		}
		f.Close()
		f = &Feed{options: options, sources: f.sources, Tally: Tally{aliases: f.Tally.aliases}}
		all, err = f.readAll(ctx)
	}
	if err != nil {
		return f, err
	}
	err = all.check(&options)
	if err != nil && len(f.sources) == 1 {
		return f, fmt.Errorf("%s: %w", f.Tally.nameOf(f.sources[0].path), err)
	} else if err != nil {
		return f, fmt.Errorf("the feed: %w", err)
	}
	return f, f.chooseLabellings()
}

func (f *Feed) readAll(ctx context.Context) (all evidence, err error) {
	f.numbers, f.dataSets = map[string]int{}, map[string]*profile{}
	for _, s := range f.sources {
		var found evidence
		err := withTable(ctx, s, &f.options, func(t table, mapping *Mapping) error { return f.read(ctx, s, t, mapping, &found) })
		mismatch, isMismatch := errors.AsType[*Mismatch](err)
		if s.doubtful && !found.hasLevels && (isMismatch || errors.Is(err, errNoTable) || errors.Is(err, errNotNested) || errors.Is(err, errEmpty)) && len(f.Skipped)+1 < len(f.sources) {
			f.Skipped = append(f.Skipped, f.Tally.nameOf(s.path))
			continue
		} else if isMismatch && s.isRegular() { // a pipe cannot be read again
			mismatch.Preset = fittingPreset(ctx, s)
		}
		if err != nil {
			return all, fmt.Errorf("%s: %w", f.Tally.nameOf(s.path), s.withoutOwnPath(err))
		}
		all.add(&found)
	}
	f.numbers = nil
	return all, nil
}

func (f *Feed) read(ctx context.Context, s source, t table, mapping *Mapping, found *evidence) error {
	layout, err := bind(mapping, t, s, &f.options)
	if err != nil {
		return err
	}
	f.sources[s.number].hold = cmp.Or(f.options.Hold, layout.mapping.Hold)
	dataSet := f.dataSets[s.dataSet]
	if dataSet == nil {
		dataSet = new(profile)
		f.dataSets[s.dataSet] = dataSet
	}
	span := daySpan{file: s.number, first: schemas.MaxTime}
	take := func(p *fragment) error {
		span.first, span.last = min(span.first, p.time), max(span.last, p.time)
		return f.take(p, position{s.number, p.line}, dataSet)
	}
	reader := rowReader{layout: layout, table: t, source: s, tally: &f.Tally, evidence: found, reject: f.keep, take: take, takeSettings: f.takeSettings}
	before := f.Tally
	for more := true; more && (f.Tally.Rejected-before.Rejected < hopelessRows || found.hasLevels); {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		more, err = reader.next()
		if err != nil {
			return err
		}
	}
	if err := reader.flush(); err != nil {
		return err
	}
	if err := cmp.Or(layout.mismatch(t), f.Tally.checkSince(before)); err != nil {
		return err
	}
	f.Tally.doubt(layout.doubts(t)...)
	if layout.clock.isDateless && span.first <= span.last {
		span.goesBack = layout.clock.wentBack
		f.dateless = append(f.dateless, span)
	}
	return nil
}

// take notes what a fragment shows of its UE, and hands it to the sorter.
func (f *Feed) take(p *fragment, at position, dataSet *profile) error {
	index, err := f.admit(p, at)
	if err != nil {
		return err
	}
	u := &f.ues[index]
	u.profile.add(&p.profile)
	dataSet.add(&p.profile)

	isSameFile := u.file == at.file
	if isSameFile && p.time < u.previous {
		f.Tally.Reordered += p.rows
	}
	if !isSameFile && !slices.Contains(u.dataSets, dataSet) {
		u.dataSets = append(u.dataSets, dataSet)
	}
	f.sharesUEs = f.sharesUEs || u.first.file != at.file
	f.header = header{at, p.rows, isSameFile && p.time == u.previous}.append(f.header[:0])
	u.file, u.previous = at.file, p.time
	return f.fragments.Add(f.key(index, p.time), f.header, p.statements)
}

func (f *Feed) key(ue int, time schemas.Time) extsort.Key {
	if f.options.ByTime {
		return extsort.Key{int64(time), int64(ue)}
	}
	return extsort.Key{int64(ue), int64(time)}
}

func (f *Feed) unkey(key extsort.Key) (ue int, time schemas.Time) {
	if f.options.ByTime {
		return int(key[1]), schemas.Time(key[0])
	}
	return int(key[0]), schemas.Time(key[1])
}

func (f *Feed) admit(p *fragment, at position) (int, error) {
	name := p.ue
	if f.options.Resend { // some letters have a UE's id, and others its hash
		name = f.options.idOf(p)
	}
	index, known := f.numbers[name]
	if !known {
		index = len(f.ues)
		if index == MaxUEs {
			return 0, fmt.Errorf("line %d: more than the limit of %d UEs", p.line, MaxUEs)
		}
		f.numbers[name], f.ues = index, append(f.ues, ue{id: f.options.idOf(p), first: at, file: -1})
	}
	f.ues[index].last = max(f.ues[index].last, p.time)
	return index, nil
}

// placeOf is what a message may call a position.
func (f *Feed) placeOf(at position) string {
	return schemas.Origin{File: f.Tally.nameOf(f.sources[at.file].path), Line: at.line}.String()
}

func (f *Feed) keep(letter schemas.Reject) error {
	text, err := json.Marshal(f.options.finish(letter, "ingest"))
	if err != nil {
		return err
	}
	return f.letters.Add(extsort.Key{}, text)
}

// Letters calls each with every dead letter, as JSON, until that fails.
func (f *Feed) Letters(each func(letter []byte) error) error {
	return f.letters.Each(context.Background(), func(_ extsort.Key, letter []byte) error { return each(letter) })
}

// Labellings lists the different ways in which the UEs are labelled.
func (f *Feed) Labellings() []schemas.Labelling { return slices.Clone(f.labellings) }

// Close removes the temporary files.
func (f *Feed) Close() {
	f.fragments.Close()
	f.settings.Close()
	f.letters.Close()
}

// fittingPreset names one that finds levels at the start of the file, if any does.
func fittingPreset(ctx context.Context, s source) string {
	for _, name := range Presets() {
		mapping, _ := LoadMapping(name) // a test loads every preset
		options, found := &Options{Mapping: mapping}, new(evidence)
		_ = withTable(ctx, s, options, func(t table, mapping *Mapping) error { // a failure means that it does not fit
			layout, err := bind(mapping, t, s, options)
			if err == nil {
				reader := rowReader{
					layout: layout, table: t, tally: new(Tally), evidence: found,
					take:         func(*fragment) error { return nil },
					takeSettings: func(schemas.Record, bool) error { return nil },
					reject:       func(schemas.Reject) error { return nil },
				}
				_, err = reader.next()
			}
			return err
		})
		if found.hasLevels {
			return name
		}
	}
	return ""
}
