package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime/pprof"
)

// profilesVariable names a folder, so that every process of a test or a deployment can have the same value.
const profilesVariable = "ESHOP_CPU_PROFILES"

// profiled runs the program, and writes its CPU profile if one is asked for. A failure to do so does not stop the work.
func profiled(run func() int) (exitCode int) {
	folder := os.Getenv(profilesVariable)
	if folder == "" {
		return run()
	}
	file, err := os.CreateTemp(folder, "eshop-*.pprof")
	err = cmp.Or(err, pprof.StartCPUProfile(file))
	exitCode = run()
	pprof.StopCPUProfile()
	if err := cmp.Or(err, file.Close()); err != nil {
		fmt.Fprintf(os.Stderr, "eshop: %s: %v\n", profilesVariable, err)
	}
	return exitCode
}
