package predictor_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/general"
	"eshop/predictor/policy"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func ms(at schemas.Time) int64 { return at.Sub(fixture.At(0)).Milliseconds() }

func lines(triggers []schemas.Trigger) (lines []string) {
	for _, trigger := range triggers {
		lines = append(lines, fmt.Sprintf("%d %s %s until %d", ms(trigger.Time), trigger.Action, trigger.Target, ms(trigger.Expires)))
	}
	return lines
}

// margins reports every period, served by "a" at -80 dBm, with "b" that many dB above it.
func margins(period int, margins ...float32) (records []schemas.Record) {
	for i, margin := range margins {
		records = append(records, fixture.Report("u", period*i, "a", -80, -80+margin))
	}
	return records
}

func TestTheRule(t *testing.T) {
	report := fixture.Report
	for name, c := range map[string]struct {
		records []schemas.Record
		want    []string
	}{
		"prepares at 2 dB, keeps at 1, cancels below": {
			margins(40, 1, 2, 1, 2, 0, 1), []string{"40 prepare b until 540", "160 cancel b until 160"},
		},
		"renews before the preparation expires": {
			margins(100, 2, 2, 2, 2, 2), []string{"0 prepare b until 500", "300 prepare b until 800"},
		},
		"holds longer on a slow feed": {
			margins(1000, 0, 2, 2), []string{"1000 prepare b until 4000", "2000 prepare b until 5000"},
		},
		"moves to a better neighbour": {
			[]schemas.Record{report("u", 0, "a", -80, -78, -90), report("u", 40, "a", -80, -90, -77)},
			[]string{"0 prepare b until 500", "40 cancel b until 40", "40 prepare c until 540"},
		},
		"is quiet from the A3 report to the cell change": {
			[]schemas.Record{
				report("u", 0, "a", -80, -75), fixture.Event(schemas.KindA3, "u", 30, "b"),
				report("u", 40, "a", -80, -75), report("u", 80, "b", -73, -75),
			},
			[]string{"0 prepare b until 500", "80 prepare a until 580"},
		},
		"has nothing to prepare without a neighbour": {[]schemas.Record{report("u", 0, "a", -80), report("u", 40, "a")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			out, _ := predictor.NewStage(predictor.ByRule(policy.PlainRule(2))).Handle(fixture.Batch(schemas.FromA3, c.records...))
			require.Equal(t, c.want, lines(out.Triggers))
		})
	}
}

func TestWithoutAModelTheCountdownIsExtrapolated(t *testing.T) {
	var rising []float32
	for i := range 100 {
		rising = append(rising, -20+0.2*float32(i)) // 5 dB a second, ending 4.2 dB short of entry
	}
	out, _ := predictor.NewStage(predictor.ByRule(policy.PlainRule(2))).Handle(fixture.Batch(schemas.FromA3, margins(40, rising...)...))
	require.InDelta(t, 0.84, out.Predictions[99].TEF, 1e-3)
}

// eager is a judge whose random model triggers often.
func eager(t *testing.T, seed uint64) predictor.Judge {
	m, _ := fixture.Model(t, "compact", seed)
	return predictor.ByModel(m)
}

func byGeneral(t *testing.T) predictor.Judge {
	m, _, err := general.Model(0.99, policy.DefaultPreparation)
	require.NoError(t, err)
	return predictor.ByModel(m)
}

func TestTheRuleStandsInWhereTheModelWasNotTrained(t *testing.T) {
	judge := eager(t, 1)
	slow := margins(1000, 0, 2)
	for i := range slow {
		slow[i].Serving, slow[i].Cells[0].ID, slow[i].Cells[1].ID = "1", "1", "2"
	}
	out, _ := predictor.NewStage(judge).Handle(fixture.Batch(schemas.FromA3, slow...))
	require.Equal(t, predictor.Unfit{Interval: 1}, out.Unfit)
	require.Equal(t, schemas.RuleID, out.Triggers[len(out.Triggers)-1].Model)

	elsewhere := fixture.Batch(schemas.FromA3, margins(40, 0, 2, 0)...)
	out, _ = predictor.NewStage(judge).Handle(elsewhere)
	require.Equal(t, predictor.Unfit{Cell: 3}, out.Unfit)
	require.Equal(t, whole(predictor.ByRule(judge.Model.Points.Rule), elsewhere).Triggers, out.Triggers)
	require.Len(t, out.Predictions[2].Chances, len(judge.Model.Horizons), "the model still predicts")
}

