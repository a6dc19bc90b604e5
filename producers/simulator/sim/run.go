package sim

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/mro"
	"eshop/schemas"
)

// Adviser closes the loop. It is given each burst's records, which may be none, and the time of the
// next burst. It returns the triggers that it has by then, each UE's in order of arrival.
// If cells have settings of their own, those come in a batch before the first burst's.
type Adviser func(batch *schemas.Batch, next schemas.Time) ([]handover.Advice, error)

// Trial is one way of running the network.
type Trial struct {
	Scheme handover.Scheme
	// Adviser may be nil.
	Adviser Adviser
	// Settings override the scenario's from the start.
	Settings []schemas.Record
	// Optimiser, if set, changes the pairs' individual offsets as the run goes on. The run begins with those that it has by then.
	Optimiser *mro.Optimiser
	// IsEndless leaves the attempts out of the logs, where they would grow without bound.
	IsEndless bool
}

// NewOptimiser returns one that starts from the scenario's settings.
func (s *Simulator) NewOptimiser() *mro.Optimiser { return mro.New(s.settingsRecords) }

// Run drives the UEs through each trial, and returns what that cost each UE, by trial. The radio is most of the work, and
// is computed once for all trials. In each, the UEs compete for the cells' contexts.
// If ctx ends, the UEs are closed and their logs so far come with the error.
func (s *Simulator) Run(ctx context.Context, trials ...Trial) ([][]handover.Log, error) {
	ues, err := s.newUEs(ctx)
	if err != nil {
		return nil, err
	}
	runs := make([]*run, len(trials))
	for i, trial := range trials {
		runs[i] = s.newRun(trial, ues)
	}
	err = eachRun(runs, (*run).begin)
	var active []int
	for burst := 0; burst <= s.lastBurst() && err == nil && ctx.Err() == nil; burst++ {
		active = active[:0]
		for number, u := range ues {
			if u.isActive(burst) {
				active = append(active, number)
				u.last = s.timeOf(burst)
			}
		}
		s.eachUE(ues, active, (*ue).drive)
		_ = eachRun(runs, func(r *run) error { // Only an adviser could fail.
			r.advance(burst, active)
			return nil
		})
		s.eachUE(ues, active, (*ue).measure)
		err = eachRun(runs, func(r *run) error { return r.measure(burst, active) })
	}
	if err == nil {
		err = eachRun(runs, func(r *run) error { return r.send(s.closeAll(ues), Epoch) })
	}
	if err != nil {
		return nil, err
	}
	logs := make([][]handover.Log, len(runs))
	for i, r := range runs {
		for _, connection := range r.connections {
			logs[i] = append(logs[i], connection.Log)
		}
	}
	return logs, context.Cause(ctx)
}

// RunOne is Run for a single trial.
func (s *Simulator) RunOne(ctx context.Context, trial Trial) ([]handover.Log, error) {
	logs, err := s.Run(ctx, trial)
	if logs == nil {
		return nil, err
	}
	return logs[0], err
}

func (s *Simulator) eachUE(ues []*ue, numbers []int, work func(*ue)) {
	inShares(len(numbers), s.threadsFor(1), func(_, first, end int) {
		for _, number := range numbers[first:end] {
			work(ues[number])
		}
	})
}

// eachRun works on the runs in parallel. They differ much in cost, so each thread takes the next as it comes free.
func eachRun(runs []*run, work func(*run) error) error {
	var taken atomic.Int64
	errs := make([]error, len(runs))
	threads := min(runtime.GOMAXPROCS(0), len(runs))
	inShares(threads, threads, func(_, _, _ int) {
		for i := taken.Add(1) - 1; i < int64(len(runs)); i = taken.Add(1) - 1 {
			errs[i] = work(runs[i])
		}
	})
	return errors.Join(errs...)
}

// run is a trial under way. Its connections are in the order of the UEs.
type run struct {
	Trial
	network     *network
	ues         []*ue
	connections []*handover.Connection
	byID        map[string]*handover.Connection
	// These three are of the burst in hand.
	active  []*handover.Connection
	records []schemas.Record
	faults  []handover.Fault
}

func (s *Simulator) newRun(trial Trial, ues []*ue) *run {
	r := &run{Trial: trial, ues: ues}
	if trial.Optimiser == nil {
		r.network = s.newNetwork(trial.Scheme, trial.Settings)
	} else {
		r.network = s.newNetwork(trial.Scheme, append(trial.Optimiser.Records(), trial.Settings...))
		r.network.resolveAll()
		r.network.OnFault = func(fault handover.Fault) { r.faults = append(r.faults, fault) }
	}
	r.network.KeepAttempts = !trial.IsEndless
	r.network.LimitContexts()
	r.connections = connectAll(ues, &r.network.Network)
	if trial.Adviser != nil {
		r.byID = make(map[string]*handover.Connection, len(ues))
		for i, u := range ues {
			r.byID[u.id] = r.connections[i]
		}
	}
	return r
}

func (r *run) begin() error {
	return r.network.sendSettings(func(batch *schemas.Batch) error { return r.send(batch, Epoch) })
}

// advance runs the procedures up to the burst.
func (r *run) advance(burst int, active []int) {
	r.active = r.active[:0]
	for _, number := range active {
		r.active = append(r.active, r.connections[number])
	}
	r.network.Advance(r.active, r.network.simulator.timeOf(burst))
	for _, number := range active {
		r.collectSignals(number)
	}
}

// measure gives the UEs the burst's measurements, and the adviser what they then send.
func (r *run) measure(burst int, active []int) error {
	for _, number := range active {
		u, connection := r.ues[number], r.connections[number]
		if r.Adviser != nil {
			r.records = u.periodicReport(connection, burst, r.records)
		}
		connection.Measure(u.first.cells)
		r.collectSignals(number)
	}
	next := r.network.simulator.timeOf(burst + 1)
	r.optimise(next)
	batch := r.network.simulator.batch(r.records)
	r.records = make([]schemas.Record, 0, len(r.records)*9/8)
	return r.send(batch, next)
}

func (r *run) collectSignals(number int) {
	connection := r.connections[number]
	switch {
	case len(connection.Signals) == 0:
	case r.Adviser == nil:
		connection.Signals = connection.Signals[:0]
	default:
		r.records = r.ues[number].signals(connection, r.records)
	}
}

// optimise puts the optimiser's changes into the stream and into the cells alike, from the next burst on.
func (r *run) optimise(next schemas.Time) {
	for _, fault := range r.faults {
		for _, record := range r.Optimiser.Weigh(fault, r.network.criteriaOf) {
			record.Time = next
			r.network.change(&record)
			r.records = append(r.records, record)
		}
	}
	r.faults = r.faults[:0]
}

func (r *run) send(batch *schemas.Batch, next schemas.Time) error {
	if r.Adviser == nil {
		return nil
	}
	advice, err := r.Adviser(batch, next)
	for _, one := range advice {
		connection := r.byID[one.UE]
		if connection != nil {
			connection.Advise(one)
		}
	}
	return err
}
