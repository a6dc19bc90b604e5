package main

import (
	"cmp"
	"context"

	"github.com/rs/zerolog"

	"eshop/internal/cli"
	"eshop/internal/storage"
	"eshop/trainer/corpus"
	"eshop/trainer/exchange"
)

type importCommand struct {
	Weights    string   `arg:"" help:"A safetensors file with the untrained model's tensors."`
	Features   string   `required:"" placeholder:"DIR" help:"The folder from 'eshop model features' that the weights were trained on."`
	Data       []string `required:"" type:"files" placeholder:"DIR" help:"The labelled Parquet that the features were written from."`
	Out        string   `required:"" placeholder:"MODEL" help:"The model file to write."`
	Ready      float64  `default:"0.99" help:"The share of handovers that should find their target prepared."`
	MaxTargets int      `default:"2" help:"How many targets may be prepared at once, up to 3."`
	JSON       bool     `help:"Print the scores as JSON."`
}

func (c *importCommand) Run(ctx context.Context, log zerolog.Logger) error {
	weights, err := exchange.OpenImport(c.Weights, c.Features, c.Ready, c.MaxTargets)
	if err != nil {
		return err
	}
	// The file is begun now, so that a bad path fails before the tuning and not after it.
	file, err := storage.Create(c.Out)
	if err != nil {
		return err
	}
	defer file.Abort()
	data, err := corpus.Load(ctx, c.Data...)
	if err != nil {
		return err
	}
	defer data.Close()
	m, result, err := weights.Tune(ctx, data)
	err = cmp.Or(err, context.Cause(ctx))
	if err != nil {
		return err
	}
	encoded, err := m.Marshal()
	if err != nil {
		return err
	}
	if _, err := file.Write(encoded); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	log.Info().Msgf("wrote %s", c.Out)
	return cli.Print(result, result.Summary(), c.JSON)
}
