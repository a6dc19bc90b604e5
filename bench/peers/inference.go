//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"eshop/predictor/tcn"
	"eshop/trainer"
)

const (
	liveUEs  = 2048
	ourBatch = 256
	// roundTime is the least that one timing lasts, for eshop and for the peer.
	roundTime = 300 * time.Millisecond
)

var onnxRuntime = script{"onnx_stream", "onnx, onnxruntime"}

func (b *bench) compareCompact(ctx context.Context) ([]comparison, error) {
	return b.compareModel(ctx, "compact", "The compact TCN", 4)
}

func (b *bench) comparePaper(ctx context.Context) ([]comparison, error) {
	return b.compareModel(ctx, "paper", "Paper's model", 2.5)
}

func (b *bench) compareModel(ctx context.Context, preset, title string, target float64) ([]comparison, error) {
	architecture, err := b.architecture(ctx, preset)
	if err != nil {
		return nil, err
	}
	model, err := tcn.New(architecture, randomParameters(architecture))
	if err != nil {
		return nil, err
	}
	row := comparison{work: title + ", per report, 2,048 live UEs, one thread", ours: b.timeStream(model, architecture), target: target}
	// The paper's model has over a gigabyte of state on each side, so ours is freed before the peer runs.
	debug.FreeOSMemory()
	multiplyAdds := 0
	for _, layer := range architecture.Layers() {
		multiplyAdds += layer.Weights()
	}
	row.notes = fmt.Sprintf("%d multiply-adds, %s", multiplyAdds, model.Kernel())
	if peak := peakMultiplyAdds(); peak > 0 {
		row.notes += fmt.Sprintf("; %.0f%% of the core's limit, measured as %.0f billion multiply-adds a second", 100*float64(multiplyAdds)/row.ours/peak, peak/1e9)
	}
	row.peer, err = b.timeONNX(ctx, architecture, liveUEs)
	return []comparison{row}, err
}

// architecture is the preset's, with the inputs and outputs that it has on the paper's site.
func (b *bench) architecture(ctx context.Context, name string) (tcn.Architecture, error) {
	preset, err := trainer.FindPreset(name)
	if err != nil {
		return tcn.Architecture{}, err
	}
	feed, err := b.simulated(ctx, smallUEs, 1, "parquet")
	if err != nil {
		return tcn.Architecture{}, err
	}
	data, err := b.corpus(ctx, feed)
	if err != nil {
		return tcn.Architecture{}, err
	}
	defer data.Close()
	untrained, err := preset.Untrained(data.Episodes, 0, rand.New(rand.NewPCG(1, 0)))
	if err != nil {
		return tcn.Architecture{}, err
	}
	return untrained.Architecture, nil
}

// timeStream gives the seconds per report.
func (b *bench) timeStream(model *tcn.Network, architecture tcn.Architecture) float64 {
	states := make([]*tcn.State, liveUEs)
	inputs, outputs := noise(ourBatch*architecture.Inputs, 1), make([]float32, ourBatch*architecture.Outputs)
	everyUE := func() {
		for first := 0; first < liveUEs; first += ourBatch {
			model.Step(states[first:][:ourBatch], inputs, outputs)
		}
	}
	// Memory that was never written would be read from one shared page, and so always from the cache.
	warm := slices.Repeat([]*tcn.State{{}}, ourBatch)
	for int(warm[0].Steps) < architecture.ReceptiveField() {
		model.Step(warm, inputs, outputs)
	}
	for i := range states {
		states[i] = warm[0].Clone()
		states[i].Steps = rand.Uint64N(1 << 20)
	}
	var times []float64
	for range b.Repeats {
		started, reports := time.Now(), 0
		for ; time.Since(started) < roundTime; reports += liveUEs {
			everyUE()
		}
		times = append(times, time.Since(started).Seconds()/float64(reports))
	}
	return median(times)
}

// timeONNX gives the seconds per report. The script first checks that it gets our outputs for one UE.
func (b *bench) timeONNX(ctx context.Context, architecture tcn.Architecture, ues int) (result peerResult, err error) {
	parameters, reports := randomParameters(architecture), architecture.ReceptiveField()
	model, err := tcn.New(architecture, parameters)
	if err != nil {
		return result, err
	}
	state := []*tcn.State{{}}
	inputs, outputs := noise(reports*architecture.Inputs, 1), make([]float32, reports*architecture.Outputs)
	for i := range reports {
		model.Step(state, inputs[i*architecture.Inputs:][:architecture.Inputs], outputs[i*architecture.Outputs:][:architecture.Outputs])
	}
	err = b.python(ctx, onnxRuntime, map[string]any{
		"architecture": architecture, "layers": architecture.Layers(), "parameters": parameters,
		"inputs": inputs, "outputs": outputs, "ues": ues, "round_seconds": roundTime.Seconds(),
	}, &result)
	return result, err
}

// randomParameters keep each layer's output about as large as its input.
func randomParameters(architecture tcn.Architecture) (parameters []float32) {
	for _, layer := range architecture.Layers() {
		parameters = append(parameters, noise(layer.Weights()+layer.Out, 1/math.Sqrt(float64(layer.In*layer.Kernel)))...)
	}
	return parameters
}

func noise(count int, spread float64) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(spread * rand.NormFloat64())
	}
	return values
}
