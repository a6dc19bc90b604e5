package inspect_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/estimate"
	"eshop/producers"
	"eshop/producers/inspect"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func judge(t *testing.T, batch *schemas.Batch) *inspect.Findings {
	findings, err := inspect.Inspect(t.Context(), producers.Batches{batch})
	require.NoError(t, err)
	findings.Judge(inspect.Needs{Preparation: 35 * time.Millisecond, UEs: 3, Handovers: 20}, nil)
	return findings
}

func TestTheCounts(t *testing.T) {
	report := fixture.Report
	f := judge(t, fixture.Batch(schemas.FromServing,
		report("u", 0, "a", -80, -90), report("u", 100, "a", -80, -90), report("u", 300, "a", -80, -70), report("u", 400, "b", -80, -70),
		report("u", 9400, "c", -80, -70, -60), report("v", 0, "a", -80),
	))
	require.Equal(t, []int{6, 2, 3, 5, 1, 2, 2, 1, 1}, []int{f.Reports, f.UEs, f.Cells, f.WithNeighbours, f.Gaps, f.Unchanged, f.ServingChanges, f.Handovers, f.Announced})
	require.Equal(t, []float64{0.15, 9, 0.4}, []float64{*f.MedianPeriodS, *f.LongestGapS, *f.WarningS})
	require.Contains(t, (&inspect.Findings{Reports: 2, ServingChanges: 1}).String(), "changes 1 time\n")
}

func TestTheVerdictNamesWhatIsWrong(t *testing.T) {
	drives := fixture.Drives(t, 4, 30*time.Second)
	good := judge(t, drives)
	require.True(t, good.Usable)
	require.InDelta(t, 0.075, *good.LeadS, 1e-9)
	require.Empty(t, good.Notes)
	require.Contains(t, good.String(), "can be predicted")

	stale := map[string][]schemas.Cell{}
	for want, change := range map[string]func(*schemas.Record){
		"no neighbours": func(r *schemas.Record) {
			r.Cells = slices.DeleteFunc(slices.Clone(r.Cells), func(c schemas.Cell) bool { return c.ID != r.Serving })
		},
		"no handovers": func(r *schemas.Record) {
			if r.Kind == schemas.KindA3 {
				r.Kind = schemas.KindA5
			}
		},
		"unseen targets": func(r *schemas.Record) {
			if r.Target != "" {
				r.Target = "0" + r.Target
			}
		},
		"too slow": func(r *schemas.Record) { r.Time = fixture.At(0) + 25*(r.Time-fixture.At(0)) },
		"stale": func(r *schemas.Record) {
			if stale[r.UE] == nil || r.Time%2e6 < 40_000 {
				stale[r.UE] = r.Cells
			}
			r.Cells = stale[r.UE]
		},
	} {
		changed := fixture.Batch(schemas.FromA3, slices.Clone(drives.Records)...)
		for i := range changed.Records {
			change(&changed.Records[i])
		}
		f := judge(t, changed)
		require.False(t, f.Usable)
		require.Nil(t, f.LeadS)
		require.Len(t, f.Reasons, 1, want)
		require.True(t, strings.HasPrefix(f.Reasons[0], want), f.Reasons)
	}
}

func TestCarriersQuantitiesAndNumbersAreNamed(t *testing.T) {
	report := fixture.Report("u", 0, "a", -80, -90, -95)
	report.Cells[0].Carrier, report.Cells[1].Carrier, report.Cells[2].Carrier = "low", "high", "high"
	report.Cells[1].Quality = []schemas.Level{{Quantity: schemas.SINR, Beam: schemas.WholeCell, DB: 3}}
	report.Numbers = map[string]float64{"speed": 3, "advance": 1}
	settings := schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{OffsetDB: new(float32(2))}}
	f := judge(t, fixture.Batch(schemas.FromServing, settings, report))
	require.Equal(t, []any{1, 2, []string{"rsrp", "sinr"}, []string{"advance", "speed"}}, []any{f.UEs, f.Carriers, f.Quantities, f.Numbers})
	require.Regexp(t, `Carriers +2\nQuantities +rsrp, sinr\nNumbers +advance, speed\n`, f.String())
	require.Nil(t, f.Settings)
}

func TestWrongSettingsAreNamedWithTheRemedy(t *testing.T) {
	drives := fixture.Collect(t, fixture.Simulator(t, "base: city", sim.Config{UEs: 40, Duration: 30 * time.Second, Seed: 7}))
	require.True(t, judge(t, drives).Settings.Agree)

	drives.Labelling = schemas.PaperLabelling(schemas.FromA3)
	f := judge(t, drives)
	require.False(t, f.Settings.Agree)
	require.Equal(t, inspect.Setting{TimeToTriggerMS: 40, MarginDB: 4}, f.Settings.Examples[0].Given)
	require.InDelta(t, 320, f.Settings.Examples[0].Estimated.TimeToTriggerMS, 0)
	require.Contains(t, f.String(), "eshop estimate")
	require.Regexp(t, `once its margin has been above \S+ dB for 320 ms`, f.String())
	require.True(t, f.Usable)

	table := schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{OffsetDB: new(float32(2)), TimeToTriggerMS: new(float32(320))}}
	drives.Records = slices.Insert(drives.Records, 0, table)
	require.True(t, judge(t, drives).Settings.Agree)
}

