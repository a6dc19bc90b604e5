package model

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"eshop/predictor/candidate"
	"eshop/predictor/policy"
	"eshop/predictor/trees"
	"eshop/processors/events"
)

const (
	// Negligible are the log-odds below which a candidate is not scored any further.
	Negligible = -8.5
	// Never are the log-odds that such a candidate is given. They are below every threshold, so it is not kept prepared.
	Never = -30
)

// ForestCard is what a card says of a model of boosted trees.
type ForestCard struct {
	// Inputs names the features, and Numbers those of the UE's own among them.
	Inputs  []string `json:"inputs"`
	Numbers []string `json:"numbers,omitempty"`
	// Ensembles has the shapes of a Forest's, in their order there.
	Ensembles [4]trees.Shape `json:"ensembles"`
	Places    int            `json:"places"`
	// Horizons turns the output of the ensemble Soon into each horizon's log-odds.
	Horizons []Affine `json:"horizons"`
	// Notices and Timers are the classes of notice, and the times-to-trigger, that the ensemble Site was trained on.
	Notices [policy.NoticeClasses]bool `json:"notices"`
	Timers  []time.Duration            `json:"timers_ns,omitempty"`
	// Thresholds are the operating points of the ensemble General.
	Thresholds Thresholds `json:"thresholds"`
}

// Affine scales and then shifts some log-odds.
type Affine struct {
	Scale float32 `json:"scale"`
	Shift float32 `json:"shift"`
}

// Forest is a model of boosted trees, which scores each candidate on its own.
type Forest struct {
	// General gives the log-odds that a candidate is due on any network. Site corrects those for one network, and may be empty.
	General, Site trees.Ensemble
	// Countdown and Soon take the best candidate's features. They give the countdown, and the log-odds that T0 is near.
	Countdown, Soon trees.Ensemble
	Places          *candidate.Places
}

func (f *Forest) ensembles() [4]*trees.Ensemble {
	return [...]*trees.Ensemble{&f.General, &f.Site, &f.Countdown, &f.Soon}
}

// Size counts the leaves and the places' statistics.
func (f *Forest) Size() int {
	size := len(f.Places.Values) * len(candidate.Statistics{})
	for _, ensemble := range f.ensembles() {
		size += len(ensemble.Leaves)
	}
	return size
}

// NewForest checks that the card and the trees belong together, and notes their sizes in the card.
func NewForest(card Card, forest Forest) (*Model, error) {
	own := *card.Forest
	card.Forest = &own
	if len(own.Numbers) > candidate.MaxNumbers || !slices.Equal(own.Inputs, candidate.Names(own.Numbers)) {
		return nil, errors.New("the model takes other features than this eshop computes")
	}
	if len(own.Horizons) != len(card.Horizons) || len(card.Leads) != 1 {
		return nil, errors.New("the model does not fit its horizons")
	}
	own.Places = len(forest.Places.Keys)
	for i, ensemble := range forest.ensembles() {
		own.Ensembles[i] = ensemble.Shape
		if err := ensemble.Validate(len(own.Inputs)); err != nil {
			return nil, err
		}
	}
	err := cmp.Or(forest.General.Validate(candidate.GeneralWidth), own.Thresholds.validate(), card.Features.Event.Validate())
	if err != nil {
		return nil, err
	}
	return (&Model{Forest: &forest}).withCard(card)
}

// knowsSite reports whether the site's own trees were trained on such reports. A model without those trees is equally at home anywhere.
func (m *Model) knowsSite(seen *policy.Observation) bool {
	if m.Forest.Site.Trees == 0 {
		return true
	}
	card, places := m.Card.Forest, m.Forest.Places
	for _, timeToTrigger := range seen.TimesToTrigger[:seen.Count] {
		if !slices.Contains(card.Timers, timeToTrigger) {
			return false
		}
	}
	fitsRate := seen.Interval == 0 || card.Notices[policy.NoticeClass(m.Preparation, seen.Interval)]
	return fitsRate && (len(places.Keys) == 0 || places.Knows(seen.Serving))
}

// Score writes the outputs of a model of trees for one report. isKnown is what Knows says of it.
// With dueOnly it leaves out the outputs that no trigger depends on, which are most of the work.
func (m *Model) Score(encoder *candidate.Encoder, report *candidate.Report, isKnown, dueOnly bool, outputs []float32) {
	forest, card := m.Forest, m.Card.Forest
	for rank := range events.Ranks {
		due := float32(Negligible)
		isInReach, predicts := report.IsInReach(rank), rank == 0 && !dueOnly
		if isInReach || predicts {
			encoder.Encode(report, rank)
		}
		if isInReach {
			due = max(forest.General.PredictAbove(&encoder.Row, 0, Negligible), Negligible)
		}
		corrects := isKnown && due > Negligible && forest.Site.Trees > 0
		if corrects || predicts {
			encoder.AddSite(report, rank, due, card.Numbers)
			encoder.AddPlaces(report, rank, forest.Places)
		}
		if corrects {
			due = max(forest.Site.PredictAbove(&encoder.Row, due, Negligible), Negligible)
		}
		if due == Negligible {
			due = Never
		}
		outputs[m.DueOutput(0, rank)], outputs[m.TargetOutput(rank)] = due, due
		if predicts {
			outputs[CountdownOutput] = forest.Countdown.Predict(&encoder.Row)
			soon := forest.Soon.Predict(&encoder.Row)
			for i, horizon := range card.Horizons {
				outputs[m.HorizonOutput(i)] = horizon.Scale*soon + horizon.Shift
			}
		}
	}
}
