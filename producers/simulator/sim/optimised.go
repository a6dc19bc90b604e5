package sim

import (
	"context"
	"fmt"

	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

// Optimised is a stage.Source whose network runs mobility robustness optimisation from the start.
// Its UEs affect each other through the offsets, so each batch is one burst of them all, whatever Config.ByUE says.
type Optimised struct{ *Simulator }

// Produce emits each change of an offset as a settings record, before the first report that it applies to.
func (o Optimised) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	// The UEs drive otherwise than without it, and by the number of contexts, so they must have other ids.
	config := o.config
	config.Tag += fmt.Sprint("-mro", o.Scenario.Handover.Contexts)
	simulator, err := o.With(o.Scenario, config)
	if err != nil {
		return err
	}
	pass := func(batch *schemas.Batch, _ schemas.Time) ([]handover.Advice, error) {
		if len(batch.Records) == 0 {
			return nil, nil
		}
		return nil, emit(batch)
	}
	_, err = simulator.Run(ctx, Trial{Scheme: handover.MRO, Adviser: pass, Optimiser: simulator.NewOptimiser(), IsEndless: true})
	return err
}
