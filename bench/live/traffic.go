//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"eshop/internal/testbed"
	"eshop/producers/scenario"
	"eshop/producers/sim"
	"eshop/schemas"
)

// tick is the time between SSB bursts. Each UE reports on every fourth.
const tick = 10 * time.Millisecond

// recording is some simulated drives: each one's records by tick. Playing them costs far less than simulating.
type recording struct {
	labelling schemas.Labelling
	drives    [][][]schemas.Record
}

func record(ctx context.Context) (*recording, error) {
	const ues, duration = 100, time.Minute
	simulator, err := sim.New(scenario.BuiltIn("paper-nlos"), sim.Config{UEs: ues, Duration: duration, Seed: 99})
	if err != nil {
		return nil, err
	}
	r, numbers := &recording{}, map[string]int{}
	err = simulator.Produce(ctx, func(batch *schemas.Batch) error {
		for _, record := range batch.Records {
			number, known := numbers[record.UE]
			if !known {
				number, numbers[record.UE] = len(r.drives), len(r.drives)
				r.drives = append(r.drives, make([][]schemas.Record, duration/tick))
			}
			if at := int(record.Time.Sub(sim.Epoch) / tick); record.Kind != schemas.KindClose && at < len(r.drives[number]) {
				r.drives[number][at] = append(r.drives[number][at], record)
			}
		}
		r.labelling = batch.Labelling
		return nil
	})
	return r, err
}

// traffic is a stage.Source that plays the drives for many UEs, each from a place of its own. A UE leaves at its
// drive's end, and a new one comes. Records carry the time at which they are due, however late they are sent.
type traffic struct {
	*recording
	ues int
	// abandons leaves every other UE open, as a producer that forgets to close them would.
	abandons bool
}

func (t traffic) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	type player struct {
		id   string
		left [][]schemas.Record
	}
	random, players, arrivals := rand.New(rand.NewPCG(1, 0)), make([]player, t.ues), 0
	arrive := func(skipped int) player {
		arrivals++
		return player{fmt.Sprintf("00101%010d", arrivals), t.drives[random.IntN(len(t.drives))][skipped:]}
	}
	for i := range players {
		players[i] = arrive(random.IntN(len(t.drives[0])))
	}
	for due := time.Now().Add(tick); ctx.Err() == nil; due = due.Add(tick) {
		batch, now := &schemas.Batch{Labelling: t.labelling, Records: make([]schemas.Record, 0, t.ues*3/10)}, schemas.TimeOf(due)
		for i := range players {
			p := &players[i]
			for _, record := range p.left[0] {
				record.UE, record.Time = p.id, now
				batch.Records = append(batch.Records, record)
			}
			if p.left = p.left[1:]; len(p.left) == 0 {
				if !t.abandons || arrivals%2 == 0 {
					batch.Records = append(batch.Records, schemas.Record{Kind: schemas.KindClose, UE: p.id, Time: now})
				}
				*p = arrive(random.IntN(4))
			}
		}
		testbed.Pause(ctx, time.Until(due))
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}
