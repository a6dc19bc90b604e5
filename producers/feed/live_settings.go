package feed

import (
	"eshop/processors/events"
	"eshop/schemas"
)

// SettingsBatch is the user's table, for the caller to send before any input.
func (l *Live) SettingsBatch() *schemas.Batch {
	return &schemas.Batch{Labelling: l.labellingFor(events.LevelsOnly), Records: l.options.Settings}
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
	// A mapping's settings come with a row of the fragment in hand, whose earlier rows must go on waiting for it.
	if !isRepeated {
		l.passDue(false)
	}
	l.ready = l.takeReleased()
	l.ready = append(l.ready, &schemas.Batch{Labelling: l.labellingFor(events.LevelsOnly), Records: []schemas.Record{record}})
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
