package trainer

import (
	"math"
	"slices"

	"eshop/evaluation/evaluate"
	"eshop/predictor/model"
	"eshop/processors/events"
)

// minPositives is how many true cases a probability needs before it is recalibrated.
const minPositives = 30

// Calibrate rescales a model's log-odds to fit what it made of the validation UEs (Platt scaling). For a TCN that is done for each
// horizon and each lead, and folded into the output layer, so serving pays nothing for it. Trees are fitted to whether a target
// is due by that very measure, so only their horizons need it.
func Calibrate(m *model.Model, validation *evaluate.Recording) (*model.Model, error) {
	var groups [][]int
	for horizon := range m.Horizons {
		groups = append(groups, []int{m.HorizonOutput(horizon)})
	}
	for lead := 0; lead < len(m.Leads) && m.Forest == nil; lead++ {
		groups = append(groups, nil)
		for rank := range events.Ranks {
			groups[len(groups)-1] = append(groups[len(groups)-1], m.DueOutput(lead, rank))
		}
	}
	cases, outputs := make([][]outcome, len(groups)), m.Outputs()
	values := make([]float32, 2*outputs)
	for i, frames := range validation.Frames {
		for j := range frames {
			clear(values)
			if frames[j].Age > 0 || frames[j].Event != m.Features.Event {
				continue
			}
			fillTargets(&m.Card, evaluate.TruthOf(&validation.Episodes[i]), &frames[j].Row, &frames[j].Observation, values, values[outputs:])
			for g, group := range groups {
				for _, output := range group {
					if values[outputs+output] > 0 {
						cases[g] = append(cases[g], outcome{frames[j].Outputs[output], values[output] > 0})
					}
				}
			}
		}
	}

	if m.Forest == nil {
		return foldIntoOutputs(m, groups, cases)
	}
	card := m.Card
	card.Forest = new(*card.Forest)
	card.Forest.Horizons = make([]model.Affine, len(groups))
	for g, before := range m.Card.Forest.Horizons {
		scale, shift := platt(cases[g])
		card.Forest.Horizons[g] = model.Affine{Scale: scale * before.Scale, Shift: scale*before.Shift + shift}
	}
	return model.NewForest(card, *m.Forest)
}

func foldIntoOutputs(m *model.Model, groups [][]int, cases [][]outcome) (*model.Model, error) {
	parameters, layers := slices.Clone(m.Parameters), m.Architecture.Layers()
	last := layers[len(layers)-1]
	biases := parameters[len(parameters)-last.Out:]
	weights := parameters[len(parameters)-last.Out-last.Weights():]
	for g, group := range groups {
		scale, shift := platt(cases[g])
		for _, output := range group {
			for i := range last.In {
				weights[output*last.In+i] *= scale
			}
			biases[output] = scale*biases[output] + shift
		}
	}
	return model.New(m.Card, parameters)
}

type outcome struct {
	logOdds float32
	isTrue  bool
}

// platt fits sigmoid(scale·x + shift) by Newton's method. A weak pull towards no change keeps it
// finite where the cases separate perfectly.
func platt(cases []outcome) (scale, shift float32) {
	positives := 0
	for _, c := range cases {
		if c.isTrue {
			positives++
		}
	}
	a, b := 1.0, 0.0
	for round := 0; round < 12 && positives >= minPositives; round++ {
		const pull = 1
		ga, gb, haa, hab, hbb := pull*(a-1), pull*b, float64(pull), 0.0, float64(pull)
		for _, c := range cases {
			x := float64(c.logOdds)
			p := 1 / (1 + math.Exp(-a*x-b))
			miss, curve := p, p*(1-p)
			if c.isTrue {
				miss--
			}
			ga, gb, haa, hab, hbb = ga+miss*x, gb+miss, haa+curve*x*x, hab+curve*x, hbb+curve
		}
		determinant := haa*hbb - hab*hab
		da, db := (hbb*ga-hab*gb)/determinant, (haa*gb-hab*ga)/determinant
		// The step is damped, because a full one overshoots when it starts far from the optimum.
		damping := max(1, 4*math.Abs(da), math.Abs(db))
		a, b = max(a-da/damping, 0.1), b-db/damping
	}
	return float32(a), float32(b)
}