// With each report given four times, or one in five left out, the model must see the same steps as its own period gives.
func TestReportsAreResampledToTheModelsPeriod(t *testing.T) {
	judge, regular := eager(t, 1), fixture.Drives(t, 1, 3*time.Second)
	regular.Records = slices.DeleteFunc(regular.Records, func(r schemas.Record) bool { return r.Kind != schemas.KindReport })
	fast, holed := fixture.Batch(schemas.FromA3), fixture.Batch(schemas.FromA3)
	for i := range regular.Records {
		regular.Records[i].Serving = "1"
		if i%5 == 3 {
			regular.Records[i].Cells = regular.Records[i+1].Cells
		} else {
			holed.Records = append(holed.Records, regular.Records[i])
		}
		for _, early := range []time.Duration{20, 10, 0, -10} {
			if i > 0 || early <= 0 {
				record := regular.Records[i]
				record.Time = record.Time.Add(-early * time.Millisecond)
				fast.Records = append(fast.Records, record)
			}
		}
	}
	want := whole(judge, regular)
	out, _ := predictor.NewStage(judge).Handle(holed)
	require.Equal(t, 15, out.Unfit.Resampled)
	require.Subset(t, want.Predictions, out.Predictions)

	out, _ = predictor.NewStage(judge).Handle(fast)
	require.Len(t, out.Predictions, len(fast.Records))
	require.Equal(t, predictor.Unfit{Resampled: len(fast.Records) - len(regular.Records)}, out.Unfit)
	for i, prediction := range want.Predictions[1:] {
		require.Equal(t, prediction.Chances, out.Predictions[4*i+2].Chances)
		require.InDelta(t, max(prediction.TEF-0.03, 0), out.Predictions[4*i+5].TEF, 1e-6, "the countdown runs on between steps")
	}
	require.Len(t, out.Triggers, len(want.Triggers))
}

func join(outputs []predictor.Output) (all predictor.Output) {
	for _, output := range outputs {
		all.Predictions, all.Triggers = append(all.Predictions, output.Predictions...), append(all.Triggers, output.Triggers...)
		all.Preparations = append(all.Preparations, output.Preparations...)
	}
	return all
}

func whole(judge predictor.Judge, batch *schemas.Batch) predictor.Output {
	out, _ := predictor.NewStage(judge).Handle(batch)
	return join([]predictor.Output{out})
}

func TestOutputDoesNotDependOnBatchesOrRestarts(t *testing.T) {
	judges := []predictor.Judge{eager(t, 1), byGeneral(t)}
	fixture.Check(t, func(t *rapid.T) {
		judge := judges[rapid.IntRange(0, 1).Draw(t, "judge")]
		batch := fixture.Stream(t)
		got := join(fixture.Restarting(t, batch, func() stage.Stage[predictor.Output] { return predictor.NewStage(judge) }))
		require.Equal(t, whole(judge, batch), got)
		for _, trigger := range got.Triggers {
			require.NoError(t, trigger.Validate())
		}
		for _, prediction := range got.Predictions {
			require.True(t, prediction.TEF >= 0 && prediction.TEF <= 30, "tef %v", prediction.TEF)
			require.True(t, slices.IsSortedFunc(prediction.Chances, func(a, b schemas.Chance) int { return cmp.Compare(a.Probability, b.Probability) }))
		}
	})
}

func TestCuttingAFeedShortChangesNoEarlierOutput(t *testing.T) {
	judges := []predictor.Judge{eager(t, 1), byGeneral(t)}
	fixture.Check(t, func(t *rapid.T) {
		judge := judges[rapid.IntRange(0, 1).Draw(t, "judge")]
		batch := fixture.Stream(t)
		full := whole(judge, batch)
		batch.Records = batch.Records[:rapid.IntRange(0, len(batch.Records)).Draw(t, "cut")]
		short := whole(judge, batch)
		full.Predictions, full.Triggers = full.Predictions[:len(short.Predictions)], full.Triggers[:len(short.Triggers)]
		full.Preparations = full.Preparations[:len(short.Preparations)]
		require.Equal(t, join([]predictor.Output{full}), short)
	})
}

func TestANewModelPredictsAsIfItHadAlwaysRun(t *testing.T) {
	paper, _ := fixture.Model(t, "paper", 1)
	parts := fixture.Cut(fixture.Drives(t, 3, 24*time.Second), 1200)
	for _, next := range []predictor.Judge{eager(t, 2), byGeneral(t)} {
		always := predictor.NewStage(next)
		always.Handle(parts[0])
		want, _ := always.Handle(parts[1])
		for _, earlier := range []predictor.Judge{predictor.ByRule(policy.PlainRule(2)), eager(t, 1), predictor.ByModel(paper), byGeneral(t)} {
			changed := predictor.NewStage(earlier)
			changed.Handle(parts[0])
			changed.SetJudge(next)
			got, _ := changed.Handle(parts[1])
			require.Equal(t, want.Predictions, got.Predictions)
		}
	}
}

