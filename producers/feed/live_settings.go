package feed

import (
	"eshop/processors/events"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// SettingsBatch is the user's table, for the caller to send before any input.
func (l *Live) SettingsBatch() *schemas.Batch {
	return &schemas.Batch{Labelling: l.labellingFor(events.LevelsOnly), Records: l.options.Settings}
}

// checkSettingsDates can only warn, as the table is sent before any input shows whether its times have dates.
func (l *Live) checkSettingsDates(first schemas.Time) {
	if l.areDatesChecked {
		return
	}
	l.areDatesChecked = true
	err := checkDated(l.options.Settings)
	if err != nil && timestamp.HasDate(first) {
		l.tally.AddWarnings(err.Error())
	}
}

// takeSettings releases a record at once, after the reports that are due. Each stage places it by its time, so it is never late.
func (l *Live) takeSettings(record schemas.Record, isRepeated bool) {
	record = l.options.WithHashedUE(record)
	if len(l.changes) > l.maxUEs {
		clear(l.changes) // That only makes each key's next settings go out again.
	}
	if isRepeated && !l.changes.isChange(&record) {
		return
	}
	if l.origin.Sequence == 0 && !isRepeated {
		l.preferTable(&record)
	}
	// A mapping's settings come with a row of the fragment in hand, whose earlier rows must go on waiting for it.
	if !isRepeated {
		l.passDue(false)
	}
	l.ready = l.takeReleased()
	l.ready = append(l.ready, &schemas.Batch{Labelling: l.labellingFor(events.LevelsOnly), Records: []schemas.Record{record}})
}

// preferTable lets the user's table win over a followed file's row of the same key and time, as it does in a whole file.
func (l *Live) preferTable(record *schemas.Record) {
	for i := range l.options.Settings {
		own := &l.options.Settings[i]
		if own.Time == record.Time && keyOf(own) == keyOf(record) {
			record.Override(own.Settings)
		}
	}
}

// releaseOverrides releases a settings record if the instant in hand states other values than those in force for its UE.
func (l *Live) releaseOverrides(u *liveUE, w *waiting) {
	shown := u.Evidence
	shown.Observe(&schemas.Record{Kind: w.event}, l.options.Choices.ChosenEvent())
	changed := u.Overrides.Follow(l.assembler.Stated, l.labellingFor(shown), l.evidence.Departs, l.tally)
	if changed != nil {
		l.released[u.Evidence] = append(l.released[u.Evidence], schemas.Record{Kind: schemas.KindSettings, UE: w.ue, Time: w.time, Settings: changed})
	}
}
