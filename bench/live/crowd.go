//go:build linux

package main

import (
	"fmt"
	"syscall"
	"time"

	"eshop/internal/bus/admin"
	"eshop/predictor"
	"eshop/schemas"
)

// crowd holds many UEs that report seldom, and measures what depends on their number: memory, a takeover, and the status.
func (c *command) crowd(r *rig) {
	processor, pair := r.processor(), []worker{r.predictor(), r.predictor()}
	source := c.traffic(c.Crowd)
	source.slowdown = int(c.Period / reportPeriod)
	source.phases *= source.slowdown
	defer r.play(source)()
	// A predictor keeps 16 reports of so slow a UE, and the processor 30 s of them. Their states have stopped growing by then.
	r.wait(max(16*c.Period, time.Minute))
	r.listener.Take()
	processes := []process{{"broker", r.brokers[0].PID()}, {"predictor 1", pair[0].PID()}, {"predictor 2", pair[1].PID()}, {"processor", processor.PID()}}
	printCosts := r.measureCosts(processes, processor)
	r.wait(c.Duration)
	printCosts(c.Crowd)
	printDelays(fmt.Sprintf("\nWith the processor %.3f s behind", r.metric(processor, "eshop_lag_seconds")), r.delays())

	began := time.Now()
	r.check(r.Eshop("status").Succeed(r.ctx))
	fmt.Printf("\n'eshop status' takes %.2f s.\n", time.Since(began).Seconds())
	r.printStreams()

	fmt.Println("\n| Event | Until all partitions are shared out and in time, s | Longest silence of a partition, s |\n|---|---|---|")
	observe := func(event string, workers int, cause func()) {
		r.listener.Take()
		began := time.Now()
		cause()
		r.awaitPredictors(workers)
		settled := time.Since(began)
		r.wait(5 * time.Second)
		fmt.Printf("| %s | %.1f | %.2f |\n", event, settled.Seconds(), quantileMS(r.delays(), 1)/1000)
	}
	observe("one of two predictors is killed", 1, func() { pair[0].Signal(syscall.SIGKILL) })
	observe("a second one joins", 2, func() { pair[0] = r.predictor() })
	observe("it stops", 1, func() { pair[0].Signal(syscall.SIGTERM) })
}

func (r *rig) printStreams() {
	status, err := admin.GetStatus(r.ctx, r.bus)
	r.check(err)
	for i := 0; err == nil && i < len(status.Streams); i++ {
		stream := status.Streams[i]
		if stream.Topic == schemas.Reports || stream.Topic == schemas.Snapshots {
			fmt.Printf("The %s take %.0f MB.\n", stream.Topic, float64(stream.Bytes)/1e6)
		}
	}
}

// awaitPredictors returns once that many serve even shares, and lag by under half a second.
func (r *rig) awaitPredictors(count int) {
	const patience = 2 * time.Minute
	for began := time.Now(); r.failure == nil; {
		if time.Since(began) > patience {
			r.check(fmt.Errorf("%d predictors have not caught up in %s", count, patience))
		}
		status, err := admin.GetStatus(r.ctx, r.bus)
		r.check(err)
		for i := 0; err == nil && i < len(status.Stages); i++ {
			stage := status.Stages[i]
			isSettled := stage.Stage == predictor.StageName && len(stage.Workers) == count && stage.LagS < 0.5
			for _, worker := range stage.Workers {
				isSettled = isSettled && len(worker.Partitions) >= len(stage.Partitions)/count
			}
			if isSettled {
				return
			}
		}
	}
}
