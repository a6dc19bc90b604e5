package decode

import (
	"math"
	"strings"

	"eshop/producers/feed/hints"
	"eshop/producers/feed/input"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
	"eshop/schemas"
)

// bindStated finds the columns in which a row may state its settings. Only in eshop's own forms can a name as common
// as offset_db be taken for the event's.
func (b *binder) bindStated() {
	for s := range hints.SettingCount {
		isOwnOnly := s == hints.Offset || s == hints.Hysteresis || s == hints.MaxGap
		isMapped := b.mapping.Settings != nil && b.mapping.Settings.Columns[strings.TrimSuffix(hints.SettingColumns[s], "_dbm")] != ""
		if !s.IsChosen(b.choices) && !isMapped && (b.mapping.IsOwn || !isOwnOnly) {
			b.stated[s] = b.number(nil, hints.SettingColumns[s], false)
		}
	}
}

// readStated returns what a row of that kind states, in a slice that the next call reuses.
func (r *Decoder) readStated(c *table.Chunk, row int, kind schemas.Kind) ([]hints.Stated, error) {
	columns := r.stated[:hints.Threshold1]
	if kind == schemas.KindA5 {
		columns = r.stated[:]
	} else if kind != schemas.KindA3 {
		kind = schemas.KindReport
	}
	r.rowStated = r.rowStated[:0]
	for i, column := range columns {
		if err := column.Fault(row); err != nil {
			return nil, err
		}
		if column == nil || math.IsNaN(column.Values[row]) {
			continue
		}
		s := hints.Stated{Event: kind, Setting: hints.Setting(i), Value: column.Values[row], Time: r.fragment.Time, Position: input.Position{File: r.source.Number, Line: c.Line(row)}}
		// A threshold of 0 stands for an unknown one.
		if s.Setting < hints.Threshold1 || s.Value != 0 {
			r.rowStated = append(r.rowStated, s)
		}
	}
	return r.rowStated, r.checkStated(r.rowStated)
}

// readConfiguredEvent returns the event that the row's UE is set to report (TS 38.331 clause 5.5.2), or none.
func (r *Decoder) readConfiguredEvent(row int) (schemas.Kind, error) {
	name := r.configuredEvent.At(row)
	if name == "" || name == string(schemas.EventNone) {
		return "", r.configuredEvent.Fault(row)
	}
	kind := mapping.OwnEvents[name]
	if kind != schemas.KindA3 && kind != schemas.KindA5 {
		return "", r.configuredEvent.Annotate(reject.Errorf("unknown event", "%.40q is not A3, A5 or empty", name))
	}
	return kind, nil
}

// checkStated holds a row's values, with the user's, to the standard's ranges.
func (r *Decoder) checkStated(values []hints.Stated) error {
	if len(values) == 0 {
		return nil
	}
	labelling := schemas.PaperLabelling(schemas.FromA3)
	for _, s := range values {
		s.ApplyTo(&labelling)
		labelling.Event.A5 = labelling.Event.A5 || s.Setting >= hints.Threshold1
	}
	if labelling.Event.A5 {
		labelling = hints.Choices{Threshold1: r.choices.Threshold1, Threshold2: r.choices.Threshold2}.Apply(labelling)
	}
	return labelling.Validate()
}
