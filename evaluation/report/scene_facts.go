package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"eshop/producers/simulator/radio"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

var environmentNames = map[radio.Environment]string{radio.UMi: "UMi", radio.UMa: "UMa"}

// sceneFacts lists the scenario's main settings, each under a heading.
func sceneFacts(simulator *sim.Simulator) [][2]string {
	s := &simulator.Scenario
	slowest := slices.MinFunc(s.Routes, func(a, b scenario.Route) int { return cmp.Compare(a.Speed[0], b.Speed[0]) }).Speed[0]
	fastest := slices.MaxFunc(s.Routes, func(a, b scenario.Route) int { return cmp.Compare(a.Speed[1], b.Speed[1]) }).Speed[1]
	return [][2]string{
		{"Radio", fmt.Sprintf("%s at %g GHz, line of sight %s, site seed %d",
			environmentNames[s.Radio.Environment], s.Radio.CarrierGHz, strings.ReplaceAll(string(s.Radio.LineOfSight), "-", " "), s.SiteSeed)},
		{"Cells", describeCells(simulator)},
		{"Speed", span(slowest, fastest) + " m/s"},
		{"Measurement", fmt.Sprintf("SSBs every %s, filter coefficient %d on %s, %s",
			s.Measurement.SSBPeriod, s.Measurement.FilterCoefficient, s.Measurement.FilterBasis, describeReports(&s.Report))},
		{"Event", describeEvent(s)},
		{"Preparation", fmt.Sprintf("%s within a gNB, %s between two",
			span(s.Handover.IntraGNB.Total(0), s.Handover.IntraGNB.Total(1)), span(s.Handover.InterGNB.Total(0), s.Handover.InterGNB.Total(1)))},
	}
}

func describeCells(simulator *sim.Simulator) string {
	text := fmt.Sprintf("%d, each with %d beams at %g dBm", simulator.Radio.Cells, simulator.Radio.Beams, simulator.Scenario.Radio.PowerDBm)
	for _, second := range simulator.Scenario.Carriers()[1:] {
		text += fmt.Sprintf("; and %d at %g GHz, which serve no UE and are not on the maps", len(second.CellIDs()), second.Radio.CarrierGHz)
	}
	return text
}

func describeReports(report *scenario.Report) string {
	shortest := slices.Min(append(slices.Clip(report.Periods), report.Period))
	text := "reports every " + span(shortest, report.Period)
	if report.EventsOnly > 0 {
		text += fmt.Sprintf(", or from %.3g%% of UEs only with an event", 100*report.EventsOnly)
	}
	return text
}

func describeEvent(s *scenario.Scenario) string {
	text := fmt.Sprintf("A3, %g dB offset", s.Event.OffsetDB)
	if s.Event.Kind == schemas.KindA5 {
		text = s.Labelling().Event.String()
	}
	text += fmt.Sprintf(", %g dB hysteresis, %s time-to-trigger", s.Event.HysteresisDB, s.Event.TimeToTrigger)
	cells, pairs := 0, 0
	for _, record := range s.SettingsRecords() {
		if record.Neighbour == "" {
			cells++
		} else {
			pairs++
		}
	}
	if cells+pairs > 0 {
		text += fmt.Sprintf("; %d cells and %d pairs have settings of their own", cells, pairs)
	}
	return text
}

func span[T comparable](least, most T) string {
	if least == most {
		return fmt.Sprint(least)
	}
	return fmt.Sprint(least, " to ", most)
}
