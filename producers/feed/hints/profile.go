package hints

import (
	"eshop/schemas"
)

// Profile is what some rows show of how to label them: those of a fragment, of a UE, or of a data set.
type Profile struct {
	// hasA3 and hasA5 are set by a row of that event, or by a row which says that the event is configured.
	hasA3, hasA5 bool
	// Serving is the last serving cell that the rows name.
	Serving     string
	changesCell bool
	Stated      StatedSet
}

// Serve notes a serving cell, which may be empty.
func (p *Profile) Serve(cell string) {
	if cell != "" {
		p.changesCell = p.changesCell || p.Serving != "" && p.Serving != cell
		p.Serving = cell
	}
}

// Observe notes an event.
func (p *Profile) Observe(kind schemas.Kind, target string) {
	switch kind {
	case schemas.KindA3:
		p.hasA3 = true
	case schemas.KindA5:
		p.hasA5 = true
	case schemas.KindHandover:
		p.Serving, p.changesCell = target, true
	default:
	}
}

// Add takes in the rows that come after.
func (p *Profile) Add(other *Profile) {
	p.hasA3 = p.hasA3 || other.hasA3
	p.hasA5 = p.hasA5 || other.hasA5
	p.changesCell = p.changesCell || other.changesCell
	p.Serve(other.Serving)
	p.Stated = p.Stated.With(other.Stated...)
}

// Event is that of the event rows, or empty if there are none.
func (p *Profile) Event() schemas.Kind {
	switch {
	case p.hasA3:
		return schemas.KindA3
	case p.hasA5:
		return schemas.KindA5
	}
	return ""
}

// Source is the best that the rows allow for the event.
func (p *Profile) Source(event schemas.Kind) schemas.LabelSource {
	switch {
	case event == schemas.KindA3 && p.hasA3, event == schemas.KindA5 && p.hasA5:
		return schemas.FromA3
	case p.Serving != "":
		return schemas.FromServing
	}
	return schemas.FromMachine
}

// MayHandOver reports whether the source can find a handover in the rows.
func (p *Profile) MayHandOver(source schemas.LabelSource, event schemas.Kind) bool {
	switch source {
	case schemas.FromA3:
		return p.Source(event) == schemas.FromA3
	case schemas.FromServing:
		return p.changesCell
	default:
		return true
	}
}
