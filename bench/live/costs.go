//go:build linux

package main

import (
	"fmt"
	"os"
	"time"
)

// process is one whose costs are measured.
type process struct {
	name string
	pid  int
}

// measureCosts returns what prints the costs since now, of those processes and this one. The counter is a worker that handles every report.
func (r *rig) measureCosts(processes []process, counter worker) (printCosts func(ues int) (reportsPerSecond float64)) {
	processes = append([]process{{"traffic and subscriber", os.Getpid()}}, processes...)
	var before []float64
	for _, p := range processes {
		cpu, _, _ := r.usage(p.pid)
		before = append(before, cpu)
	}
	began, handled := time.Now(), r.metric(counter, "eshop_reports_total")
	return func(ues int) float64 {
		elapsed, handled := time.Since(began).Seconds(), r.metric(counter, "eshop_reports_total")-handled
		fmt.Printf("\n%d UEs in %d partitions, %.0f reports a second\n\n", ues, r.bus.Layout.Partitions, handled/elapsed)
		fmt.Println("| Process | Cores | CPU µs a report | Peak MB | KB a UE |\n|---|---|---|---|---|")
		row := func(name string, cpu, peak float64) {
			fmt.Printf("| %s | %.3f | %.2f | %.0f | %.1f |\n", name, cpu/elapsed, 1e6*cpu/handled, peak/1e6, peak/1e3/float64(ues))
		}
		var allCPU, allPeaks float64
		for i, p := range processes {
			cpu, _, peak := r.usage(p.pid)
			row(p.name, cpu-before[i], peak)
			allCPU, allPeaks = allCPU+cpu-before[i], allPeaks+peak
		}
		row("all", allCPU, allPeaks)
		return handled / elapsed
	}
}
