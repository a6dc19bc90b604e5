package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/storage"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/onnx"
	"eshop/predictor/registry"
	"eshop/trainer"
)

type modelCommand struct {
	List     listCommand     `cmd:"" help:"List the namespace's models."`
	Show     showCommand     `cmd:"" help:"Print a model's settings and scores."`
	Push     pushCommand     `cmd:"" help:"Store a model file on the bus, and print its id."`
	Promote  promoteCommand  `cmd:"" help:"Make the predictors change to a model."`
	Rollback rollbackCommand `cmd:"" help:"Undo the last promotion."`
	History  historyCommand  `cmd:"" help:"List the promotions, each with its time, author and note."`
	Amend    amendCommand    `cmd:"" help:"Correct the event settings that a model is taken to have been trained for."`
	Export   exportCommand   `cmd:"" help:"Write a model as ONNX, or fetch its file."`
	Features featuresCommand `cmd:"" help:"Write a TCN's inputs, targets and loss weights as Parquet, to train it elsewhere."`
	Import   importCommand   `cmd:"" help:"Calibrate, tune and score weights that were trained elsewhere."`
}

type listCommand struct {
	JSON bool `help:"Print JSON."`
	busFlags
}

func (c *listCommand) Run(ctx context.Context, log zerolog.Logger) error {
	return c.withExisting(ctx, log, func(connection *bus.Bus) error {
		store := registry.Registry{Bus: connection}
		models, err := store.List(ctx)
		if err != nil {
			return err
		}
		current, err := store.Current(ctx)
		if err != nil {
			return err
		}
		type entry struct {
			bus.StoredModel
			Promoted bool `json:"promoted"`
		}
		entries, text := []entry{}, ""
		for _, stored := range models {
			entries = append(entries, entry{stored, stored.ID == current.Model})
			state := map[bool]string{true: "promoted", false: "stored  "}[stored.ID == current.Model]
			description := stored.Description
			if stored.Name != "" {
				description = stored.Name + ": " + description
			}
			text += fmt.Sprintf("%s  %s  %s  %s\n", stored.ID, state, stored.Pushed.UTC().Format(time.RFC3339), description)
		}
		if current.Model == "" {
			log.Info().Msgf("no model is promoted in namespace %s, so predictors use the rule", connection.Namespace)
		}
		return cli.Print(entries, text, c.JSON)
	})
}

// modelArgument names a model by its file, or by its id on the bus.
type modelArgument struct {
	Model string `arg:"" help:"A model file, a stored model's name or the start of its id, or general for the built-in model."`
	readyFlag
	Preparation *time.Duration `placeholder:"DURATION" help:"For the general model: how long preparing a target takes (default: 35ms)."`
	busFlags
}

// isStored tells a stored model's name or id from a path. A file of that name wins.
func isStored(model string) bool {
	_, err := os.Stat(model)
	return err != nil && registry.IsReference(model)
}

// load goes to the bus only for a stored model.
func (a modelArgument) load(ctx context.Context, log zerolog.Logger, typed *kong.Context) (m *model.Model, file []byte, err error) {
	if err := checkGeneralFlags(typed, a.Model, "ready", "preparation"); err != nil {
		return nil, nil, err
	}
	if !isStored(a.Model) {
		return a.readModel(a.Model, a.Preparation)
	} else if err := a.checkStore(); err != nil {
		return nil, nil, fmt.Errorf("%q is no file, and %w", a.Model, err)
	}
	err = a.with(ctx, log, func(connection *bus.Bus) (err error) {
		m, file, err = registry.Registry{Bus: connection}.Find(ctx, a.Model)
		return err
	})
	return m, file, err
}

type showCommand struct {
	modelArgument
	JSON bool `help:"Print the whole card as JSON."`
}

func (c *showCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	m, _, err := c.load(ctx, log, typed)
	if err != nil {
		return err
	}
	text := m.ID + ": " + m.Describe() + "\n"
	result := new(trainer.Result)
	err = json.Unmarshal(m.Training, result)
	if err == nil {
		text += "\n" + result.Summary()
	}
	return cli.Print(struct {
		ID string `json:"id"`
		model.Card
	}{m.ID, m.Card}, text, c.JSON)
}

// nameFlag is for the commands that store a model.
type nameFlag struct {
	Name string `env:"-" help:"A name for the stored model, by which other commands then take it."`
}

type pushCommand struct {
	File string `arg:"" help:"A model from 'eshop train'."`
	nameFlag
	busFlags
}

func (c *pushCommand) Run(ctx context.Context, log zerolog.Logger) error {
	m, file, err := predictor.ReadModel(c.File)
	if err != nil {
		return err
	}
	return c.with(ctx, log, func(connection *bus.Bus) error {
		if _, err := (registry.Registry{Bus: connection}).Push(ctx, file, c.Name); err != nil {
			return err
		}
		_, err := fmt.Println(m.ID)
		return err
	})
}

type exportCommand struct {
	modelArgument
	Out string `required:"" placeholder:"FILE" help:"Ending in .onnx for ONNX, or in .safetensors for eshop's own file."`
}

func (c *exportCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	extension := strings.ToLower(filepath.Ext(c.Out))
	if extension != ".onnx" && extension != ".safetensors" {
		return fmt.Errorf("%s must end in .onnx or .safetensors", c.Out)
	}
	m, file, err := c.load(ctx, log, typed)
	if err == nil && extension == ".onnx" {
		file, err = onnx.Export(m)
	}
	if err != nil {
		return err
	}
	return storage.Write(c.Out, file)
}
