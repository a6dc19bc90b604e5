package events_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/processors/events"
	"eshop/schemas"
)

var paper = new(events.ConfigOf(schemas.PaperLabelling(schemas.FromMachine)))

// play samples cells a, which serves, b and c every 20 ms, and returns the reports.
func play(config *events.Config, samples ...[]float32) (reports []events.Report) {
	var machine events.Machine
	for i, levels := range samples {
		reports = step(&machine, config, fixture.Report("u", 20*i, "a", levels...), reports)
	}
	return reports
}

func step(machine *events.Machine, config *events.Config, sample schemas.Record, reports []events.Report) []events.Report {
	take := func(now schemas.Time) {
		for report, ok := machine.Next(now, config); ok; report, ok = machine.Next(now, config) {
			reports = append(reports, report)
		}
	}
	take(sample.Time - 1)
	machine.Measure(sample.Time, sample.Serving, sample.Cells, config)
	take(sample.Time)
	return reports
}

func milliseconds(time schemas.Time) int { return int(time.Sub(fixture.At(0)).Milliseconds()) }

// reportTimes samples a neighbour's margin, and returns the T0 of each A3 report in ms.
func reportTimes(t *testing.T, margins ...float32) (times []int) {
	var samples [][]float32
	for _, margin := range margins {
		samples = append(samples, []float32{-80, -80 + margin})
	}
	for _, report := range play(paper, samples...) {
		require.Equal(t, events.Report{Cell: "b", Since: report.Time.Add(-40 * time.Millisecond), Time: report.Time}, report)
		times = append(times, milliseconds(report.Since))
	}
	return times
}

func TestA3(t *testing.T) {
	require.Equal(t, []int{20}, reportTimes(t, 0, 5, 5, 5, 5, 5, 5), "reported once")
	require.Empty(t, reportTimes(t, 4, 4, 4, 4), "the inequality is strict")
	require.Equal(t, []int{60}, reportTimes(t, 5, 5, 4, 5, 5, 5), "a failed entering test at the timer's instant aborts")
	require.Equal(t, []int{0}, reportTimes(t, 5, 5, 5, 2, 2, 2, 2, 5, 5, 5), "within the hysteresis it has not left")
	require.Equal(t, []int{0}, reportTimes(t, 5, 5, 5, 1, 1, 5, 5, 5), "leaving takes a time-to-trigger too")
	require.Equal(t, []int{120}, reportTimes(t, 5, 5, 5, 1, 1, 1, 5, 5, 5)[1:], "having left, it is reported again")
}

func TestOfTwoNeighboursAtOnceTheStrongerIsReported(t *testing.T) {
	var machine events.Machine
	machine.Measure(0, "a", fixture.Report("u", 0, "a", -80, -74, -73).Cells, paper)
	_, early := machine.Next(39_999, paper)
	require.False(t, early)
	report, _ := machine.Next(1e6, paper)
	require.Equal(t, events.Report{Cell: "c", Time: 40_000}, report)
}

func TestEachEventsInequalities(t *testing.T) {
	offsets := map[string]float32{"a": 1, "b": 3}
	for _, c := range []struct {
		config                       events.Config
		cell                         string
		short, enters, stays, leaves []float32
	}{
		{events.Config{Kind: events.A1, Threshold1: -90}, "a", []float32{-88, -70}, []float32{-87, -99}, []float32{-92, -99}, []float32{-93, -70}},
		{events.Config{Kind: events.A2, Threshold1: -90}, "a", []float32{-92, -99}, []float32{-93, -70}, []float32{-88, -70}, []float32{-87, -99}},
		{events.Config{Kind: events.A3, OffsetDB: 3, CellOffsets: offsets}, "b", []float32{-90, -87}, []float32{-90, -86}, []float32{-90, -91}, []float32{-90, -92}},
		{events.Config{Kind: events.A4, Threshold1: -90, CellOffsets: offsets}, "b", []float32{-99, -91}, []float32{-70, -90}, []float32{-70, -95}, []float32{-99, -96}},
		{events.Config{Kind: events.A5, Threshold1: -90, Threshold2: -95}, "b", []float32{-92, -70}, []float32{-93, -92}, []float32{-88, -97}, []float32{-87, -70}},
		{events.Config{Kind: events.A5, Threshold1: -90, Threshold2: -95}, "b", []float32{-99, -93}, []float32{-93, -92}, []float32{-88, -97}, []float32{-99, -98}},
	} {
		c.config.HysteresisDB, c.config.ReportOnLeave = 2, true
		require.Equal(t, []events.Report{
			{Cause: events.Entered, Cell: c.cell, Since: fixture.At(20), Time: fixture.At(20)},
			{Cause: events.Left, Cell: c.cell, Since: fixture.At(60), Time: fixture.At(60)},
		}, play(&c.config, c.short, c.enters, c.stays, c.leaves), c.config.Kind)
	}
}

