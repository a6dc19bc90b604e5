package inspect_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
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
