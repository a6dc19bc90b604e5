package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/monitor"
	"eshop/predictor/policy"
)

// Predictor says what decides the triggers. The zero value follows the promotions, or in a file is the default rule.
type Predictor struct {
	Model *model.Model
	// File is the Model's. Only a shadow needs it.
	File []byte
	// Policy is auto or empty (as training chose), model, rule or plain-rule.
	Policy string
	// RuleDB and Preparation are nil unless the user has set them.
	RuleDB      *float32
	Preparation *time.Duration
	// IsUnguarded leaves the model in charge however it does.
	IsUnguarded bool
	// IsShadow runs the Model beside the live predictors, and keeps its triggers apart from theirs.
	IsShadow bool
	// PublishesPredictions puts each report's prediction on the bus too.
	PublishesPredictions bool

	// observe, if set, is shown each output on the bus with its predictions, one at a time.
	observe func(predictor.Output)
}

// PredictInto runs over a whole source with no bus, and writes the results into the folder. It returns what logs them.
func (p Predictor) PredictInto(ctx context.Context, source stage.Source, folder string) (report func(zerolog.Logger), err error) {
	summary, decisions, err := predictor.PredictInto(ctx, source, p.judge(p.Model), folder)
	return func(log zerolog.Logger) {
		WarnOfUnfit(log, summary.Unfit, predictor.Unfit{}, true)
		for _, decision := range decisions {
			monitor.LogDecision(log, decision)
		}
		warnIfSeldomReady(log, summary)
		log.Info().Msgf("%s with %s; wrote their predictions and %d triggers to %s%s", describe(summary.Counts), p.decider(p.Model), summary.Triggers, folder, describeOutcomes(summary))
	}, err
}

// isGuarded is false for a shadow, whose purpose is to show the model as it is, and where the user has said who is to trigger.
func (p Predictor) isGuarded() bool {
	return !p.IsUnguarded && !p.IsShadow && cmp.Or(p.Policy, "auto") == "auto"
}

func (p Predictor) judge(m *model.Model) predictor.Judge {
	var judge predictor.Judge
	switch {
	case m == nil:
		judge = p.withRule(predictor.ByRule(policy.DefaultRule()))
	case p.Policy == "model":
		judge = predictor.ByOutputs(m)
	case p.isByRule():
		judge = p.withRule(predictor.ByModel(m))
	default:
		judge = predictor.ByModel(m)
	}
	judge.Preparation = *cmp.Or(p.Preparation, &judge.Preparation)
	judge.IgnoresGuard = !p.isGuarded()
	return judge
}

func (p Predictor) isByRule() bool { return p.Policy == "rule" || p.Policy == "plain-rule" }

func (p Predictor) withRule(judge predictor.Judge) predictor.Judge {
	switch {
	case p.Policy == "plain-rule":
		return judge.WithRule(policy.PlainRule(*cmp.Or(p.RuleDB, new(float32(policy.DefaultRuleDB)))))
	case p.RuleDB != nil:
		return judge.WithRuleAt(*p.RuleDB)
	}
	return judge.WithRule(policy.DefaultRule())
}

func (p Predictor) decider(m *model.Model) string {
	if m == nil {
		return model.Name(m)
	} else if p.judge(m).Known.IsRule() {
		return model.Name(m) + ", triggering by the rule"
	}
	if m.Forest != nil {
		return model.Name(m) + " (" + m.Preset + ")"
	}
	return model.Name(m) + " (" + m.Network.Kernel() + ")"
}

func describeOutcomes(summary predictor.Summary) (text string) {
	separator := "; preparations: "
	for _, outcome := range slices.Sorted(maps.Keys(summary.Outcomes)) {
		text, separator = fmt.Sprint(text, separator, summary.Outcomes[outcome], " ", outcome), ", "
	}
	if summary.Early > 0 {
		text += fmt.Sprintf("; %d of the triggers ask for an early handover", summary.Early)
	}
	if summary.Guarded > 0 {
		text += fmt.Sprintf("; by the guard's decision, the rule stood in on %d reports", summary.Guarded)
	}
	return text
}
