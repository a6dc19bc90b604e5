package events

import "eshop/schemas"

// Evidence is the best source of labels that one UE's own records have shown so far. A greater value is better.
type Evidence uint8

// The kinds of evidence.
const (
	LevelsOnly Evidence = iota
	ServingCells
	A5Reports
	A3Reports
	evidenceKinds
)

// Observe takes the UE's next record. If an event has been chosen, reports of the other event count for nothing.
func (e *Evidence) Observe(record *schemas.Record, chosen schemas.Kind) {
	switch {
	case record.Kind == schemas.KindA3 && chosen != schemas.KindA5:
		*e = A3Reports
	case record.Kind == schemas.KindA5 && chosen != schemas.KindA3:
		*e = max(*e, A5Reports)
	case record.Kind == schemas.KindHandover, record.Kind == schemas.KindReport && record.Serving != "":
		*e = max(*e, ServingCells)
	}
}

// Source is where a UE with this evidence takes its labels from.
func (e Evidence) Source() schemas.LabelSource {
	switch e {
	case LevelsOnly:
		return schemas.FromMachine
	case ServingCells:
		return schemas.FromServing
	default:
		return schemas.FromA3
	}
}

// ByEvidence holds records under the evidence that their UE had shown by then. A UE's evidence only
// grows, so its records stay in order when the groups are sent one after the other.
type ByEvidence [evidenceKinds][]schemas.Record

// Batches returns the groups in order, each under the labelling for its evidence.
func (g *ByEvidence) Batches(labellingFor func(Evidence) schemas.Labelling) (batches []*schemas.Batch) {
	for evidence, records := range g {
		if len(records) > 0 {
			batches = append(batches, &schemas.Batch{Labelling: labellingFor(Evidence(evidence)), Records: records})
		}
	}
	return batches
}
