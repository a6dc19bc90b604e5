//go:build linux

// Command live measures real processes under traffic in real time: latency, capacity, memory, failover, a soak, and a crowd.
// Run it from the top of the checkout, after 'make build'. docs/performance.md has its figures.
package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"eshop/internal/bus/admin"
	"eshop/internal/cli"
	"eshop/internal/testbed"
)

type command struct {
	cli.LogFlags
	Eshop      string        `default:"bin/eshop" type:"existingfile" help:"The program."`
	Model      string        `default:"testdata/v1/starter.safetensors" help:"A model file, or general. The default is a compact TCN."`
	Only       []string      `default:"latency,replicated,capacity,failover" enum:"latency,replicated,capacity,failover,soak,crowd" help:"Of ${enum}."`
	UEs        int           `name:"ues" default:"2500" help:"For all but capacity and crowd."`
	Capacity   []int         `default:"5000,10000,20000" help:"The UEs of each of its runs."`
	Phases     int           `default:"1" help:"Over how many moments in each 10 ms the UEs' reports are spread."`
	Duration   time.Duration `default:"1m" help:"Of a latency or capacity run, after its warm-up."`
	Partitions int           `default:"16"`
	Crowd      int           `default:"200000" help:"Its UEs."`
	Period     time.Duration `default:"10240ms" help:"The time between the reports of each UE in the crowd."`
	Soak       time.Duration `default:"20m"`

	programs  string
	recording *recording
}

func main() { os.Exit(cli.Main(&command{}, kong.Name("live"))) }

// warmUp is more than the default model looks back.
const warmUp = 12 * time.Second

