package trainer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"eshop/predictor/policy"
	"eshop/trainer/corpus"
)

// Tolerances of Compare, relative to the reference's loss. Rounding differs between devices, and
// cuDNN multiplies in TF32; training then drifts apart, as it would from another seed.
const (
	earlySteps, earlyTolerance = 10, 0.01
	lateSteps, lateTolerance   = 400, 0.15
)

// Comparison is one preset's training on two devices, from the same weights and batches.
type Comparison struct {
	Preset string
	Steps  int
	// Losses are measured on validation UEs. The reference device's comes first, then the other's.
	Losses    [2]float64
	Times     [2]time.Duration
	Tolerance float64
}

// Agrees reports whether the losses are as close as rounding allows.
func (c Comparison) Agrees() bool {
	return math.Abs(c.Losses[1]-c.Losses[0]) <= c.Tolerance*c.Losses[0]
}

func (c Comparison) String() string {
	return fmt.Sprintf("%s after %d steps: validation loss %.5f against %.5f (%g%% allowed), in %s against %s", c.Preset, c.Steps,
		c.Losses[1], c.Losses[0], 100*c.Tolerance, c.Times[1].Round(time.Millisecond), c.Times[0].Round(time.Millisecond))
}

// Compare trains every preset on both devices, for a few steps and for some hundreds.
func Compare(ctx context.Context, reference, other Backend, all corpus.Episodes, each func(Comparison)) error {
	splits, err := all.Split(1)
	if err != nil {
		return err
	}
	for _, preset := range presets {
		if !preset.IsTCN() {
			continue
		}
		for _, comparison := range []Comparison{{Steps: earlySteps, Tolerance: earlyTolerance}, {Steps: lateSteps, Tolerance: lateTolerance}} {
			comparison.Preset = preset.Name
			options := Options{Preset: preset.Name, Preparation: policy.DefaultPreparation, Steps: comparison.Steps, Seed: 1}
			for i, backend := range []Backend{reference, other} {
				started := time.Now()
				_, account, err := fitted(ctx, backend, preset, splits, options, func(string, int, int, float64) {})
				err = cmp.Or(err, context.Cause(ctx))
				if err != nil {
					return err
				}
				comparison.Losses[i], comparison.Times[i] = float64(account.ValidationLoss), time.Since(started)
			}
			each(comparison)
		}
	}
	return nil
}
