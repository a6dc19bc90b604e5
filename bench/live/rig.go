//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/internal/testbed"
	"eshop/producers"
	"eshop/schemas"
)

// rig is a broker, workers, and in this process the traffic and a plain subscriber.
type rig struct {
	*testbed.Bed
	ctx      context.Context
	brokers  []*testbed.Process
	bus      *bus.Bus
	listener *producer.Listener
	model    string
	// failure is the first error that check was given.
	failure error
}

// with starts the brokers, connects to them, and hands the rig to use. It stops everything once use returns.
func (c *command) with(ctx context.Context, replicas int, use func(*rig)) error {
	folder, err := os.MkdirTemp("", "eshop-live-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &rig{Bed: &testbed.Bed{Programs: c.programs, Folder: folder}, ctx: ctx, model: c.Model}
	defer r.Close()
	config := bus.Config{Namespace: "default", Retention: 1 << 30, Layout: schemas.Layout{Partitions: c.Partitions}}
	if replicas == 1 {
		r.brokers = append(r.brokers, r.Eshop("bus --listen 127.0.0.1:0"))
		config.URL, err = r.brokers[0].Await(ctx, `nats://\S+`)
		r.Env = append(r.Env, "ESHOP_NATS="+config.URL)
		defer func() { _ = r.brokers[0].Stop(ctx) }() // The figures do not depend on how it ends.
	} else {
		cluster, err := r.StartCluster(ctx, "deploy/kubernetes/nats.conf", 3)
		if err != nil {
			return err
		}
		config.URL, config.Access.Token = cluster.URL, cluster.TokenFile
		r.brokers = cluster.Nodes
	}
	if err == nil {
		r.bus, err = bus.Connect(ctx, config, zerolog.Nop())
	}
	if err != nil {
		return err
	}
	defer r.bus.Close()
	r.listener, err = producer.Listen(ctx, r.bus, "predictor")
	if err != nil {
		return err
	}
	defer r.listener.Close()
	use(r)
	return cmp.Or(context.Cause(ctx), r.failure)
}

func (r *rig) check(err error) { r.failure = cmp.Or(r.failure, err) }

// worker is a stage's process.
type worker struct {
	*testbed.Process
	metrics string
}

func (r *rig) start(arguments ...string) worker {
	p := r.Start(testbed.Eshop, append(arguments, "--metrics", "127.0.0.1:0"))
	url, err := p.Await(r.ctx, `http://\S+`)
	r.check(err)
	return worker{p, url}
}

func (r *rig) predictor() worker { return r.start("predict", "--model", r.model, "--policy", "model") }
func (r *rig) processor() worker { return r.start("process", "--out", "rows") }

// play starts to publish the traffic, and returns a function that stops it.
func (r *rig) play(source traffic) (stop func()) {
	end := r.offer(source)
	return func() { r.check(end()) }
}

// offer is play for traffic that may be more than the bus can take.
func (r *rig) offer(source traffic) (stop func() error) {
	r.wait(time.Second) // The workers need time to take their partitions.
	ctx, cancel := context.WithCancel(r.ctx)
	ended := make(chan error)
	go func() {
		_, err := producers.Publish(ctx, source, producer.New(ctx, r.bus))
		ended <- err
	}()
	return func() error {
		cancel()
		return <-ended
	}
}

func (r *rig) wait(duration time.Duration) { testbed.Pause(r.ctx, duration) }

// delay says when a trigger was heard, and how late.
type delay struct {
	heard time.Time
	// since is the time from when the trigger's report was due until the trigger was heard.
	since     time.Duration
	partition int
}

// delays is heard, where to hear none is a failure.
func (r *rig) delays() []delay {
	all := r.heard()
	if len(all) == 0 {
		r.check(errors.New("no trigger came"))
		return []delay{{}}
	}
	return all
}

// heard returns the delays of the triggers heard since the last call, the shortest first.
func (r *rig) heard() (all []delay) {
	for _, heard := range r.listener.Take() {
		trigger, err := schemas.UnmarshalTrigger(heard.Data)
		r.check(err)
		all = append(all, delay{heard.At, heard.At.Sub(time.UnixMicro(int64(trigger.Time))), r.bus.Layout.PartitionOf(trigger.UE)})
	}
	slices.SortFunc(all, func(a, b delay) int { return cmp.Compare(a.since, b.since) })
	return all
}

// longestSilence is the longest time since began for which some partition's next trigger was awaited.
// A delay cannot show that, as the triggers that expire meanwhile are never heard.
func longestSilence(all []delay, began time.Time) (longest time.Duration) {
	last := map[int]time.Time{}
	byArrival := func(a, b delay) int { return a.heard.Compare(b.heard) }
	for _, d := range slices.SortedFunc(slices.Values(all), byArrival) {
		longest = max(longest, d.heard.Sub(cmp.Or(last[d.partition], began)))
		last[d.partition] = d.heard
	}
	return longest
}

func quantileMS(sorted []delay, share float64) float64 {
	return sorted[int(share*float64(len(sorted)-1))].since.Seconds() * 1000
}

// metric reads one of a worker's gauges or counters.
func (r *rig) metric(w worker, name string) float64 {
	// The worker printed this URL itself, so it is valid.
	request, _ := http.NewRequestWithContext(r.ctx, http.MethodGet, w.metrics, nil)
	response, err := http.DefaultClient.Do(request)
	r.check(err)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	r.check(err)
	if families[name] == nil {
		r.check(fmt.Errorf("there is no metric %s", name))
		return 0
	}
	first := families[name].GetMetric()[0]
	return first.GetGauge().GetValue() + first.GetCounter().GetValue()
}

// usage is a process's CPU seconds, and its memory in bytes now and at the most.
func (r *rig) usage(pid int) (cpu, memory, peak float64) {
	process, err := procfs.NewProc(pid)
	r.check(err)
	stat, err := process.Stat()
	r.check(err)
	status, err := process.NewStatus()
	r.check(err)
	return stat.CPUTime(), float64(status.VmRSS), float64(status.VmHWM)
}
