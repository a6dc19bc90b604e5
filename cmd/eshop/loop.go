package main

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
	"eshop/predictor/policy"
	"eshop/producers/simulator/sim"
)

// closedLoop runs the simulator against the predictor of a namespace.
type closedLoop struct {
	realTime bool
	// ownPredictor starts one for the run, with model, or for nil with whichever is promoted.
	ownPredictor bool
	model        *model.Model
}

func (c closedLoop) compare(ctx context.Context, log zerolog.Logger, connection *bus.Bus, simulator *sim.Simulator) (*closedloop.Comparison, error) {
	group, healthy := errgroup.WithContext(ctx)
	serving, stopServing := context.WithCancel(healthy)
	if c.ownPredictor {
		group.Go(func() error {
			predict := predictCommand{RuleDB: policy.DefaultRuleDB}
			if err := predict.onBus(serving, log, connection, ops.New(predictor.StageName), c.model, func(predictor.Output) {}); !cli.IsInterruption(err) {
				return err
			}
			return nil
		})
	}
	var drive closedloop.Drive
	group.Go(func() (err error) {
		defer stopServing()
		log.Info().Msgf("driving %d UEs for %s in closed loop, in namespace %s", simulator.Config().UEs, simulator.Config().Duration, connection.Namespace)
		drive, err = gnb.Loop{Bus: connection, Log: log, RealTime: c.realTime, Timeout: gnb.DefaultTimeout}.Run(healthy, simulator)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return closedloop.Compare(ctx, simulator, drive, ruleBeside(c.model))
}

// withPreparation makes every preparation take that long. For nil, the scenario's own delays stand.
func withPreparation(simulator *sim.Simulator, preparation *time.Duration) (*sim.Simulator, error) {
	if preparation == nil {
		return simulator, nil
	}
	scene := simulator.Scenario
	scene.Handover.SetPreparation(*preparation)
	return simulator.With(scene, simulator.Config())
}

func compareInProcess(ctx context.Context, simulator *sim.Simulator, m *model.Model) (*closedloop.Comparison, error) {
	drive, err := closedloop.Advised(ctx, simulator, predictor.ByModel(m))
	if err != nil {
		return nil, err
	}
	return closedloop.Compare(ctx, simulator, drive, ruleBeside(m))
}

// ruleBeside is the rule that a model is compared with: the one tuned on the same UEs.
func ruleBeside(m *model.Model) policy.Point {
	judge := predictor.ByRule(policy.DefaultRule())
	if m != nil {
		judge = predictor.ByModel(m)
	}
	return judge.Fallback
}
