// Command reproduce reruns the paper's experiment through bin/eshop, and prints the tables of
// docs/results.md. It keeps each finished result, so an interrupted run goes on where it stopped.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/evaluate"
	"eshop/internal/cli"
	"eshop/internal/storage"
	"eshop/producers/simulator/scenario"
)

// The paper's grid.
var (
	scenarios  = []string{scenario.PaperLOS, scenario.PaperNLOS}
	speeds     = []int{25, 31}
	hystereses = []int{1, 0}
	presets    = []string{"paper", "compact"}
	// trainingUEs is the number of UEs at each speed.
	trainingUEs = 200
	testUEs     = 100
)

type command struct {
	cli.LogFlags
	Eshop string `default:"bin/eshop" type:"existingfile" help:"The program."`
	Out   string `default:"out/reproduce" help:"Where the results and reports go."`
	Seeds int    `default:"3" help:"How many seeds. Each draws the surroundings, the traffic and the first weights."`
	Steps int    `help:"Training steps, in place of each preset's own, for a quick look."`
}

// setting is one row of the tables.
type setting struct {
	scenario          string
	speed, hysteresis int
	preset            string
}

// result is what 'eshop evaluate --json' prints.
type result struct {
	evaluate.Report
	Loop closedloop.Comparison `json:"closed_loop"`
}

func main() { os.Exit(cli.Main(&command{}, kong.Name("reproduce"))) }

func (c *command) Run(ctx context.Context, log zerolog.Logger) error {
	// Results of another build, or of other settings, are never taken for this one's.
	program, err := os.ReadFile(c.Eshop)
	if err != nil {
		return err
	}
	c.Out = filepath.Join(c.Out, fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(program, c.Steps))))
	if err := os.MkdirAll(c.Out, 0o777); err != nil {
		return err
	}
	results, done := map[setting][]result{}, 0
	for seed := 1; seed <= c.Seeds; seed++ {
		for _, hysteresis := range hystereses {
			for _, name := range scenarios {
				for _, preset := range presets {
					done++
					log.Info().Msgf("%d of %d: %s, %d dB, seed %d, the %s model", done, c.Seeds*len(hystereses)*len(scenarios)*len(presets), name, hysteresis, seed, preset)
					if err := c.experiment(ctx, setting{scenario: name, hysteresis: hysteresis, preset: preset}, seed, results); err != nil {
						return err
					}
				}
			}
		}
	}
	log.Info().Msgf("each run's scores and report are in %s", c.Out)
	_, err = fmt.Print(tables(results))
	return err
}

// experiment trains one model on both speeds, since it is not told a UE's, and scores it at each on new UEs.
func (c *command) experiment(ctx context.Context, s setting, seed int, results map[setting][]result) error {
	name := filepath.Join(c.Out, fmt.Sprintf("%s-%ddB-seed%d-%s", s.scenario, s.hysteresis, seed, s.preset))
	scene := func(speed, ues, traffic int) []string {
		return []string{
			"--scenario", s.scenario, fmt.Sprint("--site-seed=", seed), fmt.Sprint("--hysteresis=", s.hysteresis),
			fmt.Sprint("--speed=", speed), fmt.Sprint("--ues=", ues), fmt.Sprint("--seed=", 1000*traffic+seed),
		}
	}
	model := name + ".safetensors"
	if _, err := os.Stat(model); err != nil {
		if err := c.train(ctx, model, s.preset, seed, scene(speeds[0], trainingUEs, 1), scene(speeds[1], trainingUEs, 2)); err != nil {
			return err
		}
	}
	for _, s.speed = range speeds {
		stem := fmt.Sprintf("%s-%dms", name, s.speed)
		scores, err := os.ReadFile(stem + ".json")
		if err != nil {
			scores, err = c.eshop(ctx, append(scene(s.speed, testUEs, 3), "--model", model, "--json", "--report", stem+".html"), "evaluate")
			if err != nil {
				return err
			}
			err = storage.Write(stem+".json", scores)
		}
		var r result
		if err == nil {
			err = json.Unmarshal(scores, &r)
		}
		if err != nil {
			return err
		}
		results[s] = append(results[s], r)
	}
	return nil
}

func (c *command) train(ctx context.Context, model, preset string, seed int, scenes ...[]string) error {
	work, err := os.MkdirTemp("", "eshop-reproduce-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	store, data := "--store="+filepath.Join(work, "store"), filepath.Join(work, "data")
	for _, scene := range scenes {
		if _, err := c.eshop(ctx, scene, "simulate", "--nats=", store); err != nil {
			return err
		}
	}
	if _, err := c.eshop(ctx, nil, "process", "--nats=", store, "--drain", "--out", data); err != nil {
		return err
	}
	_, err = c.eshop(ctx, nil, "train", "--data", data, "--out", model, "--preset", preset, fmt.Sprint("--seed=", seed), fmt.Sprint("--steps=", c.Steps))
	return err
}

// eshop returns the command's output. Its log is shown only if it fails.
func (c *command) eshop(ctx context.Context, flags []string, arguments ...string) ([]byte, error) {
	var log bytes.Buffer
	child := exec.CommandContext(ctx, c.Eshop, append(arguments, flags...)...)
	child.Stderr, child.Cancel = &log, func() error { return child.Process.Signal(os.Interrupt) }
	output, err := child.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("eshop %s: %w: %s", arguments[0], err, log.String())
	}
	return output, nil
}
