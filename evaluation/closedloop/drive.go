package closedloop

import (
	"context"
	"time"

	"eshop/predictor"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

// Mode is how a closed loop ran.
type Mode string

// The modes.
const (
	InProcess Mode = "in lockstep, without a bus"
	Lockstep  Mode = "in lockstep over the bus"
	RealTime  Mode = "in real time over the bus"
)

// Drive is one run in closed loop.
type Drive struct {
	Mode Mode           `json:"mode"`
	Logs []handover.Log `json:"-"`
	// Triggers counts them by the model that decided.
	Triggers map[string]int `json:"triggers"`
	// Unanswered counts the bursts during which the predictor was silent.
	Unanswered int `json:"unanswered_bursts"`
	// Behind counts those that a run in real time published late.
	Behind int `json:"late_bursts"`
	delays []time.Duration
}

// Receive counts a trigger that reaches the gNB a delay after its report did.
func (d *Drive) Receive(trigger schemas.Trigger, uplink, delay time.Duration) handover.Advice {
	if d.Triggers == nil {
		d.Triggers = map[string]int{}
	}
	d.Triggers[trigger.Model]++
	d.delays = append(d.delays, delay)
	return handover.Advice{Trigger: trigger, Arrives: trigger.Time.Add(uplink + delay)}
}

// advisedBy returns an adviser that is the predictor's own stage, with no bus between. It counts the triggers in the drive.
func (d *Drive) advisedBy(judge predictor.Judge, delays *handover.Settings) sim.Adviser {
	stage := predictor.NewFinalStage(judge, nil)
	stage.TriggersOnly = true
	return func(batch *schemas.Batch, _ schemas.Time) (advice []handover.Advice, _ error) {
		output, _ := stage.Handle(batch) // The simulator sends no late records.
		for _, trigger := range output.Triggers {
			advice = append(advice, d.Receive(trigger, delays.Report, delays.Trigger))
		}
		return advice, nil
	}
}

// Advised closes the loop under ESHOP, in process.
func Advised(ctx context.Context, simulator *sim.Simulator, judge predictor.Judge) (drive Drive, err error) {
	drive.Mode = InProcess
	drive.Logs, err = simulator.RunOne(ctx, sim.Trial{Scheme: handover.ESHOP, Adviser: drive.advisedBy(judge, &simulator.Scenario.Handover)})
	return drive, err
}
