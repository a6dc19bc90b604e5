package sanity

import (
	"regexp"
	"strings"
	"time"

	"eshop/schemas"
)

// A spreadsheet shows a long number as 6.87195E+10, and saves what it shows. It saves a date without its seconds, too.

// roundingSigns are what times and ids show of that.
type roundingSigns struct {
	// crowdedTimes counts the reports at a round time that have conflicts, and crowdedValues those conflicts.
	crowdedTimes, crowdedValues int
	roundedCell                 string
	// hasExactCell is set once a long id has had all of its digits.
	hasExactCell bool
	// hasRoundedUE is set for an id that has surely lost digits, and hasRoundUE for one that only ends in zeros.
	hasRoundedUE, hasRoundUE bool
	// hasFractions is set once a report's time has been no whole second.
	hasFractions bool
}

// shortestRounded is the length of the shortest number that a spreadsheet's usual column is too narrow for.
const shortestRounded = 9

var (
	longNumber = regexp.MustCompile(`^\d{9,}$`)
	// rounded has four to six digits left. With fewer, it is likelier an id that somebody chose.
	rounded    = regexp.MustCompile(`^\d{3,5}[1-9]0{3,}$`)
	scientific = regexp.MustCompile(`^\d[.,]\d{1,6}[eE]\+(0[89]|[1-9]\d)$`)
)

// ObserveID takes a UE's id as the feed has it, and reports whether that has shown anything new.
func (c *Checker) ObserveID(ue string) (isNews bool) {
	hadRounded, hadRound := c.hasRoundedUE, c.hasRoundUE
	for part := range strings.SplitSeq(ue, "/") {
		c.hasRoundedUE = c.hasRoundedUE || strings.Contains(part, "+") && scientific.MatchString(part)
		c.hasRoundUE = c.hasRoundUE || len(part) >= shortestRounded && rounded.MatchString(part)
	}
	return c.hasRoundedUE != hadRounded || c.hasRoundUE != hadRound
}

func (c *Checker) observeRounding(u *UE, report *schemas.Record, instant *Instant) {
	c.hasFractions = c.hasFractions || report.Time.Sub(0)%time.Second != 0
	if instant.Conflicts > 0 && report.Time.Sub(0)%(10*time.Second) == 0 {
		c.crowdedTimes++
		c.crowdedValues += instant.Conflicts
	}
	// A whole column is rounded or none of it, so a sample of the ids is enough.
	const sampled = 256
	if c.hasExactCell || len(u.cells) > 0 && c.reports%sampled != 0 {
		return
	}
	for i := range report.Cells {
		for part := range strings.SplitSeq(report.Cells[i].ID, "/") {
			c.observeCellID(part)
		}
	}
}

func (c *Checker) observeCellID(id string) {
	switch {
	case len(id) < shortestRounded || !longNumber.MatchString(id):
	case rounded.MatchString(id):
		c.roundedCell = strings.Clone(id)
	case !strings.HasSuffix(id, "000"):
		c.hasExactCell = true
	}
}
