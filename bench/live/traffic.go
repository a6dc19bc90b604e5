//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sys/unix"

	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

const (
	// burst is the time between SSB bursts. Each UE reports on every fourth.
	burst        = 10 * time.Millisecond
	reportPeriod = 4 * burst
	cohortUEs    = 20
)

// recording is one cohort's simulated drives. Playing them costs far less than simulating.
type recording struct {
	labelling schemas.Labelling
	bursts    [][]played
}

type played struct {
	schemas.Record
	// ue is the UE's number within its cohort.
	ue int
}

func record(ctx context.Context) (*recording, error) {
	const duration = time.Minute
	simulator, err := sim.New(scenario.BuiltIn(scenario.PaperLOS), sim.Config{UEs: cohortUEs, Duration: duration, Seed: 100})
	if err != nil {
		return nil, err
	}
	whole := new(schemas.Batch)
	err = simulator.Produce(ctx, func(batch *schemas.Batch) error {
		whole.Labelling, whole.Records = batch.Labelling, append(whole.Records, batch.Records...)
		return nil
	})
	var data []byte
	if err == nil {
		data, err = schemas.MarshalBatch(whole)
	}
	if err == nil {
		// The round trip lays the records out in memory in order, like those of a feed that has just been read.
		whole, err = schemas.UnmarshalBatch(data)
	}
	if err != nil {
		return nil, err
	}
	r := &recording{whole.Labelling, make([][]played, duration/burst)}
	numbers := map[string]int{}
	for _, record := range whole.Records {
		if _, known := numbers[record.UE]; !known {
			numbers[record.UE] = len(numbers)
		}
		at := int(record.Time.Sub(sim.Epoch) / burst)
		if record.Kind != schemas.KindClose && at < len(r.bursts) {
			r.bursts[at] = append(r.bursts[at], played{record, numbers[record.UE]})
		}
	}
	return r, nil
}

// traffic is a stage.Source that plays the drives for many cohorts, each from a place of its own. One leaves at its
// drives' end, and a new one comes. Records carry the time at which they are due, however late they are sent.
type traffic struct {
	*recording
	ues int
	// phases is over how many moments in each 10 ms the cohorts' bursts are spread.
	phases int
	// slowdown stretches the drives, so that the UEs move and report that many times more slowly.
	slowdown int
	// abandons leaves every other UE open, as a producer that forgets to close them would.
	abandons bool
}

func (t traffic) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	type cohort struct {
		ids  [cohortUEs]string
		left [][]played
	}
	random, cohorts, arrivals := rand.New(rand.NewPCG(1, 0)), make([]cohort, t.ues/cohortUEs), 0
	arrive := func(c *cohort, skipped int) {
		for i := range c.ids {
			c.ids[i], arrivals = fmt.Sprintf("00101%010d", arrivals), arrivals+1
		}
		c.left = t.bursts[skipped:]
	}
	for i := range cohorts {
		arrive(&cohorts[i], random.IntN(len(t.bursts)))
	}
	for tick, due := 0, time.Now().Add(burst); ctx.Err() == nil; tick, due = tick+1, due.Add(burst*time.Duration(t.slowdown)/time.Duration(t.phases)) {
		batch, now := &schemas.Batch{Labelling: t.labelling, Records: make([]schemas.Record, 0, t.ues*3/10/t.phases)}, schemas.TimeOf(due)
		for i := tick % t.phases; i < len(cohorts); i += t.phases {
			c := &cohorts[i]
			for _, record := range c.left[0] {
				record.UE, record.Time = c.ids[record.ue], now
				batch.Records = append(batch.Records, record.Record)
			}
			c.left = c.left[1:]
			if len(c.left) == 0 {
				for j, id := range c.ids {
					if !t.abandons || j%2 == 0 {
						batch.Records = append(batch.Records, schemas.Record{Kind: schemas.KindClose, UE: id, Time: now})
					}
				}
				arrive(c, random.IntN(4))
			}
		}
		// Go's own timers can be a millisecond late.
		for errors.Is(unix.ClockNanosleep(unix.CLOCK_REALTIME, unix.TIMER_ABSTIME, new(unix.NsecToTimespec(due.UnixNano())), nil), unix.EINTR) {
			continue
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}
