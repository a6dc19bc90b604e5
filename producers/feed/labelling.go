package feed

import (
	"cmp"
	"fmt"

	"eshop/producers/feed/hints"
	"eshop/schemas"
)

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
	var around hints.Profile
	for _, dataSet := range u.dataSets {
		around.Add(dataSet)
	}
	choices := f.options.Choices
	event := cmp.Or(choices.ChosenEvent(), u.profile.Event(), schemas.KindA3)
	source := cmp.Or(choices.Source, u.profile.Source(event))
	hasLabels := u.profile.MayHandOver(source, event)
	if !hasLabels {
		// No label depends on this UE's event, and a model predicts only for UEs on its own.
		event = cmp.Or(choices.ChosenEvent(), u.profile.Event(), around.Event(), schemas.KindA3)
	}

	labelling := schemas.PaperLabelling(source)
	labelling.Event.A5 = event == schemas.KindA5
	for wanted := range hints.SettingCount {
		own, _ := u.profile.Stated.ForEvent(event, wanted)
		usual, other := around.Stated.ForEvent(event, wanted)
		switch {
		case own != nil:
			own.ApplyTo(&labelling)
		case usual != nil && other == nil:
			usual.ApplyTo(&labelling)
		case other != nil && hasLabels:
			return labelling, fmt.Errorf("the UE at %s states no %s, and others have %s; state its own, or set %s for all",
				f.placeOf(u.first), hints.SettingColumns[wanted], f.describe(usual, other), hints.SettingFlags[wanted])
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
func (f *Feed) describe(first, second *hints.Stated) string {
	return fmt.Sprintf("%s %v at %s, and %v at %s", hints.SettingColumns[first.Setting], first.Value, f.placeOf(first.Position), second.Value, f.placeOf(second.Position))
}