func TestTreesTriggerAlikeWithoutTheirPredictions(t *testing.T) {
	drives, terse := fixture.Drives(t, 3, 12*time.Second), predictor.NewStage(byGeneral(t))
	terse.TriggersOnly = true
	got, _ := terse.Handle(drives)
	require.NotEmpty(t, got.Triggers)
	require.Equal(t, whole(byGeneral(t), drives).Triggers, got.Triggers)
}

func TestANewModelIsWarmedAtItsOwnPeriod(t *testing.T) {
	next, slower := eager(t, 2), eager(t, 1)
	slower.Model.Period *= 2
	for _, period := range []string{"10ms", "30ms", "40ms", "60ms"} {
		simulator := fixture.Simulator(t, "report: {period: "+period+"}", sim.Config{UEs: 3, Duration: 24 * time.Second, Seed: 7})
		drives := fixture.Collect(t, simulator)
		parts := fixture.Cut(drives, len(drives.Records)*2/3)
		always := predictor.NewStage(next)
		always.Handle(parts[0])
		want, _ := always.Handle(parts[1])
		for name, earlier := range map[string]predictor.Judge{"the rule": predictor.ByRule(policy.PlainRule(2)), "a slower model": slower} {
			t.Run(period+" after "+name, func(t *testing.T) {
				changed := predictor.NewStage(earlier)
				changed.Handle(parts[0])
				snapshot, err := changed.Snapshot()
				require.NoError(t, err)
				changed.SetJudge(next)
				restarted := predictor.NewStage(next)
				require.NoError(t, restarted.Restore(snapshot))
				for _, stage := range []*predictor.Stage{changed, restarted} {
					got, _ := stage.Handle(parts[1])
					fixture.RequireSame(t, want.Predictions, got.Predictions)
				}
			})
		}
	}
}

func TestARestartChangesNothingWhenReportsComeVeryFast(t *testing.T) {
	judge, batch := eager(t, 1), fixture.Batch(schemas.FromA3)
	for i := range 13_000 {
		batch.Records = append(batch.Records, fixture.Report("u", i, "a", -80, -80-float32(i%97)/10))
	}
	parts := fixture.Cut(batch, 12_000)
	running, restarted := predictor.NewStage(judge), predictor.NewStage(judge)
	running.Handle(parts[0])
	require.Less(t, running.Live["u"].State.History.Count, 5000, "the history is bounded")
	snapshot, err := running.Snapshot()
	require.NoError(t, err)
	require.NoError(t, restarted.Restore(snapshot))
	want, _ := running.Handle(parts[1])
	got, _ := restarted.Handle(parts[1])
	fixture.RequireSame(t, want.Predictions, got.Predictions)
}

func TestAModelThatLostToTheRuleTriggersByIt(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1)
	m.Points.BeatsRule, m.Points.Rule = false, policy.PlainRule(-1)
	drives := fixture.Drives(t, 2, 8*time.Second)
	served, network := whole(predictor.ByModel(m), drives), whole(predictor.ByOutputs(m), drives)
	require.Equal(t, whole(predictor.ByRule(m.Points.Rule), drives).Triggers, served.Triggers)
	require.Equal(t, m.ID, network.Triggers[0].Model)
	require.Equal(t, network.Predictions, served.Predictions)
}

func TestACountdownThatRollsOverDoesNotCancel(t *testing.T) {
	m, _ := fixture.Model(t, "paper", 1)
	judge := predictor.ByModel(m)
	judge.Known = policy.Point{Signal: policy.Countdown, Enter: -0.1, Keep: -0.2, Targets: 1}
	var memory predictor.Memory
	var out predictor.Output
	for i, step := range []struct{ tef, margin float32 }{{0.05, 2}, {3, 4}, {3, 0}} {
		seen := policy.Observation{UE: "u", Serving: "1", Time: fixture.At(40 * i), Count: 1, Neighbours: [3]string{"2"}, Leads: [3]float32{step.margin - 4}, Settings: m.Settings}
		seen.TimesToTrigger[0] = m.Settings.TimeToTrigger
		judge.Decide(&memory, &predictor.Input{Observation: seen, Known: true, Outputs: []float32{m.Scale.Output(step.tef)}}, &out)
	}
	require.Equal(t, []string{"0 prepare 2 until 500", "80 cancel 2 until 80"}, lines(out.Triggers))
}
