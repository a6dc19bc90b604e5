package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/sent"
	"eshop/internal/storage"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

// methodFlags say what to score. Triggers have a variable of their own, because the archiver's flag of that name is an output.
type methodFlags struct {
	Model    []string `sep:"none" placeholder:"MODEL" help:"A model from 'eshop train', or general for the built-in one. Give it several times to compare models."`
	Triggers []string `sep:"none" env:"ESHOP_EVALUATE_TRIGGERS" placeholder:"PATH" help:"Triggers that were really sent: a Parquet file, a folder of them, or JSON Lines from 'eshop tail triggers' (- is standard input). It can be given several times."`
	readyFlag
	Preparation *time.Duration `placeholder:"DURATION" help:"How long a target takes to prepare (default: what the first model was set for, or else 35ms). In closed loop, every preparation then takes this long."`
}

// checkMethods finds a mistyped path before a long feed has been read.
func (f methodFlags) checkMethods(typed *kong.Context, feed []string) error {
	fromStdin := slices.DeleteFunc(slices.Concat(f.Triggers, feed), func(path string) bool { return path != sent.Stdin })
	if len(fromStdin) > 1 && slices.Contains(f.Triggers, sent.Stdin) {
		return errors.New("only one of --triggers and --in can be standard input")
	}
	for _, path := range f.Triggers {
		_, err := storage.Stat(path)
		if err != nil && path != sent.Stdin {
			return fmt.Errorf("--triggers: %w", err)
		}
	}
	if slices.ContainsFunc(f.Model, predictor.IsGeneral) {
		return nil
	}
	return checkGeneralFlags(typed, "", "ready")
}

// readModels also returns the one preparation time that all methods are scored for.
func (f methodFlags) readModels(log zerolog.Logger) (methods []evaluate.Method, preparation time.Duration, err error) {
	chosen, names := f.Preparation, f.names()[len(f.Triggers):]
	for i, path := range f.Model {
		m, _, err := f.readModel(path, chosen)
		if err != nil {
			return nil, 0, err
		}
		chosen = cmp.Or(chosen, &m.Preparation)
		if f.Preparation == nil && m.Preparation != *chosen {
			log.Warn().Msgf("%s was set for a preparation of %s, but is scored for the first model's %s", names[i], m.Preparation, *chosen)
		}
		methods = append(methods, evaluate.Method{Name: names[i], Model: m})
	}
	preparation = *cmp.Or(chosen, new(policy.DefaultPreparation))
	return methods, preparation, trainer.ValidatePreparation(preparation)
}

func (f methodFlags) readTriggers(ctx context.Context, log zerolog.Logger, all corpus.Episodes, window corpus.Window) (methods []evaluate.Method, err error) {
	names := f.names()
	for i, path := range f.Triggers {
		triggers, err := sent.Load(ctx, path, all, window)
		if err != nil {
			return nil, err
		}
		if triggers.Coverage.OtherFiles > 0 {
			log.Info().Msgf("%d Parquet files in %s hold no triggers, and were passed over", triggers.Coverage.OtherFiles, path)
		}
		methods = append(methods, evaluate.Method{Name: names[i], Sent: triggers})
	}
	return methods, nil
}

// names lists the triggers and then the models. Each has only as many of its folders as tell it from the others, because a report is passed around.
func (f methodFlags) names() (names []string) {
	paths := slices.Concat(f.Triggers, f.Model)
	tail := func(path string, parts int) string {
		all := strings.Split(filepath.Clean(path), string(filepath.Separator))
		return filepath.Join(all[max(len(all)-parts, 0):]...)
	}
	for _, path := range paths {
		parts := 1
		isConfusable := func(other string) bool {
			return tail(other, parts) == tail(path, parts) && tail(other, len(other)) != tail(path, len(path))
		}
		for slices.ContainsFunc(paths, isConfusable) {
			parts++
		}
		names = append(names, tail(path, parts))
	}
	return names
}
