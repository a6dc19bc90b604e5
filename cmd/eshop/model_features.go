package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/storage"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/exchange"
)

type featuresCommand struct {
	Data        []string      `required:"" type:"files" placeholder:"DIR" help:"Labelled Parquet from 'eshop process': folders or files."`
	Out         string        `required:"" placeholder:"DIR" help:"The folder for the features and the untrained model."`
	Preset      string        `default:"compact" enum:"compact,paper" help:"The model: ${enum}."`
	Preparation time.Duration `default:"35ms" help:"How long preparing a target takes; 87ms is a field median."`
	Seed        uint64        `default:"1" help:"Seeds the split of the UEs, and the untrained weights."`
}

func (c *featuresCommand) Run(ctx context.Context, log zerolog.Logger) error {
	err := cmp.Or(trainer.ValidatePreparation(c.Preparation), c.checkOutsideData())
	if err != nil {
		return err
	}
	data, err := corpus.Load(ctx, c.Data...)
	if err != nil {
		return err
	}
	defer data.Close()
	export := exchange.Export{Preset: c.Preset, Preparation: c.Preparation, Seed: c.Seed}
	if err := export.Write(ctx, data, c.Out); err != nil {
		return err
	}
	log.Info().Msgf("wrote the features of the training and validation UEs, and the untrained model, to %s", c.Out)
	return nil
}

// checkOutsideData keeps the features out of the data's folders, where every later command would take them for labelled rows.
func (c *featuresCommand) checkOutsideData() error {
	folder, err := realPath(c.Out)
	if err != nil {
		return err
	}
	for previous := ""; folder != previous; folder, previous = storage.Dir(folder), folder {
		if slices.ContainsFunc(c.Data, func(data string) bool { return storage.SameFile(data, folder) }) {
			return errors.New("--out lies within --data, where the features would be taken for labelled rows; give it another path")
		}
	}
	return nil
}