func (c *command) Run(ctx context.Context) (err error) {
	// The recording is large and stays in memory, so frequent garbage collections would scan it for nothing.
	debug.SetGCPercent(400)
	if c.Model != "general" {
		// The workers run in a folder of their own.
		c.Model, err = filepath.Abs(c.Model)
		if err != nil {
			return err
		}
	}
	c.programs, err = os.MkdirTemp("", "eshop-programs-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(c.programs) }()
	if err := os.Symlink(c.Eshop, filepath.Join(c.programs, testbed.Eshop)); err != nil {
		return err
	}
	if err := testbed.BuildOne(ctx, c.programs, testbed.NATS); err != nil {
		return err
	}
	c.recording, err = record(ctx)
	if err != nil {
		return err
	}
	for _, name := range c.Only {
		fmt.Printf("\n## %s\n\n", name)
		if err := c.measure(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) measure(ctx context.Context, name string) error {
	switch name {
	case "replicated":
		return c.with(ctx, 3, c.latency)
	case "capacity":
		for _, ues := range c.Capacity {
			if err := c.with(ctx, 1, func(r *rig) { c.capacity(r, ues) }); err != nil {
				return err
			}
		}
		return nil
	}
	return c.with(ctx, 1, map[string]func(*rig){"latency": c.latency, "failover": c.failover, "soak": c.soak, "crowd": c.crowd}[name])
}

func (c *command) traffic(ues int) traffic {
	return traffic{recording: c.recording, ues: ues, phases: c.Phases, slowdown: 1}
}

func printDelays(what string, all []delay) {
	if len(all) == 0 {
		fmt.Printf("%s: no trigger came before it had expired\n", what)
		return
	}
	fmt.Printf("%s: %d triggers, from their report's due time to a subscriber in %.2f ms at p50, %.2f at p99, %.1f at the most\n",
		what, len(all), quantileMS(all, 0.5), quantileMS(all, 0.99), quantileMS(all, 1))
}

func (c *command) latency(r *rig) {
	r.predictor()
	defer r.play(c.traffic(c.UEs))()
	r.wait(warmUp)
	r.listener.Take()
	r.wait(c.Duration)
	printDelays(fmt.Sprintf("%d UEs, replicas: %d", c.UEs, len(r.brokers)), r.delays())
}

func (c *command) capacity(r *rig, ues int) {
	predictor, processor := r.predictor(), r.processor()
	stop := r.offer(c.traffic(ues))
	defer func() {
		if err := stop(); err != nil {
			fmt.Printf("The traffic ended with: %v\n\n", err)
		}
	}()
	r.wait(warmUp)
	r.listener.Take()
	printCosts := r.measureCosts([]process{{"broker", r.brokers[0].PID()}, {"predictor", predictor.PID()}, {"processor", processor.PID()}}, predictor)
	for part := range 3 {
		predictorLag, processorLag := 0.0, 0.0
		for range 10 {
			r.wait(c.Duration / 30)
			predictorLag = max(predictorLag, r.metric(predictor, "eshop_lag_seconds"))
			processorLag = max(processorLag, r.metric(processor, "eshop_lag_seconds"))
		}
		printDelays(fmt.Sprintf("Third %d, with lags of at most %.3f s in the predictor and %.3f in the processor", part+1, predictorLag, processorLag), r.heard())
	}
	rate := printCosts(ues)
	// A worker writes its CPU profile, if it is asked for one, only when it stops by itself.
	defer func() { r.check(cmp.Or(predictor.Stop(r.ctx), processor.Stop(r.ctx))) }()
	status, err := admin.GetStatus(r.ctx, r.bus)
	r.check(err)
	if err == nil {
		reports := status.Streams[0]
		fmt.Printf("\nThe report stream takes %.0f bytes a report.\n\n", float64(reports.Bytes)/time.Since(reports.Oldest).Seconds()/rate)
	}
}

// failover stops one of two predictors, at different times in its round of checkpoints.
func (c *command) failover(r *rig) {
	const inTime = 40 * time.Millisecond
	r.processor()
	pair := []worker{r.predictor(), r.predictor()}
	defer r.play(c.traffic(c.UEs))()
	r.wait(warmUp)
	fmt.Println("| Event | Longest silence of a partition, s | Longest delay of a trigger that was sent, s | Last late trigger, s after the event |\n|---|---|---|---|")
	observe := func(event string, cause func()) {
		r.listener.Take()
		began, late := time.Now(), time.Duration(0)
		cause()
		r.wait(6 * time.Second)
		all := r.delays()
		for _, d := range all {
			if d.since > inTime {
				late = max(late, d.heard.Sub(began))
			}
		}
		fmt.Printf("| %s | %.3f | %.3f | %.3f |\n", event, longestSilence(all, began).Seconds(), quantileMS(all, 1)/1000, late.Seconds())
	}
	observe("nothing", func() {})
	for _, signal := range slices.Repeat([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}, 3) {
		observe("a worker is "+signal.String(), func() { pair[0].Signal(signal) })
		observe("a worker joins", func() { pair = []worker{pair[1], r.predictor()} })
		r.wait(700 * time.Millisecond)
	}
}

func (c *command) soak(r *rig) {
	predictor, processor := r.predictor(), r.processor()
	source := c.traffic(c.UEs)
	source.abandons = true
	defer r.play(source)()
	fmt.Println("| Minute | Predictor MB | Least heap | Goroutines | Processor MB | Least heap | Goroutines | Broker MB | Streams MB |\n|---|---|---|---|---|---|---|---|---|")
	for began := time.Now(); time.Since(began) < c.Soak && r.ctx.Err() == nil; {
		// Resident memory swings with the collector and with each file, so a leak shows best in the heap's low points.
		workers, least := []worker{predictor, processor}, []float64{math.Inf(1), math.Inf(1)}
		for range 100 {
			r.wait(c.Soak / 1000)
			for i, w := range workers {
				least[i] = min(least[i], r.metric(w, "go_memstats_heap_alloc_bytes"))
			}
		}
		r.listener.Take()
		fmt.Printf("| %.0f |", time.Since(began).Minutes())
		for i, w := range workers {
			fmt.Printf(" %.0f | %.0f | %.0f |", r.metric(w, "process_resident_memory_bytes")/1e6, least[i]/1e6, r.metric(w, "go_goroutines"))
		}
		var stored uint64
		status, err := admin.GetStatus(r.ctx, r.bus)
		r.check(err)
		if err == nil {
			for _, stream := range status.Streams {
				stored += stream.Bytes
			}
		}
		_, broker, _ := r.usage(r.brokers[0].PID())
		fmt.Printf(" %.0f | %.0f |\n", broker/1e6, float64(stored)/1e6)
	}
	r.check(predictor.Stop(r.ctx))
	r.check(processor.Stop(r.ctx))
}
