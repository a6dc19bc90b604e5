package feed

import (
	"eshop/processors/events"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// labellingOf prefers a UE's own values to the first that any UE has stated.
func (l *Live) labellingOf(shown events.Evidence, own *hints.Overrides) schemas.Labelling {
	labelling := schemas.PaperLabelling(shown.Source())
	labelling.Event.A5 = shown == events.A5Reports
	stated, isStated := l.evidence.Events[labelling.Event.Kind()]
	if isStated && labelling.Source == schemas.FromA3 {
		labelling = stated
	}
	l.evidence.First.ApplyTo(&labelling)
	own.Seen.ApplyTo(&labelling)
	return l.options.Choices.Apply(labelling)
}

// baseLabelling is that of a UE which has shown nothing yet.
func (l *Live) baseLabelling() schemas.Labelling {
	return l.labellingOf(events.LevelsOnly, &hints.Overrides{})
}

// SettingsBatch is the user's table, for the caller to send before any input.
func (l *Live) SettingsBatch() *schemas.Batch {
	return &schemas.Batch{Labelling: l.baseLabelling(), Records: l.options.Settings}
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
	if !l.isParsed {
		record = l.options.WithHashedUE(record)
	}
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
	l.checker.ObserveSettings(&record)
	if l.origin.Sequence == 0 || l.origin.Sequence > l.SettingsStored {
		l.output.addAlone(&record, l.baseLabelling())
	}
}

// preferTable lets the user's table win over a followed file's row of the same key and time, as it does in a whole file.
func (l *Live) preferTable(record *schemas.Record) {
	for _, own := range l.table[keyOf(record)] {
		if own.Time == record.Time {
			record.Override(own.Settings)
		}
	}
}

// byKey indexes a settings table.
func byKey(table []schemas.Record) map[settingsKey][]*schemas.Record {
	rows := map[settingsKey][]*schemas.Record{}
	for i := range table {
		key := keyOf(&table[i])
		rows[key] = append(rows[key], &table[i])
	}
	return rows
}

// releaseOverrides releases a settings record if the instant in hand states other values than those in force for its UE.
func (l *Live) releaseOverrides(u *liveUE, w *waiting) {
	shown := u.Evidence
	shown.Observe(&schemas.Record{Kind: w.event}, l.options.Choices.ChosenEvent())
	seen := len(u.Overrides.Seen)
	changed := u.Overrides.Follow(l.assembler.Stated, l.labellingOf(shown, &u.Overrides), l.tally)
	if changed != nil || len(u.Overrides.Seen) != seen {
		l.noteChange(w.ue, u)
	}
	if changed != nil {
		record := &schemas.Record{Kind: schemas.KindSettings, UE: w.ue, Time: w.time, Settings: changed}
		l.checker.ObserveSettings(record)
		l.release(u, record)
	}
}
