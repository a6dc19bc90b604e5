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
