package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
)

const (
	// partsShown is how many of the worst cell pairs, and of the worst rates, the page lists.
	partsShown = 8
	// withIntervals heads a table whose figures have intervals.
	withIntervals = "with 95% intervals over UEs"
	noColumn      = -1
)

type section struct {
	ID, Title, Lead string
	Tables          []table
	Notes           []string
	Figures         []figure
	Facts           [][2]string
}

type table struct {
	score.Table
	// Corner heads the column of the rows' names.
	Corner string
	// Ours is the column to highlight.
	Ours int
}

// hasScores is false for a feed without handovers or neighbours too, as its tables and figures would be empty or flat.
func (c Content) hasScores() bool {
	return c.Scores != nil && c.Scores.Finding() != evaluate.NoHandovers && c.Scores.Finding() != evaluate.NoNeighbours
}

// sections run from what most readers need to what few do.
func (c Content) sections() (all []section) {
	hasScores := c.hasScores()
	if hasScores && len(c.Scores.Compared) > 0 {
		all = append(all, c.comparedSection())
	}
	if hasScores && c.Scores.HasMisses() {
		all = append(all, c.missesSection())
	}
	if hasScores {
		all = append(all, c.scoresSection())
	}
	if c.Loop != nil {
		all = append(all, c.loopSection())
	}
	if c.Loop != nil && c.Loop.HasHandovers() {
		all = append(all, c.timingSection())
	}
	if c.Simulator != nil {
		all = append(all, section{
			ID: "scenario", Title: "The simulated network", Lead: "The radio channel follows 3GPP's TR 38.901, and the measurements its TS 38.331.",
			Figures: append(sceneFigures(c.Simulator), timingFigures(c.Timings)...), Facts: sceneFacts(c.Simulator),
		})
	}
	for i := range all {
		all[i].Figures = slices.DeleteFunc(all[i].Figures, func(f figure) bool { return f.empty })
	}
	return append(all, section{ID: "terms", Title: "Terms", Facts: c.terms()})
}

func (c Content) comparedSection() section {
	first := c.Scores.Compared[0].Name
	return section{
		ID: "compared", Title: "Side by side",
		Lead:   fmt.Sprintf("All were scored on the same UEs. Each change is from %s, and is clear only if its interval leaves out zero. The rest of this page is about %[1]s.", first),
		Tables: []table{{c.Scores.ComparedTable(), withIntervals, noColumn}},
	}
}

func (c Content) missesSection() section {
	const missedColumn = 1
	r, missed := c.Scores, 0
	for _, rate := range r.Rates {
		missed += rate.Missed
	}
	s := section{
		ID: "misses", Title: "Where it misses",
		Lead: fmt.Sprintf("%d of %d handovers found their target unready. Such a handover still happens, but waits for its preparation as it would without eshop. "+
			"The worst cell pairs come first, and a single miss counts for little. "+
			"In the figures, a bar is a target being held, and one that begins in the shaded strip is too late.", missed, r.Handovers),
		Tables: []table{{r.PairTable(partsShown), "from cell → to cell", missedColumn}},
	}
	rates := r.RateTable(partsShown)
	if len(rates.Rows) > 1 {
		s.Tables = append(s.Tables, table{rates, "time between reports", missedColumn})
	}
	for _, miss := range c.misses {
		s.Figures = append(s.Figures, missFigure(miss, r))
	}
	return s
}

func (c Content) scoresSection() section {
	r := c.Scores
	scores := r.Table()
	scores.Columns[0] = columnName(r)
	s := section{
		ID: "scores", Title: "All scores", Lead: r.Setting(),
		Tables: []table{{scores, withIntervals, 0}}, Notes: r.Notes(), Figures: modelFigures(r, c.curves),
	}
	if len(r.Rates) == 1 && r.UsualIntervalMs().Defined() {
		s.Lead += fmt.Sprintf(" Reports come every %.0f ms.", r.UsualIntervalMs())
	}
	if c.Model != nil {
		s.Facts = [][2]string{{"Model " + c.Model.ID, c.Model.Describe()}}
	}
	if r.Sent != nil {
		s.Facts = [][2]string{{"Triggers by who decided", listCounts(r.Sent.Models)}}
	}
	return s
}

func listCounts(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, counts[name]))
	}
	return strings.Join(parts, ", ")
}

// columnName keeps the rule's scores from passing for a model's.
func columnName(r *evaluate.Report) string {
	switch {
	case r.RuleShare > 0.5:
		return fmt.Sprintf("in use (%.0f%% the rule)", 100*r.RuleShare)
	case r.Finding() == evaluate.UnknownSite && r.ServesUnknown:
		return "in use (mostly the general model)"
	}
	return r.Subject()
}

func (c Content) loopSection() section {
	const eshopColumn = 1
	return section{
		ID: "loop", Title: "What it does to the handover",
		Lead: loopGain(c.Loop) + " These figures come from a closed loop, in which the triggers change the simulated handovers, so they differ from scores on a recording. " +
			"Every scheme drives the same UEs through the same radio: " + c.Loop.Setting(),
		Tables: []table{{c.Loop.PreparationTable(), withIntervals, eshopColumn}}, Notes: append(c.Loop.Caveats(), c.Loop.Notes()...), Figures: schemeFigures(c.Loop),
	}
}

func (c Content) timingSection() section {
	const earlyColumn = 3
	return section{
		ID: "timing", Title: "When to hand over",
		Lead: "Preparing a target sooner does not change when the UE asks for it, and so prevents few failures. These schemes move the handover itself. " +
			"An earlier one outruns a fading link, but is more often regretted. The same UEs also drove under a range of fixed settings, which need no model.",
		Tables: []table{{c.Loop.TimingTable(), withIntervals, earlyColumn}}, Notes: c.Loop.TimingNotes(), Figures: tradeOffFigures(c.Loop),
	}
}
