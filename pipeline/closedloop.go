package pipeline

import (
	"context"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/closedloop/gnb"
	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/registry"
	"eshop/producers/simulator/sim"
)

// ClosedLoop runs the simulator against the predictor of a namespace.
type ClosedLoop struct {
	RealTime bool
	// OwnPredictor starts one for the run, with Model, or for nil with whichever is promoted. It has no guard, so that
	// the comparison shows the model, and repeats.
	OwnPredictor bool
	Model        *model.Model
}

// Compare drives the UEs under ESHOP, and sets that beside the other schemes.
func (c ClosedLoop) Compare(ctx context.Context, log zerolog.Logger, connection *bus.Bus, simulator *sim.Simulator) (*closedloop.Comparison, error) {
	group, healthy := errgroup.WithContext(ctx)
	serving, stopServing := context.WithCancel(healthy)
	if c.OwnPredictor {
		group.Go(func() error {
			worker := Worker{Bus: connection, Log: log, Metrics: ops.New(predictor.StageName)}
			err := Predictor{Model: c.Model, IsUnguarded: true}.Serve(serving, worker)
			if !cli.IsInterruption(err) {
				return err
			}
			return nil
		})
	}
	var drive closedloop.Drive
	group.Go(func() (err error) {
		defer stopServing()
		log.Info().Msgf("driving %d UEs for %s in closed loop, in namespace %s", simulator.Config().UEs, simulator.Config().Duration, connection.Namespace)
		drive, err = gnb.Loop{Bus: connection, Log: log, RealTime: c.RealTime, Timeout: gnb.DefaultTimeout}.Run(healthy, simulator)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	m, err := c.model(ctx, connection)
	if err != nil {
		return nil, err
	}
	return closedloop.Compare(ctx, simulator, drive, judgeBy(m))
}

// model returns the one that drives the schemes which do not go over the bus, or nil for the rule.
func (c ClosedLoop) model(ctx context.Context, connection *bus.Bus) (*model.Model, error) {
	if c.Model != nil {
		return c.Model, nil
	}
	models := registry.Registry{Bus: connection}
	promotion, err := models.Current(ctx)
	if err != nil {
		return nil, err
	}
	return models.Load(ctx, promotion.Model)
}

// WithPreparation makes every preparation take that long. For nil, the scenario's own delays stand.
func WithPreparation(simulator *sim.Simulator, preparation *time.Duration) (*sim.Simulator, error) {
	if preparation == nil {
		return simulator, nil
	}
	scene := simulator.Scenario
	scene.Handover.SetPreparation(*preparation)
	return simulator.With(scene, simulator.Config())
}

// CompareInProcess is ClosedLoop.Compare with no bus.
func CompareInProcess(ctx context.Context, simulator *sim.Simulator, m *model.Model) (*closedloop.Comparison, error) {
	drive, err := closedloop.Advised(ctx, simulator, predictor.ByModel(m))
	if err != nil {
		return nil, err
	}
	return closedloop.Compare(ctx, simulator, drive, judgeBy(m))
}

// judgeBy takes nil for the default rule.
func judgeBy(m *model.Model) predictor.Judge { return Predictor{}.judge(m) }
