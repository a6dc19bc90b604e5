package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// These are the percentages by which the heap may grow between two runs of the garbage collector.
const (
	usualGrowth = 100
	// statefulGrowth is for a heap that is nearly all UEs' state, which the usual growth would double.
	statefulGrowth = 10
)

// tuneCollector sets the heap's growth, unless the user has. Its caller defers the result.
//
// Reading a feed keeps little and allocates much, so the collector would run all the time. A ballast that is never
// touched spaces its runs out, and unlike a higher growth does not multiply a heap that is large already.
func tuneCollector(growth int) (end func()) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(growth)
	}
	ballast := make([]byte, 64<<20)
	return func() { runtime.KeepAlive(ballast) }
}
