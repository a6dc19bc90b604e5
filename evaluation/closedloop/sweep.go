package closedloop

import (
	"cmp"
	"fmt"
	"slices"

	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

// These are the values of the five configuration sets of TR 36.839, with 320 ms, and with two larger offsets that can do better at millimetre waves.
var (
	sweptOffsetsDB        = []float32{-1, 1, 2, 3, 4, 6}
	sweptTimesToTriggerMs = []float32{40, 80, 160, 320, 480}
)

// Fixed is how legacy does with one offset and one time-to-trigger in every cell.
type Fixed struct {
	OffsetDB        float32 `json:"offset_db"`
	TimeToTriggerMs float32 `json:"time_to_trigger_ms"`
	Outcome
}

func sweep() (all []Fixed) {
	for _, timeToTrigger := range sweptTimesToTriggerMs {
		for _, offset := range sweptOffsetsDB {
			all = append(all, Fixed{OffsetDB: offset, TimeToTriggerMs: timeToTrigger})
		}
	}
	return all
}

// Name says what the setting is.
func (f *Fixed) Name() string { return fmt.Sprintf("%g dB, %g ms", f.OffsetDB, f.TimeToTriggerMs) }

// trial gives each cell the network's hysteresis too. The pairs keep their individual offsets, which may be there to balance load.
func (f *Fixed) trial(simulator *sim.Simulator) sim.Trial {
	trial := sim.Trial{Scheme: handover.Legacy}
	for _, cell := range simulator.CellIDs {
		settings := &schemas.Settings{
			Cell: cell, OffsetDB: new(f.OffsetDB), TimeToTriggerMS: new(f.TimeToTriggerMs), HysteresisDB: new(simulator.Scenario.Event.HysteresisDB),
		}
		trial.Settings = append(trial.Settings, schemas.Record{Kind: schemas.KindSettings, Settings: settings})
	}
	return trial
}

// BestFixed returns the setting with the fewest ping-pongs of those that fail as seldom as the outcome, or nil if none does.
// Both are counted by the hour, as needless handovers make either a smaller share.
func BestFixed(all []Fixed, outcome Outcome) (best *Fixed) {
	for i := range all {
		fixed := &all[i]
		isAsSafe := fixed.FailuresPerHour.Value <= outcome.FailuresPerHour.Value
		if isAsSafe && (best == nil || cmp.Or(byPingPongs(*fixed, *best), byFailures(*fixed, *best)) < 0) {
			best = fixed
		}
	}
	return best
}

// SafestFixed returns the setting with the fewest failures by the hour, and of several the one with the fewest ping-pongs.
func SafestFixed(all []Fixed) Fixed {
	return slices.MinFunc(all, func(a, b Fixed) int { return cmp.Or(byFailures(a, b), byPingPongs(a, b)) })
}

func byFailures(a, b Fixed) int { return cmp.Compare(a.FailuresPerHour.Value, b.FailuresPerHour.Value) }

func byPingPongs(a, b Fixed) int {
	return cmp.Compare(a.PingPongsPerHour.Value, b.PingPongsPerHour.Value)
}
