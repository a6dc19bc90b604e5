// Package sim simulates the paper's scenario: UEs that circle one three-sector site at 28 GHz.
// It is pure, and imports schemas, radio and events.
package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"eshop/schemas"
)

// The scenarios.
const (
	PaperLOS  = "paper-los"
	PaperNLOS = "paper-nlos"
)

// Epoch is where simulated time starts: 2026-01-01 UTC.
const Epoch schemas.Time = 1_767_225_600_000_000

// MaxUEs bounds the memory of a run.
const MaxUEs = 1_000_000

// Config is one run. Equal configs give equal records.
type Config struct {
	Scenario     string
	UEs          int
	Duration     time.Duration
	Seed         uint64
	Speed        float64 // m/s
	HysteresisDB float32
	// ByUE emits each UE's whole drive in turn. Otherwise each batch is one 10 ms tick of all UEs.
	ByUE bool
}

// ueID differs between any two UEs that drive differently, so that runs can share a namespace.
func (c Config) ueID(number int) string {
	return fmt.Sprintf("%s-v%g-h%g-s%d-%04d", strings.TrimPrefix(c.Scenario, "paper-"), c.Speed, c.HysteresisDB, c.Seed, number)
}

// Simulator is a stage.Source.
type Simulator struct {
	config    Config
	labelling schemas.Labelling
	site      site
}

// New checks the config.
func New(config Config) (*Simulator, error) {
	labelling := schemas.PaperLabelling(schemas.FromA3)
	labelling.HysteresisDB = config.HysteresisDB
	switch {
	case config.Scenario != PaperLOS && config.Scenario != PaperNLOS:
		return nil, fmt.Errorf("scenario %q is not %s or %s", config.Scenario, PaperLOS, PaperNLOS)
	case config.UEs < 1 || config.UEs > MaxUEs:
		return nil, fmt.Errorf("the number of UEs must be from 1 to %d, not %d", MaxUEs, config.UEs)
	case config.Duration < burstsPerReport*burstPeriod:
		return nil, errors.New("the duration must be at least 40ms, one report")
	case !(config.Speed >= 0 && config.Speed <= 150):
		return nil, fmt.Errorf("speed %v is outside 0 to 150 m/s", config.Speed)
	}
	return &Simulator{config, labelling, newSite(config.Scenario == PaperLOS)}, labelling.Validate()
}

func (s *Simulator) bursts() int { return int(s.config.Duration / burstPeriod) }

// Produce implements stage.Source. It closes its UEs even when ctx stops it early.
func (s *Simulator) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	together, ticksPerBatch := s.config.UEs, 1
	if s.config.ByUE {
		together, ticksPerBatch = 1, 2048
	}
	for first := 0; first < s.config.UEs && ctx.Err() == nil; first += together {
		var ues []*ue
		for len(ues) < together && ctx.Err() == nil {
			ues = append(ues, s.newUE(first+len(ues)))
		}
		if err := s.drive(ctx, ues, ticksPerBatch, emit); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *Simulator) drive(ctx context.Context, ues []*ue, ticksPerBatch int, emit func(*schemas.Batch) error) error {
	batch := &schemas.Batch{Labelling: s.labelling}
	for burst := 0; burst < s.bursts()+burstsPerReport && ctx.Err() == nil; burst++ {
		for _, u := range ues {
			batch.Records = u.step(burst, batch.Records)
		}
		if (burst+1)%ticksPerBatch == 0 && len(batch.Records) > 0 {
			if err := emit(batch); err != nil {
				return err
			}
			batch = &schemas.Batch{Labelling: s.labelling}
		}
	}
	for _, u := range ues {
		batch.Records = append(batch.Records, u.close())
	}
	return emit(batch)
}
