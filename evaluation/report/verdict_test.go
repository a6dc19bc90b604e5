package report_test

import (
	"html"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/evaluate"
	"eshop/evaluation/report"
	"eshop/evaluation/score"
	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func render(t *testing.T, content report.Content) string {
	var page strings.Builder
	require.NoError(t, report.Write(&page, content))
	return page.String()
}

func headerOf(page string) string {
	_, header, _ := strings.Cut(page, "<header>")
	header, _, _ = strings.Cut(header, "</header>")
	return html.UnescapeString(header)
}

func verdict(t *testing.T, content report.Content) string { return headerOf(render(t, content)) }

func drivesIn(t *testing.T, scenario string) *schemas.Batch {
	return fixture.Collect(t, fixture.Simulator(t, scenario, sim.Config{UEs: 40, Duration: 20 * time.Second, Seed: 1000}))
}

// pageOf scores a model of the scenario paper-los on the drives.
func pageOf(t *testing.T, drives *schemas.Batch) string {
	m, _ := fixture.Starter(t)
	all := fixture.Corpus(t, drives).Episodes
	scores, err := evaluate.Run(t.Context(), m, all, m.Preparation)
	require.NoError(t, err)
	content := report.Content{Model: m, Scores: &scores}
	content.Illustrate(all, m.Preparation)
	return render(t, content)
}

func renameCells(drives *schemas.Batch, prefix string) {
	change := func(id string) string {
		if id == "" {
			return ""
		}
		return prefix + id
	}
	for i := range drives.Records {
		record := &drives.Records[i]
		record.Serving, record.Target = change(record.Serving), change(record.Target)
		for j := range record.Cells {
			record.Cells[j].ID = change(record.Cells[j].ID)
		}
	}
}

func TestAGoodModelIsToBeUsed(t *testing.T) {
	header := headerOf(pageOf(t, drivesIn(t, "base: paper-los")))
	require.Regexp(t, `<h1>The model is better than the rule: it costs \d\d% less at the same readiness`, header)
	require.Contains(t, header, "Next: use it.")
	require.Contains(t, header, "This is simulated data")
	require.Equal(t, strings.Count(header, "<dt>"), strings.Count(header, "<dd>rule: "), "every tile has the same baseline")
}

func TestACollapsedModelShowsWhereItMisses(t *testing.T) {
	drives := drivesIn(t, "radio: {antenna: {downtilt: 8}}")
	page := pageOf(t, drives)
	header := headerOf(page)
	require.Contains(t, header, "<h1>The model is worse than the rule")
	require.Contains(t, header, "Next: train on this network.")
	require.NotContains(t, header, "Cost ratio", "a collapsed model holds little, which must not look like a saving")
	require.Equal(t, 4, strings.Count(page, "<h3>A missed handover"))
	require.Contains(t, page, "The rule had the target ready")
	require.NotContains(t, page, drives.Records[0].UE[:len("paper-los-000000")], "the page names no UE")
}

func TestOnAnUnknownSiteTheRulesScoresDoNotPassForTheModels(t *testing.T) {
	drives := drivesIn(t, "base: paper-nlos")
	renameCells(drives, "far-")
	page := pageOf(t, drives)
	header := headerOf(page)
	require.Contains(t, header, "<h1>The model does not know this network, so these are mostly the rule's scores.")
	require.Contains(t, header, "The rule began every preparation")
	require.Contains(t, header, "Next: train on this network.")
	require.Contains(t, page, "in use (100% the rule)")
}

func TestACellsNameStaysText(t *testing.T) {
	drives := drivesIn(t, "report: {period: 320ms}")
	renameCells(drives, "<script>")
	page := pageOf(t, drives)
	require.Contains(t, page, "<h3>A missed handover, &lt;script&gt;")
	require.NotContains(t, page, "<script>")
}

func TestAnUnusableFeedIsBlamedAndNotTheModel(t *testing.T) {
	slow := headerOf(pageOf(t, drivesIn(t, "report: {period: 1s}")))
	require.Contains(t, slow, "<h1>This feed is too slow for good triggers.")
	require.Contains(t, slow, "Next: get a faster feed.")

	drives := drivesIn(t, "base: paper-los")
	for i := range drives.Records {
		record := &drives.Records[i]
		record.Cells = slices.DeleteFunc(record.Cells, func(cell schemas.Cell) bool { return cell.ID != record.Serving })
	}
	page := pageOf(t, drives)
	require.Contains(t, headerOf(page), "<h1>This feed cannot be used: it lacks neighbour cells.")
	require.NotContains(t, page, "<svg")
}

func TestTheVerdictFollowsTheScoresInHand(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1)
	scores, err := evaluate.Run(t.Context(), m, fixture.Corpus(t, fixture.Drives(t, 3, 10*time.Second)).Episodes, m.Preparation)
	require.NoError(t, err)
	price := func(r *evaluate.Report, ratio score.Figure) {
		r.Model.Low.CostRatio, r.Model.CostRatio, r.Model.High.CostRatio = ratio-0.05, ratio, ratio+0.05
	}
	scores.Handovers, scores.Goal, scores.PlainRuleReach = 700, 0.99, 1
	scores.Model.Ready, scores.Model.HeldMs, scores.Model.Wasted = 0.99, 80, 0
	scores.Rule.Ready, scores.Rule.HeldMs, scores.Rule.Wasted, scores.Rule.CostRatio = 0.997, 130, 0, 1.1
	price(&scores, 0.7)

	for _, c := range []struct {
		change                   func(*evaluate.Report)
		headline, step, terminal string
	}{
		{func(*evaluate.Report) {}, "better than the rule: it costs 30% less", "use it.", "The model has the right cell ready for 99.0% of handovers, and the rule for 99.7%."},
		{func(r *evaluate.Report) { r.Rule.CostRatio = 0.72 }, "not clearly better", "train on this network", "has the right cell ready"},
		{func(r *evaluate.Report) { price(r, 1); r.Handovers = 50 }, "not clearly better", "score it on more data", "these scores are rough"},
		{func(r *evaluate.Report) { r.Model.Ready = 0.159 }, "worse than the rule: it is ready for 15.9%", "train on this network", "The model does worse than the rule here"},
		{func(r *evaluate.Report) { r.Model.Ready = 0.93 }, "cheaper than the rule, but less ready", "use it, if", "The model does worse than the rule here"},
		{func(r *evaluate.Report) { r.Model.Ready, r.Rule.Ready = 0.9, 0.9 }, "better than the rule", "use it, if", "The model misses its goal of 99% here"},
		{func(r *evaluate.Report) { price(r, 4); r.Model.HeldMs = 500 }, "it costs 300% more", "train on this network", "The model costs more than the rule"},
		{func(r *evaluate.Report) { price(r, 4); r.Rule.Ready, r.PlainRuleReach = 0.5, 0.8 }, "readier than any rule", "use it, if", "has the right cell ready"},
		{func(r *evaluate.Report) { r.BeatsRule = false }, "no better than the rule", "use the rule", "The model did not beat the no-model rule"},
		{func(r *evaluate.Report) { r.Unfit.Interval = r.Reports }, "does not know this network", "train on", "was not trained for these cells, this rate or this timer"},
		{func(r *evaluate.Report) { r.Unfit.Cell, r.ServesUnknown = r.Reports, true }, "the general model's scores", "train on", "that was the built-in general model"},
		{func(r *evaluate.Report) { r.Unfit.Settings = r.Reports }, "does not fit these settings", "train on", "The model was trained for other event settings"},
		{func(r *evaluate.Report) { r.RuleShare = 0.8 }, "mostly the rule's scores", "train on", "A model began 20.0% of the preparations, and the rule 80.0%"},
		{func(r *evaluate.Report) { r.Handovers = 0 }, "it has no handovers", "get a feed", "There are no handovers"},
	} {
		changed := scores
		c.change(&changed)
		header := verdict(t, report.Content{Model: m, Scores: &changed})
		require.Regexp(t, "<h1>.*"+c.headline+".*</h1>", header)
		require.Contains(t, header, "Next: "+c.step, c.headline)
		require.Contains(t, changed.Summary(), c.terminal)
	}
}

