// Command eshop predicts 5G handovers from beam measurements. It needs no cgo; for training it starts eshop-train.
package main

import (
	"os"

	"github.com/alecthomas/kong"

	"eshop/internal/cli"
)

type commands struct {
	Config kong.ConfigFlag `placeholder:"FILE" help:"A YAML file of flag values."`
	cli.LogFlags

	Run         runCommand         `cmd:"" help:"Run the whole pipeline: produce, label, train, predict on unseen UEs, score."`
	Bus         busCommand         `cmd:"" help:"Run the embedded broker alone, for separate workers."`
	Simulate    simulateCommand    `cmd:"" help:"Simulate a scenario: onto the bus, into a file, or in closed loop with a predictor."`
	Inspect     inspectCommand     `cmd:"" help:"Say what a feed holds, and whether handovers can be predicted from it."`
	Estimate    estimateCommand    `cmd:"" help:"Estimate each cell's A3 settings from a feed's A3 reports, as a table for --settings."`
	Ingest      ingestCommand      `cmd:"" help:"Put a feed on the bus, or follow a file that grows."`
	Route       routeCommand       `cmd:"" help:"Put live JSON from any NATS client on the bus."`
	Process     processCommand     `cmd:"" help:"Label reports with the countdown to T0, into Parquet."`
	Train       trainCommand       `cmd:"" help:"Fit a model to labelled Parquet, and score it on held-out UEs."`
	Predict     predictCommand     `cmd:"" help:"Turn reports into triggers, which prepare and cancel targets."`
	Evaluate    evaluateCommand    `cmd:"" help:"Score a model on a feed or a scenario, beside the rule and linear extrapolation."`
	Explain     explainCommand     `cmd:"" help:"Show one UE around one time: its levels, each candidate's chance, who decided, and the outcome."`
	Model       modelCommand       `cmd:"" help:"List, show, push, promote, roll back and export models."`
	Archive     archiveCommand     `cmd:"" help:"Keep the raw reports in Parquet, beyond the stream's retention."`
	Replay      replayCommand      `cmd:"" help:"Play a stream or an archive again, into a namespace of its own."`
	Status      statusCommand      `cmd:"" help:"Show the streams, and each stage's lag, workers, rate and model."`
	Repartition repartitionCommand `cmd:"" help:"Change a namespace's partitions, so that more workers can share a stage."`
	Retire      retireCommand      `cmd:"" help:"Stop keeping reports for a stage that is no longer run."`
	Delete      deleteCommand      `cmd:"" help:"Remove a namespace, such as a replay's, with its streams and models."`
	Tail        tailCommand        `cmd:"" help:"Print a stream, one JSON object a line."`

	Doctor     doctorCommand     `cmd:"" help:"Say which kernel, tshark, trainer, libtorch and device will be used."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
	Completion completionCommand `cmd:"" help:"Print what makes a shell complete eshop's commands and flags."`
}

var options = []kong.Option{
	kong.Name("eshop"), kong.PostBuild(addExamples),
	kong.Description("Predict 5G handovers, so that the target cell is prepared before the phone asks. To see it work: eshop run --out demo"),
}

func main() { os.Exit(profiled(func() int { return cli.Main(&commands{}, options...) })) }
