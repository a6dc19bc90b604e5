// Package gnb closes the loop over the bus: a simulated gNB publishes its UEs' reports, and acts on the
// triggers of whichever predictor runs in the namespace. Of eshop it imports schemas, bus, the
// producers' packages, predictor and closedloop.
package gnb

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"eshop/evaluation/closedloop"
	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/predictor"
	"eshop/producers"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

// DefaultTimeout is how long a predictor may be silent before a lockstep run goes on without it.
const DefaultTimeout = 5 * time.Second

// Loop says how to run a closed loop.
type Loop struct {
	Bus *bus.Bus
	Log zerolog.Logger
	// RealTime keeps pace with the clock, and each trigger takes as long as it really does. Otherwise the
	// run is in lockstep: each burst waits for the predictor, and triggers take the scenario's delay.
	RealTime bool
	Timeout  time.Duration
}

// Run drives the simulator's UEs under ESHOP. If ctx ends, it closes them before it returns the error.
func (l Loop) Run(ctx context.Context, simulator *sim.Simulator) (closedloop.Drive, error) {
	// The predictor would refuse a second run of the same UEs as a repeat.
	config := simulator.Config()
	config.Tag = "-" + strings.ToLower(rand.Text()[:8])
	simulator, err := simulator.With(simulator.Scenario, config)
	if err != nil {
		return closedloop.Drive{}, err
	}
	listener, err := producer.Listen(ctx, l.Bus, predictor.StageName)
	if err != nil {
		return closedloop.Drive{}, err
	}
	defer listener.Close()
	g := &station{Loop: l, ctx: ctx, listener: listener, simulator: simulator, drive: closedloop.Drive{Mode: closedloop.Lockstep}}
	if l.RealTime {
		g.drive.Mode = closedloop.RealTime
	}
	g.drive.Logs, err = simulator.RunOne(ctx, sim.Trial{Scheme: handover.ESHOP, Adviser: g.advise})
	return g.drive, err
}

// station is the simulated gNB of one run. It publishes reports and collects triggers.
type station struct {
	Loop
	ctx               context.Context
	listener          *producer.Listener
	simulator         *sim.Simulator
	clock             producers.Clock
	now               schemas.Time
	isPredictorSilent bool
	drive             closedloop.Drive
}

func (g *station) advise(batch *schemas.Batch, next schemas.Time) ([]handover.Advice, error) {
	if g.RealTime {
		batch = g.clock.Stamp(batch)
	}
	if _, err := producers.Publish(context.WithoutCancel(g.ctx), producers.Batches{batch}, g.listener); err != nil {
		return nil, err
	}
	wasSilent := g.isPredictorSilent
	if g.RealTime {
		g.keepPace(next)
	} else if !g.isPredictorSilent || g.listener.HasProgressed() {
		g.isPredictorSilent = !g.listener.CatchUp(g.ctx, g.Timeout)
	}
	if g.isPredictorSilent && g.ctx.Err() == nil {
		g.drive.Unanswered++
		if !wasSilent {
			g.Log.Warn().Msgf("no predictor answers in namespace %s; handovers fall back to legacy until one does", g.Bus.Namespace)
		}
	}
	advice := g.collect()
	g.now = next
	return advice, nil
}

// hiccup is the longest pause in real time that counts neither as a silent predictor nor as a late burst.
// A shorter one still shows in the triggers' delay.
const hiccup = 100 * time.Millisecond

func (g *station) keepPace(next schemas.Time) {
	if !g.clock.IsStarted() { // No UE has reported yet, so there is no pace to keep.
		return
	}
	if next > g.now && schemas.TimeOf(time.Now().Add(-hiccup)) > next+g.clock.Shift {
		g.drive.Behind++
	}
	g.clock.Await(g.ctx, next)
	g.isPredictorSilent = g.listener.IsSilent(hiccup + g.simulator.Scenario.Report.Period)
}

// collect returns the triggers that have arrived. It skips those for other producers' UEs, and messages that are not triggers.
func (g *station) collect() (advice []handover.Advice) {
	delays := &g.simulator.Scenario.Handover
	for _, heard := range g.listener.Take() {
		trigger, err := schemas.UnmarshalTrigger(heard.Data)
		if err != nil || !strings.HasPrefix(trigger.UE, g.simulator.Prefix) {
			continue
		}
		delay := max(delays.Trigger, g.now.Sub(trigger.Time)) // A predictor that comes back from a silence is late.
		if g.RealTime {
			delay = schemas.TimeOf(heard.At).Sub(trigger.Time)
			trigger.Time, trigger.Expires = trigger.Time-g.clock.Shift, trigger.Expires-g.clock.Shift
		}
		advice = append(advice, g.drive.Receive(trigger, delays.Report, delay))
	}
	return advice
}