func TestAClosedLoopIsJudgedAgainstTheRule(t *testing.T) {
	simulator := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 20, Duration: 20 * time.Second})
	m, _ := fixture.Starter(t)
	advised := func(judge predictor.Judge) closedloop.Drive {
		drive, err := closedloop.Advised(t.Context(), simulator, judge)
		require.NoError(t, err)
		return drive
	}
	legacy, err := simulator.RunOne(t.Context(), sim.Trial{Scheme: handover.Legacy})
	require.NoError(t, err)
	good := advised(predictor.ByModel(m))
	killed, slow := good, good
	killed.Unanswered, slow.Behind = 70, 9
	for want, drive := range map[string]closedloop.Drive{
		`<h1>The model reserves targets for \d+% less time than the rule.*2\d ms sooner with these triggers, and 2\d ms sooner with the rule's`: good,

		"<h1>These are mostly the rule's results.*came from the no-model rule": advised(predictor.ByRule(policy.PlainRule(2))),
		"<h1>ESHOP does worse than the rule here":                              advised(predictor.ByRule(policy.PlainRule(5))),
		`no sooner than legacy does.*No trigger came`:                          {Logs: legacy},
		"The predictor was silent for 70 SSB bursts":                           killed,
		"The simulator published 9 SSB bursts late":                            slow,
	} {
		loop, err := closedloop.Compare(t.Context(), simulator, drive, predictor.ByRule(policy.PlainRule(2)))
		require.NoError(t, err)
		page := render(t, report.Content{Loop: loop})
		require.Regexp(t, "(?s)"+want, headerOf(page))
		require.Contains(t, headerOf(page), "This is simulated data")
		for _, term := range []string{"T310", "RSRP", "Oracle", "Legacy", "Conditional"} {
			require.Contains(t, page, "<dt>"+term+"</dt>")
		}
	}
}

func TestTheMapNamesItsCells(t *testing.T) {
	simulator := fixture.Simulator(t, "base: city", sim.Config{UEs: 2, Duration: time.Second})
	_, cells, _ := strings.Cut(render(t, report.Content{Simulator: simulator}), "<h3>Sites and trajectories")
	cells, _, _ = strings.Cut(cells, "</figure>")
	named := slices.DeleteFunc(slices.Clone(simulator.CellIDs), func(id string) bool { return !strings.Contains(cells, ">"+id+"</text>") })
	require.Greater(t, len(named), len(simulator.CellIDs)*3/4)
}
