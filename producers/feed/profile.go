package feed

import (
	"cmp"
	"fmt"

	"eshop/schemas"
)

// profile is what some rows show of how to label them: those of a fragment, of a UE, or of a data set.
type profile struct {
	hasA3, hasA5 bool   // rows of the event, or one that says it is configured
	serving      string // the last that is named
	changesCell  bool
	stated       statedSet
}

func (p *profile) serve(cell string) {
	if cell != "" {
		p.changesCell = p.changesCell || p.serving != "" && p.serving != cell
		p.serving = cell
	}
}

func (p *profile) observe(kind schemas.Kind, target string) {
	switch kind {
	case schemas.KindA3:
		p.hasA3 = true
	case schemas.KindA5:
		p.hasA5 = true
	case schemas.KindHandover:
		p.serving, p.changesCell = target, true
	default:
	}
}

func (p *profile) add(other *profile) {
	p.hasA3 = p.hasA3 || other.hasA3
	p.hasA5 = p.hasA5 || other.hasA5
	p.changesCell = p.changesCell || other.changesCell
	p.serve(other.serving)
	p.stated = p.stated.with(other.stated...)
}

// event is that of the event rows, or empty if there are none.
func (p *profile) event() schemas.Kind {
	switch {
	case p.hasA3:
		return schemas.KindA3
	case p.hasA5:
		return schemas.KindA5
	}
	return ""
}

// source is the best that the rows allow for the event.
func (p *profile) source(event schemas.Kind) schemas.LabelSource {
	switch {
	case event == schemas.KindA3 && p.hasA3, event == schemas.KindA5 && p.hasA5:
		return schemas.FromA3
	case p.serving != "":
		return schemas.FromServing
	}
	return schemas.FromMachine
}

// mayHandOver reports whether the source can find a handover in the rows.
func (p *profile) mayHandOver(source schemas.LabelSource, event schemas.Kind) bool {
	switch source {
	case schemas.FromA3:
		return p.source(event) == schemas.FromA3
	case schemas.FromServing:
		return p.changesCell
	default:
		return true
	}
}

// chooseLabellings gives each UE the labelling that its own rows support.
func (f *Feed) chooseLabellings() error {
	numbers := map[schemas.Labelling]int{}
	for i := range f.ues {
		u := &f.ues[i]
		labelling, err := f.labellingOf(u)
		if err != nil {
			return err
		}
		number, isKnown := numbers[labelling]
		if !isKnown {
			number = len(f.labellings)
			numbers[labelling] = number
			f.labellings = append(f.labellings, labelling)
		}
		u.labelling = number
	}
	return nil
}

func (f *Feed) labellingOf(u *ue) (schemas.Labelling, error) {
	var around profile
	for _, dataSet := range u.dataSets {
		around.add(dataSet)
	}
	choices := f.options.Choices
	event := cmp.Or(choices.event(), u.profile.event(), schemas.KindA3)
	source := cmp.Or(choices.Source, u.profile.source(event))
	hasLabels := u.profile.mayHandOver(source, event)
	if !hasLabels {
		// No label depends on this UE's event, and a model predicts only for UEs on its own.
		event = cmp.Or(choices.event(), u.profile.event(), around.event(), schemas.KindA3)
	}

	labelling := schemas.PaperLabelling(source)
	labelling.Event.A5 = event == schemas.KindA5
	for wanted := range settingCount {
		own, ownOther := u.profile.stated.forEvent(event, wanted)
		usual, other := around.stated.forEvent(event, wanted)
		if ownOther != nil {
			u.varying = append(u.varying, *own)
		}
		switch {
		case own != nil:
			own.applyTo(&labelling)
		case usual != nil && other == nil:
			usual.applyTo(&labelling)
		case other != nil && hasLabels:
			return labelling, fmt.Errorf("the UE at %s states no %s, and others have %s; state its own, or set %s for all",
				f.placeOf(u.first), settingColumns[wanted], f.describe(usual, other), settingFlags[wanted])
		}
	}
	if !hasLabels && (labelling.Event.Threshold1 == 0 || labelling.Event.Threshold2 == 0) && choices.Threshold1 == nil && choices.Threshold2 == nil {
		// The other UEs agree on one threshold at most, which is of no use alone.
		labelling.Event.Threshold1, labelling.Event.Threshold2 = 0, 0
	}
	labelling = choices.Apply(labelling)
	return labelling, labelling.Validate()
}

// describe says where a setting has each of two values.
func (f *Feed) describe(first, second *stated) string {
	return fmt.Sprintf("%s %v at %s, and %v at %s", settingColumns[first.setting], first.value, f.placeOf(first.position), second.value, f.placeOf(second.position))
}
