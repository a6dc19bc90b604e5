package study

import (
	"fmt"

	"eshop/producers/handover"
)

const (
	// leastShortfall is the smallest gap to the rule, in percentage points, that is called a failing.
	leastShortfall = 5
	// leastSavingMs is the smallest delay that is worth a mention.
	leastSavingMs = 0.5
)

// HasHandovers reports whether there is anything to compare.
func (c *Comparison) HasHandovers() bool {
	return c.Schemes[handover.ESHOP].DelayMs.Value.Defined() && c.Schemes[handover.Legacy].DelayMs.Value.Defined()
}

// Verdict sums up how ESHOP did. If isWarning is true, it did not do what it is for.
func (c *Comparison) Verdict() (text string, isWarning bool) {
	ours, rule := c.Schemes[handover.ESHOP].NoWait, c.Schemes[handover.Rule].NoWait
	change := c.Change.DelayMs
	switch {
	case !c.HasHandovers():
		return "No UE handed over, so there is nothing to compare.", true
	case -change.Value < leastSavingMs:
		return "ESHOP sends the handover command no sooner than legacy does.", true
	case rule.Value-ours.Value > leastShortfall && ours.High < rule.Low:
		return fmt.Sprintf("ESHOP does worse than the rule here: %.1f%% of its handovers need no wait for preparation, and %.1f%% of the rule's.", ours.Value, rule.Value), true
	case ours.Value < 50:
		return fmt.Sprintf("Most of ESHOP's handovers still wait for their preparation, though %.0f ms less than legacy's.", -change.Value), true
	case change.High >= 0:
		return fmt.Sprintf("ESHOP sends the handover command %.0f ms sooner than legacy does, which may be chance.", -change.Value), false
	}
	return fmt.Sprintf("ESHOP sends the handover command %.0f ms sooner than legacy does.", -change.Value), false
}
