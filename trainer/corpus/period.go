package corpus

import (
	"slices"
	"time"

	"eshop/schemas"
)

// periodRows is how many rows the report period is taken from.
const periodRows = 1 << 18

// Period is the median time between a UE's reports. It is zero if no episode has two rows.
func (all Episodes) Period() time.Duration {
	var steps []time.Duration
	var last schemas.Time
	for row := range all.AtMost(periodRows).Rows() {
		if row.Time > row.Episode && last >= row.Episode && row.Time > last {
			steps = append(steps, row.Time.Sub(last))
		}
		last = row.Time
	}
	if len(steps) == 0 {
		return 0
	}
	slices.Sort(steps)
	return steps[len(steps)/2]
}
