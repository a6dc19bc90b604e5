package feed

import (
	"slices"

	"eshop/schemas"
)

// filterLate judges records that are no newer than their UE's last, and returns those that can still follow it.
// The rest are repeats or dead letters: the bus would drop them without a trace.
func (l *Live) filterLate(u *liveUE, w *waiting, records []schemas.Record) []schemas.Record {
	var passed, late []schemas.Record
	if w.time == u.Last {
		passed = assemble(u.passed, w.ue, w.time)
	}
	// What is read again after a crash was stored the first time, or had its letter then.
	isReadAgain := u.wasStored || w.origin.Sequence > 0 && w.origin.Sequence <= l.restored
	records = slices.DeleteFunc(records, func(record schemas.Record) bool {
		isRepeat := slices.ContainsFunc(passed, func(earlier schemas.Record) bool { return repeats(&record, &earlier) })
		switch {
		case !isRepeat && w.time == u.Last && !u.Closed && (record.Kind != schemas.KindReport || !u.Reported):
			return false
		case isRepeat || isReadAgain:
			l.tally.Repeats += len(valuesOf(&record))
		default:
			late = append(late, record)
		}
		return true
	})
	switch {
	case late == nil:
	case w.time < u.Last:
		l.setAside(w, late, faultf("late", "it is %s older than its UE's last; --max-disorder sets how long reports wait for such", u.Last.Sub(w.time)))
	default:
		l.setAside(w, late, faultf("late", "its UE's report of that time has been passed on; --max-disorder sets how long a report waits for more of itself"))
	}
	return records
}

// repeats reports whether a record says nothing that an earlier one of its time has not.
func repeats(record, earlier *schemas.Record) bool {
	known := map[measured]bool{}
	for _, value := range valuesOf(earlier) {
		known[value] = true
	}
	for _, value := range valuesOf(record) {
		if !known[value] {
			return false
		}
	}
	isSameServing := (record.Serving == "" || record.Serving == earlier.Serving) && (record.ServingCarrier == "" || record.ServingCarrier == earlier.ServingCarrier)
	return record.Kind == earlier.Kind && record.Target == earlier.Target && isSameServing
}

// WasTooOld is told of a released report that the bus has refused, as it has later ones of that UE from another producer or an earlier run.
func (l *Live) WasTooOld(record *schemas.Record) {
	l.setAside(&waiting{rows: 1, origin: schemas.Origin{Subject: l.origin.Subject}}, []schemas.Record{*record}, faultf("late", "the namespace has later reports of its UE"))
}

// WasStored is told of a released record that the bus held already. Its UE's messages are then being read
// again, and however they fall into batches this time, none of them is late until a newer one comes.
func (l *Live) WasStored(record *schemas.Record) {
	if u := l.ues[record.UE]; u != nil && u.Last == record.Time {
		u.wasStored = true
	}
}
