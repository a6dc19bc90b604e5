package candidate_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/internal/snapshot"
	"eshop/predictor/candidate"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/schemas"
)

// ramp reports every period for 3 s. The neighbour b gains 4 dB a second on the serving cell, and ends 5 dB above it.
func ramp(period int, criteria *schemas.Criteria) *candidate.Report {
	var observer policy.Observer
	last := &candidate.Report{Seen: new(policy.Observation), Track: new(candidate.Track), Preparation: 35 * time.Millisecond}
	for ms := 3000 % period; ms <= 3000; ms += period {
		record := fixture.Report("u", ms, "a", -80, -87+0.004*float32(ms), -100)
		last.Report = &episodes.Report{Time: record.Time, Serving: "a", Cells: record.Cells, Interval: time.Duration(period) * time.Millisecond, Criteria: criteria}
		observer.Reset()
		last.Track.Add(last.Seen, observer.Observe(last.Report, last.Seen), criteria)
	}
	return last
}

// named returns the best candidate's features of that name.
func named(report *candidate.Report, name string) (values []float32) {
	var encoder candidate.Encoder
	encoder.Encode(report, 0)
	for i, own := range candidate.Names(nil) {
		if own == name {
			values = append(values, encoder.Row[i])
		}
	}
	return values
}

var paper = &schemas.Criteria{EventSettings: schemas.PaperSettings()}

func TestThePastIsReadByTimeAtAnyRate(t *testing.T) {
	for _, period := range []int{1, 10, 40, 120, 500, 1000} {
		report := ramp(period, paper)
		require.InDeltaSlice(t, []float32{1}, named(report, "lead"), 1e-3, period)
		require.InDeltaSlice(t, []float32{0.32, 0.64, 0.96, 1.44, 1.92, 2.88, 4.32, 6.72, 10.24}, named(report, "lead_rise"), 1e-2, period)
		require.InDeltaSlice(t, []float32{4, 4, 4}, named(report, "slope"), 2e-2, period)
		stored, err := snapshot.Write(0, report.Track.Fields)
		require.NoError(t, err)
		require.Less(t, len(stored), 3000, "a track is bounded")
	}
}

func TestLeadsAndTimersFollowThePairsOwnSettings(t *testing.T) {
	own := &schemas.Criteria{EventSettings: paper.EventSettings, Pairs: []schemas.Pair{{Neighbour: "b", OffsetDB: 1, TimeToTrigger: 320 * time.Millisecond}}}
	report := ramp(40, own)
	require.InDeltaSlice(t, []float32{2}, named(report, "lead"), 1e-3)
	require.InDeltaSlice(t, []float32{5}, named(report, "margin"), 1e-3)
	// The lead passed 0.5 dB 375 ms ago. For a report within the notice of 75 ms, its timer must have run 245 ms.
	require.InDelta(t, 0.130, named(report, "timer_spare_s")[2], 1e-3)
	require.InDeltaSlice(t, []float32{2 - 4*0.245}, named(report, "timed_lead"), 1e-3)
}

func TestQualityAndNumbersAreFeaturesWhereAReportHasThem(t *testing.T) {
	report := ramp(40, paper)
	require.Equal(t, []float32{candidate.Missing, candidate.Missing}, named(report, "quality_margin"))
	for i, level := range []float32{3, 10} {
		report.Cells[i].Quality = []schemas.Level{{Quantity: schemas.SINR, Beam: schemas.WholeCell, DB: level}}
	}
	require.Equal(t, []float32{candidate.Missing, 7}, named(report, "quality_margin"))

	report.Numbers = map[string]float64{"speed": 12}
	numbers := []string{"height", "speed"}
	var encoder candidate.Encoder
	encoder.Encode(report, 0)
	encoder.AddSite(report, 0, 0, numbers)
	first := slices.Index(candidate.Names(numbers), "number")
	require.Equal(t, []float32{candidate.Missing, 12}, encoder.Row[first:first+2])
}

func TestATableFindsEachOfItsPlacesAndNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, count := range []int{0, 1, 2, 3, 1000} {
		keys, values := make([]candidate.Hash, count), make([]candidate.Statistics, count)
		for i := range keys {
			keys[i] = candidate.Hash(random.Uint32() &^ 1)
			values[i][candidate.UEs] = float32(i + 1)
		}
		slices.Sort(keys)
		places, err := candidate.NewPlaces(keys, values)
		require.NoError(t, err)
		for i, key := range keys {
			require.Equal(t, values[i], *places.Find(key))
			require.Equal(t, candidate.Unseen, *places.Find(key + 1))
		}
		require.Equal(t, candidate.Unseen, *places.Find(1))
	}
	_, err := candidate.NewPlaces([]candidate.Hash{2, 1}, make([]candidate.Statistics, 2))
	require.Error(t, err)
}
