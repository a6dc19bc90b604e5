//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// Both sides read the same stream of JSON records.
const jsonStream, jsonSubject = "records", "records.json"

// busRun is one way from the bus to Parquet files in out. It returns its workers' CPU seconds.
type busRun func(name string) (float64, error)

// busCost is in CPU seconds per report.
type busCost struct{ workers, withBroker float64 }

func (b *bench) compareBus(ctx context.Context) ([]comparison, error) {
	feed, err := b.feed(ctx)
	if err != nil {
		return nil, err
	}
	size, err := b.size(ctx, feed)
	if err != nil {
		return nil, err
	}
	server, err := b.startBroker(ctx)
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	for run := range b.Repeats {
		if _, err := b.eshop(ctx, fmt.Sprintf("ingest %s --nats %s --namespace batches-%d", feed, server.url, run)); err != nil {
			return nil, err
		}
	}
	if err := b.storeAsJSON(ctx, server, "batches-0"); err != nil {
		return nil, err
	}
	const process = "process --out " + out
	batches, err := b.costOnBus(server, size.Reports, "batches", b.drain(ctx, server, process))
	if err != nil {
		return nil, err
	}
	singles, err := b.costOnBus(server, size.Reports, "singles", b.drain(ctx, server, "route --subject "+jsonSubject, process))
	if err != nil {
		return nil, err
	}
	name, theirs := bentoName, busCost{}
	program, err := buildBento(ctx)
	if err != nil {
		name = fmt.Sprintf("Not run: `go build -C %s` must work, which needs Go's module proxy", bentoFolder)
	} else {
		theirs, err = b.costOnBus(server, size.Reports, "bento", b.bento(ctx, server, program))
		if err != nil {
			return nil, err
		}
	}
	whole, alone := peerResult{name, theirs.withBroker}, peerResult{name, theirs.workers}
	return []comparison{
		{work: "Single JSON reports to Parquet, CPU per report, with the broker's", ours: singles.withBroker, peer: whole, target: 4, notes: "`route` and `process`; Bento keeps best beams only, and makes no labels"},
		{work: "The same without the broker's", ours: singles.workers, peer: alone},
		{work: "eshop's batches to Parquet, CPU per report, with the broker's", ours: batches.withBroker, peer: whole, target: 10, notes: "`process` on what `ingest` stored; Bento as above"},
		{work: "The same without the broker's", ours: batches.workers, peer: alone},
	}, context.Cause(ctx)
}

// storeAsJSON copies the namespace's records into the JSON stream, one to a message.
func (b *bench) storeAsJSON(ctx context.Context, server *broker, namespace string) error {
	tail := b.bed.Start(b.Eshop, []string{"tail", "reports", "--all", "--nats", server.url, "--namespace", namespace})
	if err := tail.Succeed(ctx); err != nil {
		return err
	}
	if _, err := server.request(ctx, "$JS.API.STREAM.CREATE."+jsonStream, fmt.Sprintf(`{"name":%q,"subjects":[%q]}`, jsonStream, jsonSubject)); err != nil {
		return err
	}
	records := slices.DeleteFunc(strings.Split(tail.Log(), "\n"), func(line string) bool { return !strings.HasPrefix(line, "{") })
	sent := 0
	// The records go in chunks, because the server drops whatever overflows its queue.
	for some := range slices.Chunk(records, 5000) {
		stored, err := server.request(ctx, jsonSubject, some...)
		sent += len(some)
		if err != nil {
			return err
		} else if stored.Sequence != sent {
			return fmt.Errorf("the broker stored %d of %d records: %v", stored.Sequence, sent, stored.Error)
		}
	}
	return nil
}

// drain runs eshop's workers one after another.
func (b *bench) drain(ctx context.Context, server *broker, workers ...string) busRun {
	return func(namespace string) (cpu float64, err error) {
		for _, worker := range workers {
			used, err := b.eshop(ctx, fmt.Sprintf("%s --drain --nats %s --namespace %s", worker, server.url, namespace))
			if err != nil {
				return 0, err
			}
			cpu += used.cpu
		}
		return cpu, nil
	}
}

// costOnBus checks that each run wrote a row for each report.
func (b *bench) costOnBus(server *broker, reports int, name string, run busRun) (busCost, error) {
	var workers, withBroker []float64
	for i := range b.Repeats {
		before, err := server.cpuSeconds()
		if err == nil {
			err = b.emptyOut()
		}
		if err != nil {
			return busCost{}, err
		}
		cpu, err := run(fmt.Sprint(name, "-", i))
		if err != nil {
			return busCost{}, err
		}
		after, err := server.cpuSeconds()
		err = cmp.Or(err, checkRows(b.path(out), reports))
		if err != nil {
			return busCost{}, fmt.Errorf("%s: %w", name, err)
		}
		workers, withBroker = append(workers, cpu), append(withBroker, cpu+after-before)
	}
	return busCost{median(workers) / float64(reports), median(withBroker) / float64(reports)}, nil
}

func checkRows(folder string, want int) error {
	rows := 0
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".parquet" {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
		if err == nil {
			rows += int(file.NumRows())
		}
		return err
	})
	if err == nil && rows != want {
		return fmt.Errorf("wrote %d rows for %d reports", rows, want)
	}
	return err
}
