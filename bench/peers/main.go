//go:build linux

// Command peers times eshop and its peers in turn on the same cores, and prints Markdown tables.
// It runs from the repository's root, after 'make build'. A peer that is not installed is left out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/cli"
)

type options struct {
	cli.LogFlags
	Only       []string `default:"compact,paper,trees,process,predict,bus,commands" enum:"compact,paper,trees,process,predict,bus,train,commands" placeholder:"NAME" help:"Any of ${enum} (default: all but train, which is long)."`
	Repeats    int      `default:"3" help:"How many runs each figure is the median of."`
	Eshop      string   `default:"bin/eshop" type:"existingfile" help:"The program."`
	Model      string   `type:"existingfile" placeholder:"FILE" help:"The model to predict and evaluate with (default: one trained briefly)."`
	Python     string   `default:"python3" env:"ESHOP_BENCH_PYTHON" help:"A Python with duckdb, lightgbm, onnx, onnxruntime and torch."`
	TestData   string   `type:"existingdir" placeholder:"DIR" help:"Take the feeds from its reference/ folder, and not from the simulator."`
	UEs        int      `name:"ues" default:"500" help:"The size of the simulated feed."`
	LargeUEs   int      `name:"large-ues" default:"100" help:"The size of the large input in the table of commands."`
	TorchSteps int      `default:"3000" help:"How long PyTorch trains the paper's model."`
}

func main() { os.Exit(cli.Main(&options{}, kong.Name("peers"))) }

func (o *options) Validate() error {
	if min(o.Repeats, o.UEs, o.LargeUEs, o.TorchSteps) < 1 {
		return errors.New("--repeats, --ues, --large-ues and --torch-steps must be at least 1")
	}
	return nil
}

func (o *options) Run(ctx context.Context, log zerolog.Logger) error {
	b, err := newBench(o)
	if err != nil {
		return err
	}
	defer b.close()
	fmt.Printf("%s, %d cores; the median of %d runs.\n", cpuName(), runtime.NumCPU(), o.Repeats)
	heading := comparisonHeading
	for _, job := range []struct {
		name    string
		compare func(context.Context) ([]comparison, error)
	}{
		{"compact", b.compareCompact}, {"paper", b.comparePaper}, {"trees", b.compareTrees}, {"process", b.compareProcess},
		{"predict", b.comparePredict}, {"bus", b.compareBus}, {"train", b.compareTraining},
	} {
		if !slices.Contains(o.Only, job.name) {
			continue
		}
		log.Info().Msgf("timing %s", job.name)
		rows, err := job.compare(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", job.name, err)
		}
		for _, row := range rows {
			fmt.Println(heading + row.String())
			heading = ""
		}
	}
	if !slices.Contains(o.Only, "commands") {
		return nil
	}
	log.Info().Msg("timing commands")
	return b.printCommands(ctx)
}

func cpuName() string {
	// If the file cannot be read, the architecture's name is used instead.
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}
