// Package loop closes the loop over the bus: a simulated gNB publishes its UEs' reports, and acts on the
// triggers of whichever predictor runs in the namespace. Of eshop it imports schemas, bus, the
// producers' packages, predictor and study.
package loop

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/predictor"
	"eshop/producers"
	"eshop/producers/handover"
	"eshop/producers/sim"
	"eshop/schemas"
	"eshop/trainer/study"
)

// DefaultPatience is how long a predictor may be silent before a lockstep run goes on without it.
const DefaultPatience = 5 * time.Second

// Loop says how to run one.
type Loop struct {
	Bus *bus.Bus
	Log zerolog.Logger
	// RealTime keeps pace with the clock, and each trigger takes as long as it really does. Otherwise the
	// run is in lockstep: each burst waits for the predictor, and triggers take the scenario's delay.
	RealTime bool
	Patience time.Duration
}

// Run drives the simulator's UEs under ESHOP. If ctx ends, it closes them before it returns the error.
func (l Loop) Run(ctx context.Context, simulator *sim.Simulator) (study.Drive, error) {
	// The predictor would refuse a second run of the same UEs as a repeat.
	last, err := l.Bus.Last(ctx, schemas.Reports)
	if err != nil {
		return study.Drive{}, err
	}
	config := simulator.Config()
	config.Tag = fmt.Sprint("-loop", last.Sequence)
	if simulator, err = simulator.With(simulator.Scenario, config); err != nil {
		return study.Drive{}, err
	}
	listener, err := l.Bus.Listen(ctx, predictor.StageName)
	if err != nil {
		return study.Drive{}, err
	}
	defer listener.Close()
	g := &gnb{Loop: l, ctx: ctx, listener: listener, simulator: simulator, drive: study.Drive{Mode: study.Lockstep}}
	if l.RealTime {
		g.drive.Mode = study.RealTime
	}
	g.drive.Logs, err = simulator.Run(ctx, handover.ESHOP, g.advise)
	return g.drive, err
}

// gnb is one run's end of the bus.
type gnb struct {
	Loop
	ctx       context.Context
	listener  *bus.Listener
	simulator *sim.Simulator
	clock     producers.Clock
	now       schemas.Time
	alone     bool // the predictor has fallen silent
	drive     study.Drive
}

func (g *gnb) advise(batch *schemas.Batch, next schemas.Time) ([]handover.Advice, error) {
	var log producers.Log = g.listener
	if g.RealTime {
		batch, log = g.clock.Stamp(batch), g.Bus
	}
	if _, err := producers.Publish(context.WithoutCancel(g.ctx), producers.Batches{batch}, log); err != nil {
		return nil, err
	}
	if g.RealTime {
		g.clock.Await(g.ctx, next)
	} else {
		g.awaitPredictor()
	}
	advice := g.collect()
	g.now = next
	return advice, nil
}

func (g *gnb) awaitPredictor() {
	if !g.alone || g.listener.Stirred() {
		wasAlone := g.alone
		if g.alone = !g.listener.CatchUp(g.ctx, g.Patience); g.alone && !wasAlone && g.ctx.Err() == nil {
			g.Log.Warn().Msgf("no predictor has answered in namespace %s for %s; handovers fall back to legacy until one does", g.Bus.Namespace, g.Patience)
		}
	}
	if g.alone {
		g.drive.Unanswered++
	}
}

// collect leaves out other producers' triggers, and any message that is none.
func (g *gnb) collect() (advice []handover.Advice) {
	delays := &g.simulator.Scenario.Handover
	for _, heard := range g.listener.Take() {
		trigger, err := schemas.UnmarshalTrigger(heard.Data)
		if err != nil || !strings.HasPrefix(trigger.UE, g.simulator.Prefix) {
			continue
		}
		delay := max(delays.Trigger, g.now.Sub(trigger.Time)) // a predictor that comes back is late
		if g.RealTime {
			delay = schemas.TimeOf(heard.At).Sub(trigger.Time)
			trigger.Time, trigger.Expires = trigger.Time-g.clock.Shift, trigger.Expires-g.clock.Shift
		}
		advice = append(advice, g.drive.Receive(trigger, delays.Report, delay))
	}
	return advice
}
