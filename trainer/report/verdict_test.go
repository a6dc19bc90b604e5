package report_test

import (
	"html"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/producers/handover"
	"eshop/producers/sim"
	"eshop/trainer/evaluate"
	"eshop/trainer/report"
	"eshop/trainer/study"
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
	advised := func(judge predictor.Judge) study.Drive {
		drive, err := study.Advised(t.Context(), simulator, judge)
		require.NoError(t, err)
		return drive
	}
	legacy, err := simulator.Run(t.Context(), handover.Legacy, nil)
	require.NoError(t, err)
	killed, slow := advised(predictor.ByModel(m)), advised(predictor.ByModel(m))
	killed.Unanswered, slow.Behind = 70, 9
	for want, drive := range map[string]study.Drive{
		"With no model, the rule at 2 dB leaves":                advised(predictor.ByModel(m)),
		"came from the no-model rule":                           advised(predictor.ByRule(policy.Rule(2))),
		`no sooner than legacy does.*No trigger came`:           {Logs: legacy},
		"The predictor was silent for 70 SSB bursts":            killed,
		"The simulator published 9 SSB bursts late":             slow,
		`\d+ ms sooner than legacy does\..*no clear difference`: advised(predictor.ByRule(policy.Rule(2))),
	} {
		loop, err := study.Compare(t.Context(), simulator, drive, policy.Rule(2))
		require.NoError(t, err)
		text := verdict(t, report.Content{Loop: loop})
		require.Regexp(t, "(?s)"+want, text)
		require.Equal(t, strings.HasPrefix(want, "With no model"), strings.Contains(text, "With no model"), want)
	}
}

func TestTheVerdictJudgesOnlyANetworkThatRan(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1)
	scores, err := evaluate.Run(t.Context(), m, fixture.Corpus(t, fixture.Drives(t, 3, 10*time.Second)).Episodes, m.Preparation)
	require.NoError(t, err)
	with := func(change func(*evaluate.Report)) string {
		changed := scores
		change(&changed)
		return verdict(t, report.Content{Model: m, Scores: &changed})
	}
	require.Regexp(t, "(?s)The model has the right cell ready.*Against the rule", with(func(*evaluate.Report) {}))
	require.Contains(t, with(func(r *evaluate.Report) { r.BeatsRule = false }), "did not beat the no-model rule")
	require.Contains(t, with(func(r *evaluate.Report) { r.Handovers = 0 }), "no handovers")
	unfit := with(func(r *evaluate.Report) { r.Unfit.Interval = r.Reports })
	require.Contains(t, unfit, "the rule mostly triggers")
	require.NotContains(t, unfit, "Against the rule")
	require.Contains(t, with(func(r *evaluate.Report) { r.Model.HeldMs = r.Rule.HeldMs + 1e-3 }), "holds targets as long")
}