func TestEventsMatchNS3(t *testing.T) {
	var file struct {
		Suites []struct {
			Samples []struct {
				Time      int      `json:"t_ms"`
				Serving   float32  `json:"serving_dbm"`
				Neighbour *float32 `json:"neighbour_dbm"`
			}
			Cases []struct {
				ID, Event  string
				Threshold1 float32 `json:"threshold1_dbm"`
				Threshold2 float32 `json:"threshold2_dbm"`
				Offset     float32 `json:"a3_offset_db"`
				Hysteresis float32 `json:"hysteresis_db"`
				TTT        int     `json:"ttt_ms"`
				Interval   int     `json:"report_interval_ms"`
				OnLeave    bool    `json:"report_on_leave"`
				Times      []int   `json:"expected_report_ms"`
				Indices    []int   `json:"expected_serving_rsrp_index"`
			}
		}
	}
	text, err := os.ReadFile(fixture.Shared(t, "oracles/ue-measurement-events-ns3.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &file))
	cases := 0
	for _, suite := range file.Suites {
		for _, c := range suite.Cases {
			config := events.Config{
				Kind: events.Kind(c.Event[1] - '0'), OffsetDB: c.Offset, HysteresisDB: c.Hysteresis, Threshold1: c.Threshold1, Threshold2: c.Threshold2,
				TimeToTrigger: time.Duration(c.TTT) * time.Millisecond, ReportInterval: time.Duration(c.Interval) * time.Millisecond, ReportOnLeave: c.OnLeave,
			}
			var machine events.Machine
			var reports []events.Report
			for _, sample := range suite.Samples {
				levels := []float32{sample.Serving}
				if sample.Neighbour != nil {
					levels = append(levels, *sample.Neighbour)
				}
				reports = step(&machine, &config, fixture.Report("u", sample.Time, "a", levels...), reports)
			}
			times, indices := []int{}, []int{}
			for _, report := range reports {
				held := suite.Samples[milliseconds(report.Time)/200-1]
				times, indices = append(times, milliseconds(report.Time)), append(indices, int(events.Quantise(held.Serving))+141) // LTE's scale
			}
			require.Equal(t, c.Times, times, c.ID)
			require.Equal(t, c.Indices, indices, c.ID)
			cases++
		}
	}
	require.Equal(t, 49, cases)
}

func TestALeadMeansTheSameUnderEitherEvent(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		level := func(name string) float32 { return float32(rapid.IntRange(-100, -85).Draw(t, name)) }
		labelling := schemas.PaperLabelling(schemas.FromMachine)
		labelling.TimeToTrigger = 0
		if rapid.Bool().Draw(t, "a5") {
			labelling.Event = schemas.Event{A5: true, Threshold1: level("threshold1"), Threshold2: level("threshold2")}
		}
		own, neighbour := level("own"), level("neighbour")
		entered := len(play(new(events.ConfigOf(labelling)), []float32{own, neighbour})) > 0
		require.Equal(t, entered, events.Margin(labelling.Event, schemas.PaperOffsetDB, own, neighbour) > labelling.EntryMargin())
	})
}

func TestCellQualityAndQuantisation(t *testing.T) {
	quality := func(most int, threshold float32) float32 {
		return events.CellQuality([]float32{-90, -80, -100, -80}, most, threshold)
	}
	require.InDelta(t, -80, quality(1, -156), 0)
	require.InDelta(t, -81.55, quality(3, -156), 0.01, "a mean of powers, not of dB")
	require.InDelta(t, -80, quality(3, -90), 1e-4, "only beams above the threshold")
	require.InDelta(t, -80, quality(3, -70), 0, "none above it")
	for level, want := range map[float32]float32{-80: -80, -80.01: -81, -156: -156, -156.5: -157, -300: -157, -12: -31} {
		require.InDelta(t, want, events.Quantise(level), 0)
	}
}

func TestFilterKeepsItsTimeConstant(t *testing.T) {
	const nominal = 400 * time.Millisecond
	require.InDelta(t, 0.5, events.FilterWeight(4, nominal, nominal), 1e-6)
	require.InDelta(t, 0.0172, events.FilterWeight(4, nominal, 10*time.Millisecond), 1e-4)
	require.InDelta(t, 1, events.FilterWeight(0, nominal, 10*time.Millisecond), 1e-6)
}

func TestANewTimeToTriggerStartsARunningTimerAgain(t *testing.T) {
	var machine events.Machine
	longer := *paper
	longer.TimeToTrigger = 80 * time.Millisecond
	reports := step(&machine, paper, fixture.Report("u", 0, "a", -80, -70), nil)
	for ms := 20; ms < 200; ms += 20 {
		reports = step(&machine, &longer, fixture.Report("u", ms, "a", -80, -70), reports)
	}
	require.Equal(t, []events.Report{{Cell: "b", Since: fixture.At(20), Time: fixture.At(100)}}, reports)
}
