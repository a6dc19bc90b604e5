package decode

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/sanity"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// Options say how to read a feed. Where the mapping has the same setting, the option wins.
type Options struct {
	// Mapping is nil for the long table and for eshop's JSON records.
	Mapping    *mapping.Mapping
	TimeFormat timestamp.Format
	TimeZone   string
	Unit       mapping.Unit
	Hold       time.Duration
	SameTime   time.Duration
	// Missing and Accept add to the mapping's.
	Missing []string
	Accept  []sanity.Kind
	Choices hints.Choices
	Key     *reject.Key
	// Settings are a table's, from LoadSettings. A Feed gives them before its first report. For a Live, its caller sends them.
	Settings []schemas.Record
	// Resend reads dead letters, for the input that they hold.
	Resend bool
	// ByTime merges all UEs by time. Otherwise each comes whole in turn, so that a stage holds one at a time.
	ByTime bool

	// isGrowing is set for a text whose end may not be its last.
	isGrowing bool
}

func (o *Options) mappingOr(own func() *mapping.Mapping) *mapping.Mapping {
	if o.Mapping == nil {
		return o.amend(own())
	}
	return o.amend(o.Mapping)
}

// amend returns a copy of the mapping and its alternatives, with the options that change how rows are read.
func (o *Options) amend(m *mapping.Mapping) *mapping.Mapping {
	if m == nil {
		return nil
	}
	amended := *m
	amended.SameTime = cmp.Or(o.SameTime, m.SameTime)
	amended.Missing = slices.Concat(m.Missing, o.Missing)
	amended.Otherwise = o.amend(m.Otherwise)
	return &amended
}

// JoinedSpan is how far apart in time the rows of one report may be, by the option or else the mapping.
func (o *Options) JoinedSpan() time.Duration { return o.mappingOr(mapping.LongTable).SameTime }

// Accepts reports whether the feed is to be used in spite of such a problem.
func (o *Options) Accepts(kind sanity.Kind) bool {
	return slices.Contains(o.Accept, kind) || o.Mapping != nil && slices.Contains(o.Mapping.Accept, kind)
}

// Validate checks the options, before any input is read.
func (o *Options) Validate() error {
	if o.Hold < 0 || o.Hold > time.Minute {
		return fmt.Errorf("the hold must be from 0 to 1m, not %s", o.Hold)
	}
	if o.SameTime < 0 || o.SameTime > time.Second {
		return fmt.Errorf("the same time must be from 0 to 1s, not %s", o.SameTime)
	}
	if err := sanity.ValidateKinds(o.Accept); err != nil {
		return err
	}
	if _, err := timestamp.NewParser(o.TimeFormat, o.TimeZone); err != nil {
		return err
	}
	// Thresholds may yet come from the feed.
	plain := hints.Choices{TimeToTrigger: o.Choices.TimeToTrigger, OffsetDB: o.Choices.OffsetDB, HysteresisDB: o.Choices.HysteresisDB, MaxGap: o.Choices.MaxGap}
	return plain.Apply(schemas.PaperLabelling(schemas.FromA3)).Validate()
}

// IDOf is the id under which a fragment's UE goes on.
func (o *Options) IDOf(p *assemble.Fragment) string {
	if p.IsHashed {
		return p.UE
	}
	return o.Key.Hash(p.UE)
}

// WithHashedUE gives a settings record the id under which its UE goes on.
func (o *Options) WithHashedUE(record schemas.Record) schemas.Record {
	if record.UE != "" {
		record.UE = o.Key.Hash(record.UE)
	}
	return record
}

// FinishLetter makes a letter ready to be kept.
func (o *Options) FinishLetter(letter schemas.Reject, stage string) schemas.Reject {
	letter.Version, letter.Stage = schemas.Version, stage
	return o.Key.Seal(letter)
}
