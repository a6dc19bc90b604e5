package sim

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

const (
	// burstsAhead is how many bursts a UE runs in a row. That keeps its state in the CPU's cache.
	burstsAhead = 8
	// beamsPerThread is the fewest beam measurements in a step for which another thread is worth starting.
	beamsPerThread = 20_000
	// recordsPerBatch is the size of a batch when UEs drive one after another.
	recordsPerBatch = 512
)

// Produce implements stage.Source, under the legacy scheme. No target refuses a UE, so each drives as it would alone.
// It closes its UEs even when ctx stops it early.
func (s *Simulator) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	network := s.newNetwork(handover.Legacy, nil)
	if err := network.sendSettings(emit); err != nil {
		return err
	}
	if !s.config.ByUE {
		return s.together(ctx, &network.Network, emit)
	}
	for number := 0; number < s.config.UEs && ctx.Err() == nil; number++ {
		if err := s.alone(ctx, s.newUE(number), &network.Network, emit); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *Simulator) alone(ctx context.Context, u *ue, network *handover.Network, emit func(*schemas.Batch) error) error {
	connection := u.connect(network)
	for burst, end := u.phase, u.phase+s.bursts; ; {
		records := make([]schemas.Record, 0, min(recordsPerBatch, 8+s.bursts/cmp.Or(u.burstsPerReport, s.bursts)*9/8))
		for ; burst < end && len(records) < recordsPerBatch-4; burst++ {
			records = u.step(connection, burst, records)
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

func (s *Simulator) together(ctx context.Context, network *handover.Network, emit func(*schemas.Batch) error) error {
	ues, err := s.newUEs(ctx)
	if err != nil {
		return err
	}
	connections := connectAll(ues, network)
	threads := s.threadsFor(burstsAhead)
	// The parts are by burst and then by share, so the order of records does not depend on the number of threads.
	parts := make([][]schemas.Record, burstsAhead*threads)
	for burst := 0; burst <= s.lastBurst() && ctx.Err() == nil; burst += burstsAhead {
		inShares(len(ues), threads, func(share, first, end int) {
			var own [burstsAhead][]schemas.Record
			for i := range own {
				own[i] = parts[i*threads+share][:0]
			}
			for number := first; number < end; number++ {
				for i := range own {
					own[i] = ues[number].step(connections[number], burst+i, own[i])
				}
			}
			for i := range own {
				parts[i*threads+share] = own[i]
			}
		})
		for i := range burstsAhead {
			records := slices.Concat(parts[i*threads:][:threads]...)
			if len(records) == 0 {
				continue
			}
			if err := emit(s.batch(records)); err != nil {
				return err
			}
		}
	}
	return cmp.Or(emit(s.closeAll(ues)), context.Cause(ctx))
}

func (s *Simulator) newUEs(ctx context.Context) ([]*ue, error) {
	ues := make([]*ue, s.config.UEs)
	inShares(len(ues), runtime.GOMAXPROCS(0), func(_, first, end int) {
		for number := first; number < end && ctx.Err() == nil; number++ {
			ues[number] = s.newUE(number)
		}
	})
	return ues, context.Cause(ctx)
}

func connectAll(ues []*ue, network *handover.Network) []*handover.Connection {
	connections := make([]*handover.Connection, len(ues))
	for i, u := range ues {
		connections[i] = u.connect(network)
	}
	return connections
}

func (s *Simulator) closeAll(ues []*ue) *schemas.Batch {
	closes := make([]schemas.Record, len(ues))
	for i, u := range ues {
		closes[i] = u.close()
	}
	return s.batch(closes)
}

func (s *Simulator) batch(records []schemas.Record) *schemas.Batch {
	return &schemas.Batch{Labelling: s.Scenario.Labelling(), Records: records}
}

// threadsFor is how many are worth using on that many bursts of every UE's measurements.
func (s *Simulator) threadsFor(bursts int) int {
	return min(runtime.GOMAXPROCS(0), 1+s.config.UEs*bursts*s.beamsHeard()/beamsPerThread)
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
