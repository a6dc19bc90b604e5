//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"eshop/internal/testbed"
)

// bench runs programs in a temporary folder. File names are relative to that, so command lines can be split at spaces.
type bench struct {
	*options
	bed, scripts *testbed.Bed
}

// out is where a timed command writes. It is emptied before each run.
const out = "out"

func newBench(o *options) (*bench, error) {
	folder, err := os.MkdirTemp("", "eshop-peers-")
	return &bench{o, &testbed.Bed{Folder: folder}, &testbed.Bed{Folder: "bench"}}, err
}

func (b *bench) close() {
	b.bed.Close()
	b.scripts.Close()
	_ = os.RemoveAll(b.bed.Folder) // A folder that is left behind does not affect the figures.
}

func (b *bench) path(name string) string { return filepath.Join(b.bed.Folder, name) }

func (b *bench) emptyOut() error {
	return cmp.Or(os.RemoveAll(b.path(out)), os.Mkdir(b.path(out), 0o777))
}

// usage is in seconds.
type usage struct{ wall, cpu float64 }

func cpuSeconds(ended *testbed.Process) float64 {
	return (ended.ProcessState.UserTime() + ended.ProcessState.SystemTime()).Seconds()
}

// eshop runs a command to its end.
func (b *bench) eshop(ctx context.Context, line string) (usage, error) {
	started := time.Now()
	process := b.bed.Start(b.Eshop, strings.Fields(line))
	if err := process.Succeed(ctx); err != nil {
		return usage{}, err
	}
	return usage{time.Since(started).Seconds(), cpuSeconds(process)}, nil
}

// timed gives a command's median usage. The commands of setUp come before each run, and are not counted.
func (b *bench) timed(ctx context.Context, line string, setUp ...string) (usage, error) {
	var walls, cpus []float64
	for range b.Repeats {
		if err := b.emptyOut(); err != nil {
			return usage{}, err
		}
		for _, before := range setUp {
			if _, err := b.eshop(ctx, before); err != nil {
				return usage{}, err
			}
		}
		used, err := b.eshop(ctx, line)
		if err != nil {
			return usage{}, err
		}
		walls, cpus = append(walls, used.wall), append(cpus, used.cpu)
	}
	return usage{median(walls), median(cpus)}, nil
}

// script is a Python module in this folder, which takes a job and prints a result, both as JSON.
type script struct{ module, needs string }

// python decodes what the script prints into result, which is or embeds a peerResult.
func (b *bench) python(ctx context.Context, s script, job map[string]any, result any) error {
	if b.scripts.Start(b.Python, []string{"-c", "import " + s.needs}).Succeed(ctx) != nil {
		missing := fmt.Appendf(nil, `{"name": "Not run: install Python's %s, or set ESHOP_BENCH_PYTHON"}`, s.needs)
		return cmp.Or(context.Cause(ctx), json.Unmarshal(missing, result))
	}
	job["repeats"] = b.Repeats
	text, err := json.Marshal(job)
	if err == nil {
		err = os.WriteFile(b.path("job.json"), text, 0o666)
	}
	if err != nil {
		return err
	}
	process := b.scripts.Start(b.Python, []string{"-B", "-m", "peers." + s.module, b.path("job.json")})
	if err := process.Succeed(ctx); err != nil {
		return err
	}
	line, err := process.Await(ctx, `(?m)^\{.*\}$`)
	return cmp.Or(err, json.Unmarshal([]byte(line), result))
}
