package episodes

import (
	"eshop/processors/events"
	"eshop/processors/settings"
	"eshop/schemas"
)

// resolver says what is in force for the batch in hand.
type resolver struct {
	table settings.Table
	// version counts the changes to rows that name no UE.
	version   int
	labelling schemas.Labelling
	// base is the criteria that the labelling gives by itself.
	base *schemas.Criteria
	// candidates is working space for the event machine.
	candidates events.Candidates
}

// resolved is the criteria that a UE last needed. They hold until it changes cell, or a row begins or arrives.
type resolved struct {
	criteria    *schemas.Criteria
	labelling   schemas.Labelling
	cell        string
	from, until schemas.Time
	version     int
}

func (r *resolver) use(labelling schemas.Labelling) {
	if r.base == nil || labelling != r.labelling {
		r.labelling, r.base = labelling, new(labelling.Criteria())
	}
}

// scope is a resolver for one UE.
type scope struct {
	*resolver
	ue   string
	last **resolved
}

func (s scope) criteria(cell string, at schemas.Time) *schemas.Criteria {
	if s.table.IsEmpty() {
		return s.base
	}
	last := *s.last
	if last == nil || last.version != s.version || last.cell != cell || at < last.from || at >= last.until || last.labelling != s.labelling {
		criteria, until := s.table.Resolve(s.ue, cell, at, s.labelling)
		last = &resolved{criteria, s.labelling, cell, at, until, s.version}
		*s.last = last
	}
	return last.criteria
}
