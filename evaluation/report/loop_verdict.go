package report

import (
	"fmt"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/score"
	"eshop/producers/simulator/handover"
)

// loopVerdict is for a page that has a closed loop and no scores.
func loopVerdict(loop *closedloop.Comparison) verdict {
	headline, isWarning := loop.Verdict()
	v := verdict{Headline: headline, Caveats: loop.Caveats()}
	if !loop.HasHandovers() {
		return v
	}
	ours, rule := loop.Schemes[handover.ESHOP], loop.Schemes[handover.Rule]
	v.Advice = advice{"score a model on your own feed.", "Run “eshop evaluate”, which prices it against the rule at the same readiness, and shows where it misses."}
	v.Sentences = append([]string{loopGain(loop), loop.Failures()}, loop.TimingFindings()...)
	v.Tiles = []tile{
		{"No wait", ours.NoWait.Value.Show("%.1f"), "%", rule.NoWait.Value.Show("rule: %.1f%%"), "Handovers whose target was prepared in time. Higher is better."},
		{"Event to command", ours.DelayMs.Value.Show("%.1f"), "ms", rule.DelayMs.Value.Show("rule: %.1f ms"), "How long a UE waits to be told to move. Lower is better."},
		{"Handover failures", ours.Failed.Value.Show("%.1f"), "%", rule.Failed.Value.Show("rule: %.1f%%"), "Handovers that came too late for the link. Lower is better."},
		{"Reserved until arrival", ours.HeldMs.Value.Show("%.0f"), "ms", rule.HeldMs.Value.Show("rule: %.0f ms"), "How long targets were reserved, per handover. Lower is better."},
	}
	costOf := func(o closedloop.Outcome) score.Figure { return score.Cost(o.HeldMs.Value, o.Wasted.Value) }
	switch {
	case isWarning:
	case loop.ByRule():
		v.Headline = "These are mostly the rule's results, and not a model's."
	case ours.HeldMs.High < rule.HeldMs.Low && costOf(ours) < costOf(rule):
		v.Headline = fmt.Sprintf("The model reserves targets for %.0f%% less time than the rule.", 100*(1-ours.HeldMs.Value/rule.HeldMs.Value))
		v.IsGood = true
	default:
		v.Headline = "The model is not clearly cheaper than the rule."
	}
	return v
}

// loopGain gives the rule's gain beside ESHOP's, as most of it needs no model.
func loopGain(loop *closedloop.Comparison) string {
	if !loop.HasHandovers() {
		return "No UE handed over in the closed loop."
	}
	legacy := loop.Schemes[handover.Legacy].DelayMs.Value
	gain := func(scheme handover.Scheme) string {
		return (legacy - loop.Schemes[scheme].DelayMs.Value).Show("%.0f ms")
	}
	return fmt.Sprintf("Against today's handover, which prepares nothing early, a UE is told to move %s sooner with these triggers, and %s sooner with the rule's.",
		gain(handover.ESHOP), gain(handover.Rule))
}
