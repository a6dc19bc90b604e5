package report_test

import (
	"html"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/evaluate"
	"eshop/evaluation/report"
	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
)

func verdict(t *testing.T, content report.Content) string {
	var page strings.Builder
	require.NoError(t, report.Write(&page, content))
	_, header, _ := strings.Cut(page.String(), "<header>")
	header, _, _ = strings.Cut(header, "</header>")
	return html.UnescapeString(header)
}

func TestTheVerdictSaysWhoTriggered(t *testing.T) {
	simulator := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 10, Duration: 10 * time.Second})
	m, _ := fixture.Model(t, "compact", 1)
	advised := func(judge predictor.Judge) closedloop.Drive {
		drive, err := closedloop.Advised(t.Context(), simulator, judge)
		require.NoError(t, err)
		return drive
	}
	legacy, err := simulator.Run(t.Context(), handover.Legacy, nil)
	require.NoError(t, err)
	killed, slow := advised(predictor.ByModel(m)), advised(predictor.ByModel(m))
	killed.Unanswered, slow.Behind = 70, 9
	for want, drive := range map[string]closedloop.Drive{
		"With no model, the rule at 2 dB leaves":                advised(predictor.ByModel(m)),
		"came from the no-model rule":                           advised(predictor.ByRule(policy.PlainRule(2))),
		`no sooner than legacy does.*No trigger came`:           {Logs: legacy},
		"The predictor was silent for 70 SSB bursts":            killed,
		"The simulator published 9 SSB bursts late":             slow,
		`\d+ ms sooner than legacy does\..*no clear difference`: advised(predictor.ByRule(policy.PlainRule(2))),
	} {
		loop, err := closedloop.Compare(t.Context(), simulator, drive, policy.PlainRule(2))
		require.NoError(t, err)
		text := verdict(t, report.Content{Loop: loop})
		require.Regexp(t, "(?s)"+want, text)
		require.Equal(t, strings.HasPrefix(want, "With no model"), strings.Contains(text, "With no model"), want)
	}
}

func TestTheVerdictFollowsTheScoresInHand(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1)
	scores, err := evaluate.Run(t.Context(), m, fixture.Corpus(t, fixture.Drives(t, 3, 10*time.Second)).Episodes, m.Preparation)
	require.NoError(t, err)
	scores.Handovers, scores.Goal = 700, 0.99
	scores.Model.Ready, scores.Model.HeldMs, scores.Model.Wasted = 0.99, 80, 0
	scores.Rule.Ready, scores.Rule.HeldMs, scores.Rule.Wasted = 0.997, 130, 0

	simulator := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 10, Duration: 10 * time.Second})
	drive, err := closedloop.Advised(t.Context(), simulator, predictor.ByRule(policy.DefaultRule()))
	require.NoError(t, err)
	loop, err := closedloop.Compare(t.Context(), simulator, drive, policy.PlainRule(2))
	require.NoError(t, err)

	const good = "The model has the right cell ready for 99.0% of handovers, and the rule for 99.7%."
	require.Contains(t, verdict(t, report.Content{Model: m, Scores: &scores}), "<h1>"+good)
	require.Contains(t, verdict(t, report.Content{Model: m, Scores: &scores, Loop: loop}), "<h1>ESHOP sends")
	require.Contains(t, scores.Summary(), good)

	for want, change := range map[string]func(*evaluate.Report){
		"The model does worse than the rule here: it is ready for 15.9%":     func(r *evaluate.Report) { r.Model.Ready = 0.159 },
		"The model misses its goal of 99% here":                              func(r *evaluate.Report) { r.Model.Ready, r.Rule.Ready = 0.01, 0.007 },
		"The model costs more than the rule":                                 func(r *evaluate.Report) { r.Model.HeldMs = 500 },
		"The model did not beat the no-model rule":                           func(r *evaluate.Report) { r.BeatsRule = false },
		"The model was not trained for these cells, this rate or this timer": func(r *evaluate.Report) { r.Unfit.Interval = r.Reports },
		"The model was trained for other event settings":                     func(r *evaluate.Report) { r.Unfit.Settings = r.Reports },
	} {
		changed := scores
		change(&changed)
		require.Contains(t, verdict(t, report.Content{Model: m, Scores: &changed}), "<h1>"+want)
		require.Contains(t, verdict(t, report.Content{Model: m, Scores: &changed, Loop: loop}), "<h1>"+want)
		require.Contains(t, changed.Summary(), want)
	}
	scores.Handovers = 0
	require.Contains(t, verdict(t, report.Content{Model: m, Scores: &scores}), "no handovers")
}

func TestAClosedLoopThatTheRuleWinsIsNotCheerful(t *testing.T) {
	simulator := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 20, Duration: 20 * time.Second})
	late, err := closedloop.Advised(t.Context(), simulator, predictor.ByRule(policy.PlainRule(5)))
	require.NoError(t, err)
	loop, err := closedloop.Compare(t.Context(), simulator, late, policy.PlainRule(2))
	require.NoError(t, err)
	require.Negative(t, float64(loop.Change.DelayMs.High), "it does beat legacy")
	require.Contains(t, verdict(t, report.Content{Loop: loop}), "<h1>ESHOP does worse than the rule here")
	require.Contains(t, loop.Summary(), "ESHOP does worse than the rule here")
}
