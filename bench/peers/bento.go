//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const bentoName, bentoFolder = "Bento 1.19.0", "bench/peers/bento"

// buildBento takes minutes the first time. After that, Go finds the program up to date.
func buildBento(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program, err := filepath.Abs(filepath.Join(cmp.Or(os.Getenv("ESHOP_CACHE"), filepath.Join(cache, "eshop")), "bento"))
	if err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-C", bentoFolder, "-buildvcs=false", "-o", program)
	build.Stderr = os.Stderr
	return program, build.Run()
}

// bento runs until it has acknowledged the whole JSON stream, which it does once the files are written.
func (b *bench) bento(ctx context.Context, server *broker, program string) busRun {
	return func(consumer string) (float64, error) {
		config, err := filepath.Abs(filepath.Join(bentoFolder, "best-beams.yaml"))
		if err != nil {
			return 0, err
		}
		// Much of its time would otherwise go to collecting garbage.
		process := b.bed.Start(program, []string{"-c", config}, "GOGC=800", "URL="+server.url, "SUBJECT="+jsonSubject, "CONSUMER="+consumer, "OUT="+out)
		for {
			select {
			case <-process.Ended:
				return 0, fmt.Errorf("%s ended early:\n%s", bentoName, process.Log())
			case <-time.After(250 * time.Millisecond):
			}
			state, err := server.request(ctx, "$JS.API.CONSUMER.INFO."+jsonStream+"."+consumer, "")
			if err != nil {
				return 0, err
			}
			log := process.Log()
			if strings.Contains(log, "level=error") {
				return 0, fmt.Errorf("%s: %.1000s", bentoName, log)
			}
			if state.Error == nil && state.Pending+state.Unacknowledged == 0 {
				break
			}
		}
		if err := process.Stop(ctx); err != nil {
			return 0, err
		}
		return cpuSeconds(process), nil
	}
}
