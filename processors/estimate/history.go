package estimate

import (
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"eshop/processors/episodes"
	"eshop/schemas"
)

// A history reaches back over the longest time-to-trigger and a little more, unless reports come very fast.
const (
	lookBack    = 6 * time.Second
	mostReports = 600
)

// history is a UE's recent reports, reduced to the levels that the event compares.
type history struct {
	reports []pastReport
	levels  []pastLevel
}

type pastReport struct {
	time     schemas.Time
	serving  string
	criteria *schemas.Criteria
	// Its levels are those of the history from start to end.
	start, end int
}

type pastLevel struct {
	cell string
	db   float32
}

func (h *history) add(now schemas.Time, serving string, criteria *schemas.Criteria, cells []schemas.Cell) {
	if len(h.reports) == cap(h.reports) {
		h.forget(now)
	}
	start := len(h.levels)
	for i := range cells {
		h.levels = append(h.levels, pastLevel{cells[i].ID, cells[i].RSRP})
	}
	h.reports = append(h.reports, pastReport{now, serving, criteria, start, len(h.levels)})
}

// forget drops the old reports once they are a quarter of all, so that moving the rest costs little for each report.
func (h *history) forget(now schemas.Time) {
	old := h.firstAfter(now.Add(-lookBack))
	old = max(old-1, len(h.reports)-mostReports, 0) // The last one stays, as slow reports would otherwise leave none.
	if old == 0 || old < len(h.reports)/4 {
		return
	}
	shift := h.reports[old].start
	h.reports, h.levels = slices.Delete(h.reports, 0, old), slices.Delete(h.levels, 0, shift)
	for i := range h.reports {
		h.reports[i].start -= shift
		h.reports[i].end -= shift
	}
}

// firstAfter returns the index of the first report that is later than that time, or their number.
func (h *history) firstAfter(at schemas.Time) int {
	return sort.Search(len(h.reports), func(i int) bool { return h.reports[i].time > at })
}

// tickAt returns the longest step on which an A3 report and the reports on both sides of it lie.
func (h *history) tickAt(a3 schemas.Time) (tick time.Duration) {
	next := h.firstAfter(a3)
	for _, report := range h.reports[max(next-1, 0):min(next+1, len(h.reports))] {
		tick = gcd(tick, report.time.Sub(a3).Abs())
	}
	if tick == 0 && next >= 2 { // The A3 report came with the UE's last report, so only the one before shows the step.
		return a3.Sub(h.reports[next-2].time)
	}
	return tick
}

// trace is false if fewer than two reports measured both of the handover's cells.
func (h *history) trace(handover, before episodes.Handover) (_ trace, isMeasured bool) {
	taken := trace{target: strings.Clone(handover.Target), given: h.givenFor(handover)}
	taken.arrivedAfter, taken.arrivedBy = h.arrival(handover, before)
	// No timer of this cell ran before the UE came to it, so two earlier reports are enough to interpolate.
	reach := min(-taken.arrivedAfter, lookBack.Seconds())
	since := handover.A3.Add(-time.Duration(reach * float64(time.Second)))
	first := max(h.firstAfter(since)-2, 0)
	taken.points = make([]point, 0, len(h.reports)-first)
	for _, report := range h.reports[first:] {
		margin, isHeard := h.margin(&report, handover.From, handover.Target)
		if isHeard {
			taken.points = append(taken.points, point{float32(report.time.Sub(handover.A3).Seconds()), margin})
		}
	}
	return taken, len(taken.points) >= 2
}

func (h *history) margin(report *pastReport, from, target string) (margin float32, isHeard bool) {
	heard := 0
	for _, level := range h.levels[report.start:report.end] {
		switch level.cell {
		case target:
			margin += level.db
			heard++
		case from:
			margin -= level.db
			heard++
		}
	}
	return margin, heard == 2
}

// arrival returns the times between which the UE came to the cell that it now leaves, in seconds from the A3 report.
// Both are minus infinity if that was before the history begins.
func (h *history) arrival(handover, before episodes.Handover) (after, by float64) {
	const unknown schemas.Time = -1
	elsewhere := unknown
	if before.Target == handover.From {
		elsewhere = before.A3
	}
	for _, report := range slices.Backward(h.reports) {
		if report.time < handover.A3 && report.serving != handover.From {
			elsewhere = max(elsewhere, report.time)
			break
		}
	}
	if elsewhere == unknown || handover.A3.Sub(elsewhere) > lookBack {
		return math.Inf(-1), math.Inf(-1)
	}
	here, next := handover.A3, h.firstAfter(elsewhere)
	if next < len(h.reports) {
		here = min(here, h.reports[next].time)
	}
	return elsewhere.Sub(handover.A3).Seconds(), here.Sub(handover.A3).Seconds()
}

// givenFor returns what the settings in force say of the handover's pair of cells.
func (h *history) givenFor(handover episodes.Handover) Setting {
	given := Setting{TimeToTrigger: handover.A3.Sub(handover.T0), MarginDB: float64(handover.Settings().EntryMargin())}
	for _, report := range slices.Backward(h.reports) {
		if report.time <= handover.A3 && report.serving == handover.From {
			given.MarginDB -= float64(report.criteria.PairOf(handover.Target).OffsetDB)
			break
		}
	}
	return given
}
