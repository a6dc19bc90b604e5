package exchange

import (
	"cmp"
	"context"
	"io"

	"eshop/internal/parquetfile"
	"eshop/predictor/model"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

// stepsPerGroup bounds the memory of the writer, and of a reader.
const stepsPerGroup = 1 << 14

// storedStep is a trainer.Step in Parquet.
type storedStep struct {
	UE      string    `parquet:"ue"`
	Episode int64     `parquet:"episode,timestamp(microsecond)"`
	Time    int64     `parquet:"time,timestamp(microsecond)"`
	Inputs  []float32 `parquet:"inputs,list"`
	Targets []float32 `parquet:"targets,list"`
	Weights []float32 `parquet:"weights,list"`
}

func writeSteps(ctx context.Context, to io.Writer, m *model.Model, all corpus.Episodes) error {
	writer, err := parquetfile.NewWriter[storedStep](to, stepsPerGroup)
	if err != nil {
		return err
	}
	ue, episode, time := writer.Column("ue"), writer.Column("episode"), writer.Column("time")
	inputs, targets, weights := writer.Column("inputs"), writer.Column("targets"), writer.Column("weights")
	err = trainer.EachStep(m, all, func(step *trainer.Step) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		ue.Text(0, step.UE)
		episode.Int64(0, int64(step.Episode))
		time.Int64(0, int64(step.Time))
		inputs.Floats(0, step.Inputs...)
		targets.Floats(0, step.Targets...)
		weights.Floats(0, step.Weights...)
		return writer.EndRow()
	})
	if err != nil {
		return cmp.Or(err, writer.Wait())
	}
	return writer.Close()
}