// The simulator's UEs compare the mean of several beams, which its reports do not show.
func TestCombinedBeamsAreNotTakenForWrongSettings(t *testing.T) {
	for _, ues := range []int{2, 5, 20} {
		require.True(t, judge(t, fixture.Drives(t, ues, 30*time.Second)).Settings.Agree, "%d UEs", ues)
	}
}

// crossing has one UE that hears cell b rise past its serving cell a, and reports it. Each report is changed before it is added.
func crossing(event schemas.Kind, settings schemas.Settings, change func(*schemas.Record)) *schemas.Batch {
	records := []schemas.Record{{Kind: schemas.KindSettings, Settings: &settings}}
	for step := range 11 {
		report := fixture.Report("u", 40*step, "a", -90, -94.5+float32(step))
		report.Cells[0].Carrier, report.Cells[1].Carrier = "n78", "n78"
		change(&report)
		records = append(records, report)
	}
	records = append(records, fixture.Event(event, "u", 400, "b"), fixture.Event(schemas.KindClose, "u", 400, ""))
	return fixture.Batch(schemas.FromA3, records...)
}

func unchanged(*schemas.Record) {}

func TestHandoversThatTheSettingsRuleOutAreNamed(t *testing.T) {
	elsewhere := func(r *schemas.Record) { r.Cells[1].Carrier = "n1" }
	for cause, c := range map[estimate.Cause]struct {
		settings schemas.Settings
		change   func(*schemas.Record)
		note     string
	}{
		estimate.NoEvent:         {schemas.Settings{Cell: "a", Event: schemas.EventNone}, unchanged, `event=none.*"a"`},
		estimate.NotAllowed:      {schemas.Settings{Cell: "a", Neighbour: "b", Allowed: new(false)}, unchanged, `allowed=false.*"b" from cell "a"`},
		estimate.MissingQuantity: {schemas.Settings{Quantity: new(schemas.RSRQ)}, unchanged, `11 of the reports.*rsrq`},
		estimate.OtherCarrier:    {schemas.Settings{}, elsewhere, `"b" on "n1" from cell "a" on "n78".*allowed=true`},
		estimate.UnknownCarrier:  {schemas.Settings{}, func(r *schemas.Record) { r.ServingCarrier = "N78" }, `"N78" where cell "a" is on "n78"`},
	} {
		f := judge(t, crossing(schemas.KindA3, c.settings, c.change))
		require.Len(t, f.Obstacles, 1, cause)
		require.Equal(t, []any{cause, 1, false}, []any{f.Obstacles[0].Cause, f.Settings.RuledOut, f.Settings.Agree})
		require.Regexp(t, `(?s)Settings +rule out 1 of 1 handover\n.*`+c.note, f.String())
		require.Contains(t, f.Reasons, "ruled out: the settings in force allow no trigger for 1 of 1 handovers")
	}
	f := judge(t, crossing(schemas.KindA3, schemas.Settings{Cell: "a", Neighbour: "b", Allowed: new(true)}, elsewhere))
	require.Empty(t, f.Obstacles)
	require.True(t, f.Settings.Agree)
}

func TestReportsWithoutCandidatesAreNamedInAFeedWithoutEvents(t *testing.T) {
	batch := crossing(schemas.KindHandover, schemas.Settings{}, func(r *schemas.Record) { r.ServingCarrier = "N78" })
	batch.Labelling.Source = schemas.FromServing
	require.Contains(t, judge(t, batch).String(), "No trigger can come from 11 of the reports, as none of a report's cells is on its serving_carrier")
}

func TestA3ReportsOfUnmeasuredCellsAreNotTakenForNone(t *testing.T) {
	f := judge(t, crossing(schemas.KindA3, schemas.Settings{}, func(r *schemas.Record) { r.Cells[1].ID = "c" }))
	require.Contains(t, f.String(), "not checked, as no A3 report's target")
}

func TestIgnoredEventReportsAreNamed(t *testing.T) {
	f := judge(t, crossing(schemas.KindA5, schemas.Settings{Cell: "a", Event: schemas.EventA3}, unchanged))
	require.Contains(t, f.String(), `Ignored 1 A5 report from where the event in force is a3, such as cell "a"`)
	f = judge(t, crossing(schemas.KindA3, schemas.Settings{Cell: "a", Event: schemas.EventA5}, unchanged))
	require.Contains(t, f.String(), "Ignored 1 A3 report from where the event in force is a5")
	require.Zero(t, judge(t, crossing(schemas.KindA5, schemas.Settings{Event: schemas.EventBoth}, unchanged)).IgnoredEvents)
}

func TestAnotherCarrierDoesNotShortenTheWarning(t *testing.T) {
	f := judge(t, crossing(schemas.KindA3, schemas.Settings{}, func(r *schemas.Record) {
		r.Cells = append(r.Cells, schemas.Cell{ID: "layer", Carrier: "n1", RSRP: -60})
	}))
	require.InDelta(t, 0.4, *f.WarningS, 0)
}
