package predictor

import (
	"time"

	"eshop/schemas"
)

const (
	// shortestLife is that of a handover trigger, and less than that of any preparation, so a younger trigger need not be looked at.
	shortestLife = 250 * time.Millisecond
	// A feed keeps real time if its reports are stored within clockSlack of their own times. One with a clock of its own does so once
	// the difference has stayed within paceSlack for paceEvidence.
	clockSlack, paceSlack, paceEvidence = 2 * time.Second, 500 * time.Millisecond, 2 * time.Second
)

// expiry tells which of a partition's late triggers are certainly of no use to a gNB. It goes by how long ago the server stored the
// report, as a feed's clock need not be the wall clock. That means something only for a feed that keeps real time: the triggers of
// a file that is ingested at full speed never expire.
type expiry struct {
	// offset is a report's time of storing less its own, and has been about the same since that time of storing.
	offset time.Duration
	since  schemas.Time
	// unsent holds the preparations whose last prepare has expired.
	unsent map[preparation]bool
}

type preparation struct{ ue, target string }

// hasExpired takes the triggers in order. A renewal is a prepare like any other, so the first one in time makes up for all before it.
// A cancel has no life of its own, and is needed unless the gNB is known to hold nothing.
func (e *expiry) hasExpired(trigger *schemas.Trigger, stored, now schemas.Time) bool {
	isRealTime, key := e.keepsRealTime(trigger.Time, stored), preparation{trigger.UE, trigger.Target}
	isOver := isRealTime && now.Sub(stored) >= trigger.Expires.Sub(trigger.Time)
	if trigger.Action == schemas.HandOver {
		return isOver
	}
	wasUnsent := e.unsent[key]
	delete(e.unsent, key)
	if trigger.Action == schemas.Cancel {
		return wasUnsent
	}
	if !isOver {
		return false
	}
	if e.unsent == nil {
		e.unsent = map[preparation]bool{}
	}
	e.unsent[key] = true
	return true
}

func (e *expiry) keepsRealTime(own, stored schemas.Time) bool {
	offset := stored.Sub(own)
	if e.since == 0 || (offset-e.offset).Abs() > paceSlack {
		e.offset, e.since = offset, stored
	}
	return offset > -shortestLife && offset < clockSlack || stored.Sub(e.since) >= paceEvidence
}
