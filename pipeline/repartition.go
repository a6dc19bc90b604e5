package pipeline

import (
	"context"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/processors/labels"
	"eshop/schemas"
)

// Repartition gives the namespace more partitions, and divides the state of its processor and its predictors between them.
func Repartition(ctx context.Context, conn *bus.Bus, partitions int) error {
	return admin.Repartition(ctx, conn, partitions, func(name string) stage.Divisible {
		// These handle no report, and a snapshot holds nothing of a stage's settings or model. So any will do.
		switch {
		case name == ProcessorName:
			return labels.New(labels.DefaultMaxCountdown)
		case name == predictor.StageName || schemas.Topic(name).IsShadow():
			return predictor.NewStage(Predictor{}.judge(nil))
		}
		return nil
	})
}
