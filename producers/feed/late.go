package feed

import (
	"slices"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/reject"
	"eshop/schemas"
)

// filterLate takes records that are no newer than their UE's last, and returns those that can still follow it.
// The rest are repeats or dead letters: the bus would drop them without a trace.
func (l *Live) filterLate(u *liveUE, w *waiting, records []schemas.Record) []schemas.Record {
	var passed, late []schemas.Record
	if w.time == u.Last {
		passed = assemble.ForLetter(u.passed, w.ue, w.time)
	}
	// What is read again after a crash was stored the first time, or had its letter then.
	isReadAgain := u.wasStored || w.origin.Sequence > 0 && w.origin.Sequence <= l.restored
	records = slices.DeleteFunc(records, func(record schemas.Record) bool {
		isRepeat := slices.ContainsFunc(passed, func(earlier schemas.Record) bool { return assemble.Repeats(&record, &earlier) })
		switch {
		case !isRepeat && w.time == u.Last && !u.Closed && (record.Kind != schemas.KindReport || !u.Reported):
			return false
		case isRepeat || isReadAgain:
			l.tally.Repeats += len(assemble.ValuesOf(&record))
		default:
			late = append(late, record)
		}
		return true
	})
	switch {
	case late == nil:
	case w.time < u.Last:
		l.setAside(w, late, reject.Errorf("late", "it is %s older than its UE's last; --max-disorder sets how long reports wait for such", u.Last.Sub(w.time)))
	default:
		l.setAside(w, late, reject.Errorf("late", "its UE's report of that time has been passed on; --max-disorder sets how long a report waits for more of itself"))
	}
	return records
}

// WasTooOld is told of a released report that the bus has refused, as it has later ones of that UE from another producer or an earlier run.
func (l *Live) WasTooOld(record *schemas.Record) {
	l.setAside(&waiting{rows: 1, origin: schemas.Origin{Subject: l.origin.Subject}}, []schemas.Record{*record}, reject.Errorf("late", "the namespace has later reports of its UE"))
}

// WasStored is told of a released record that the bus held already. Its UE's messages are then being read
// again, and however they fall into batches this time, none of them is late until a newer one comes.
func (l *Live) WasStored(record *schemas.Record) {
	if u := l.ues[record.UE]; u != nil && u.Last == record.Time {
		u.wasStored = true
	}
}
