package sim

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

// Adviser closes the loop. It is given each burst's records, which may be none, and the time of the
// next burst. It returns the triggers that it has by then, each UE's in order of arrival.
// If cells have settings of their own, those come in a batch before the first burst's.
type Adviser func(batch *schemas.Batch, next schemas.Time) ([]handover.Advice, error)

const (
	// burstsAhead is how many bursts a UE runs in a row when there is no adviser. That keeps its state in the CPU's cache.
	burstsAhead = 8
	// beamsPerThread is the fewest beam measurements in a step for which another thread is worth starting.
	beamsPerThread = 20_000
	// recordsPerBatch is the size of a batch when UEs drive one after another.
	recordsPerBatch = 512
)

func (s *Simulator) network(scheme handover.Scheme, keep bool) *handover.Network {
	network := &handover.Network{
		Settings: s.Scenario.Handover, Scheme: scheme, Event: s.Scenario.EventConfig(), Cells: s.cells,
		Burst: s.Scenario.Measurement.SSBPeriod, KeepAttempts: keep,
	}
	if !s.table.IsEmpty() {
		labelling := s.Scenario.Labelling()
		network.Criteria = func(cell string) *schemas.Criteria {
			criteria, _ := s.table.Resolve("", cell, Epoch, labelling) // They never change during a run.
			return criteria
		}
	}
	return network
}

// sendSettings emits the settings table, if there is one.
func (s *Simulator) sendSettings(emit func(*schemas.Batch) error) error {
	if len(s.settingsRecords) == 0 {
		return nil
	}
	return emit(s.batch(slices.Clone(s.settingsRecords)))
}

// Produce implements stage.Source, under the legacy scheme. It closes its UEs even when ctx stops it early.
func (s *Simulator) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	network := s.network(handover.Legacy, false)
	if !s.config.ByUE {
		_, err := s.together(ctx, network, burstsAhead, func(batch *schemas.Batch, _ schemas.Time) ([]handover.Advice, error) {
			if len(batch.Records) == 0 {
				return nil, nil
			}
			return nil, emit(batch)
		})
		return err
	}
	if err := s.sendSettings(emit); err != nil {
		return err
	}
	for number := 0; number < s.config.UEs && ctx.Err() == nil; number++ {
		if err := s.alone(ctx, s.newUE(number, network), emit); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Run drives every UE under a scheme, and returns what that cost each. The adviser may be nil.
// If ctx ends, the UEs are closed and their logs so far come with the error.
func (s *Simulator) Run(ctx context.Context, scheme handover.Scheme, adviser Adviser) ([]handover.Log, error) {
	if adviser != nil {
		return s.together(ctx, s.network(scheme, true), 1, adviser)
	}
	logs, network := make([]handover.Log, s.config.UEs), s.network(scheme, true)
	inShares(len(logs), runtime.GOMAXPROCS(0), func(_, first, end int) {
		for number := first; number < end && ctx.Err() == nil; number++ {
			u := s.newUE(number, network)
			_ = s.alone(ctx, u, func(*schemas.Batch) error { return nil }) // Only emitting could fail.
			logs[number] = u.connection.Log
		}
	})
	return logs, context.Cause(ctx)
}

func (s *Simulator) alone(ctx context.Context, u *ue, emit func(*schemas.Batch) error) error {
	for burst, end := u.phase, u.phase+s.bursts; ; {
		records := make([]schemas.Record, 0, min(recordsPerBatch, 8+s.bursts/cmp.Or(u.burstsPerReport, s.bursts)*9/8))
		for ; burst < end && len(records) < recordsPerBatch-4; burst++ {
			records = u.step(burst, records)
		}
		done := burst == end || ctx.Err() != nil
		if done {
			records = append(records, u.close())
		}
		err := emit(s.batch(records))
		if err != nil || done {
			return err
		}
	}
}

func (s *Simulator) together(ctx context.Context, network *handover.Network, ahead int, adviser Adviser) ([]handover.Log, error) {
	ues, byID := make([]*ue, s.config.UEs), map[string]*ue{}
	inShares(len(ues), runtime.GOMAXPROCS(0), func(_, first, end int) {
		for number := first; number < end && ctx.Err() == nil; number++ {
			ues[number] = s.newUE(number, network)
		}
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, u := range ues {
		byID[u.id] = u
	}
	err := s.sendSettings(func(batch *schemas.Batch) error {
		_, err := adviser(batch, Epoch) // No UE has reported yet, so there is no advice.
		return err
	})
	if err != nil {
		return nil, err
	}
	threads := min(runtime.GOMAXPROCS(0), 1+len(ues)*ahead*s.beamsHeard()/beamsPerThread)
	// The parts are by burst and then by share, so the order of records does not depend on the number of threads.
	parts := make([][]schemas.Record, ahead*threads)
	for burst := 0; burst < s.bursts+min(s.longestPeriod, len(ues))-1 && ctx.Err() == nil; burst += ahead {
		inShares(len(ues), threads, func(share, first, end int) {
			own := make([][]schemas.Record, ahead)
			for i := range own {
				own[i] = parts[i*threads+share][:0]
			}
			for _, u := range ues[first:end] {
				for i := range own {
					own[i] = u.step(burst+i, own[i])
				}
			}
			for i := range own {
				parts[i*threads+share] = own[i]
			}
		})
		for i := range ahead {
			advice, err := adviser(s.batch(slices.Concat(parts[i*threads:][:threads]...)), Epoch.Add(time.Duration(burst+i+1)*network.Burst))
			if err != nil {
				return nil, err
			}
			for _, one := range advice {
				u := byID[one.UE]
				if u != nil {
					u.connection.Advise(one)
				}
			}
		}
	}
	logs, closes := make([]handover.Log, len(ues)), make([]schemas.Record, len(ues))
	for i, u := range ues {
		logs[i], closes[i] = u.connection.Log, u.close()
	}
	if _, err := adviser(s.batch(closes), Epoch); err != nil {
		return nil, err
	}
	return logs, context.Cause(ctx)
}

func (s *Simulator) batch(records []schemas.Record) *schemas.Batch {
	return &schemas.Batch{Labelling: s.Scenario.Labelling(), Records: records}
}

// inShares divides the numbers below count into that many ranges, and works on the ranges in parallel.
func inShares(count, shares int, work func(share, first, end int)) {
	var group sync.WaitGroup
	for share := 1; share < shares; share++ {
		group.Go(func() { work(share, count*share/shares, count*(share+1)/shares) })
	}
	work(0, 0, count/shares)
	group.Wait()
}
