package sent

import (
	"fmt"
	"time"
)

const (
	// leastPause is far longer than a trigger comes before its handover, so the handovers in a pause were not those of its last triggers.
	leastPause = 2 * time.Second
	// A working predictor can miss a few handovers in a row, so fewer than these are no sign that it was not running.
	leastAtAnEnd, leastInPause = 3, 10
	// spoilingShare is the share of triggers or handovers beyond which the scores no longer tell how good the predictor is.
	spoilingShare = 0.05
)

// IsOfAnotherFeed reports whether so many triggers match no report that they must have been made from other data.
func (c *Coverage) IsOfAnotherFeed() bool {
	return float64(c.Mismatched) > spoilingShare*float64(c.Scored)
}

// IsPartial reports whether many handovers came at times at which the predictor seems not to have run.
func (c *Coverage) IsPartial() bool {
	unattended := atLeast(c.Before, leastAtAnEnd) + atLeast(c.After, leastAtAnEnd) + atLeast(c.InPause, leastInPause)
	return float64(unattended) > spoilingShare*float64(c.handovers)
}

// atLeast returns the count, or zero if it is too small to mean anything.
func atLeast(count, least int) int {
	if count < least {
		return 0
	}
	return count
}

// Warnings say where the triggers and the feed do not cover each other.
func (c *Coverage) Warnings() (warnings []string) {
	warn := func(applies bool, format string, values ...any) {
		if applies {
			warnings = append(warnings, fmt.Sprintf(format, values...))
		}
	}
	// A few handovers are not worth a warning, unless they move the readiness by a percentage point.
	matters := func(handovers int) bool { return handovers >= leastAtAnEnd || 100*handovers > c.handovers }
	warn(c.Mismatched > 0, "%d of %d triggers name a time or a serving cell that no report of their UE has, so they may come from another feed.", c.Mismatched, c.Scored)
	warn(c.Early > 0, "%d triggers ask for an early handover, which this feed's settings do not allow. If the network acted on them, the scores are too low; give the feed its early_share with --settings.", c.Early)
	warn(matters(c.Before), "%d of %d handovers came before the first trigger, and count as missed. If the predictor began late, add --from %s.", c.Before, c.handovers, c.Active.First)
	warn(matters(c.After), "%d of %d handovers came after the last trigger, and count as missed. If the predictor stopped early, add --until %s.", c.After, c.handovers, c.lastSent)
	warn(c.InPause >= leastInPause, "No trigger came from %s, while %d handovers did. If the predictor was down, score either side with --from or --until.", c.Pause, c.InPause)
	warn(matters(c.OfSilentUEs), "%d UEs got no trigger at all, and their %d handovers count as missed. If the predictor did not see them, leave them out of the feed.", c.SilentUEs, c.OfSilentUEs)
	warn(c.OtherUEs > 0, "%d triggers are for UEs that the feed lacks, and were left out.", c.OtherUEs)
	warn(c.OtherTimes > 0, "%d triggers came while the feed has no reports of their UE, and were left out. The triggers run from %s, and the feed from %s.", c.OtherTimes, c.Span, c.FeedSpan)
	warn(c.Repeats > 0, "%d triggers were there twice, and count once.", c.Repeats)
	return warnings
}
