//go:build linux

package chaos_test

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"eshop/internal/testbed"
	"eshop/schemas"
)

// fault begins and ends with a whole cluster, and at least one worker of each stage.
type fault struct {
	name   string
	inject func(*run)
}

var faults = []fault{
	{"kill -9", func(r *run) {
		stage := pick(r, processor, predictor, archiver)
		r.remove(stage).Kill()
		r.pause(2 * time.Second)
		r.add(stage)
	}},
	{"SIGSTOP", func(r *run) {
		stage := r.anyStage()
		r.scale(stage, 2)
		worker := r.workers[stage][r.random.IntN(2)]
		worker.Signal(syscall.SIGSTOP)
		r.wake(stage, worker)
	}},
	{"kill -9 between a file and its commit", func(r *run) { r.strike(processor, "sealed", syscall.SIGKILL) }},
	{"SIGSTOP between a file and its commit", func(r *run) { r.strike(processor, "sealed", syscall.SIGSTOP) }},
	{"SIGSTOP between a commit and its triggers", func(r *run) { r.strike(predictor, "committed", syscall.SIGSTOP) }},
	{"either, at any step", func(r *run) {
		r.strike(r.anyStage(), pick(r, "sealed", "committed", "published"), pick(r, syscall.SIGKILL, syscall.SIGSTOP))
	}},
	{"scaling 1, 4, 3, 2", func(r *run) {
		for _, count := range []int{1, 4, 3, 2} {
			r.scale(processor, count)
			r.scale(predictor, count)
			r.pause(time.Second)
		}
	}},
	{"kill -9 of everything", func(r *run) {
		for _, p := range slices.Concat(r.cluster.Nodes, r.workers[processor], r.workers[predictor], r.workers[archiver]) {
			p.Signal(syscall.SIGKILL)
		}
		clear(r.workers)
		for _, node := range r.cluster.Nodes {
			node.Kill()
		}
		require.NoError(r, r.cluster.StartAll(r.ctx))
		r.add(processor)
		r.add(predictor)
		r.add(archiver)
	}},
	{"a processor's disk fills", func(r *run) {
		worker := r.remove(processor)
		r.fillDisk(worker, `eshop: partition \d+: .*file too large`)
		require.ErrorContains(r, worker.Succeed(r.ctx), "exit status 1")
		r.add(processor)
	}},
}

var linkFaults = []fault{
	{"a link with 200 ms of delay", func(r *run) { r.impair(testbed.Link{Delay: 200 * time.Millisecond}) }},
	{"a link of 200 kbit/s", func(r *run) { r.impair(testbed.Link{Rate: 25_000}) }},
	{"a link that works only towards the server", func(r *run) { r.impair(testbed.Link{IsDeaf: true}) }},
	{"a link that works only from the server", func(r *run) { r.impair(testbed.Link{IsMute: true}) }},
	{"a worker is split from the servers", func(r *run) { r.impair(testbed.Split) }},
}

// shardFaults need several partitions in a shard.
var shardFaults = []fault{
	{"either, as a shard is divided", func(r *run) { r.strikeAsShardChanges("dividing") }},
	{"either, as a shard is merged", func(r *run) { r.strikeAsShardChanges("merging") }},
}

const serverSplit = "a server is split from its peers"

// clusterFaults need other servers to go on.
var clusterFaults = []fault{
	{"kill -9 of a stream's leader", func(r *run) {
		leader := r.leaderOf(pick(r, schemas.Reports, schemas.Reports, schemas.Commits, schemas.Triggers))
		r.cluster.Nodes[leader].Kill()
		r.pause(12 * time.Second)
		require.NoError(r, r.cluster.Start(r.ctx, leader))
	}},
	{serverSplit, func(r *run) {
		leader := r.leaderOf(pick(r, schemas.Reports, schemas.Commits, schemas.Triggers))
		r.cluster.SetRoutes(leader, testbed.Split)
		r.pause(14 * time.Second)
		r.cluster.SetRoutes(leader, testbed.Link{})
	}},
	{"a server's disk fills", func(r *run) {
		leader := r.leaderOf(schemas.Reports)
		r.fillDisk(r.cluster.Nodes[leader], "file too large")
		r.pause(3 * time.Second)
		r.cluster.Nodes[leader].Kill()
		require.NoError(r, r.cluster.Start(r.ctx, leader))
	}},
}

func pick[T any](r *run, choices ...T) T { return choices[r.random.IntN(len(choices))] }

func (r *run) anyStage() string { return pick(r, processor, predictor) }

// strike adds a worker that signals itself at that step of a commit.
func (r *run) strike(stage, step string, signal syscall.Signal) {
	worker := r.bed.Eshop(r.command(stage), fmt.Sprintf("CHAOS_AT=%s %d %d", step, 1+r.random.IntN(5), signal))
	_, err := worker.Await(r.ctx, "chaos: struck")
	require.NoError(r, err)
	if signal == syscall.SIGSTOP {
		r.workers[stage] = append(r.workers[stage], worker)
		r.wake(stage, worker)
		r.scale(stage, len(r.workers[stage])-1)
	}
}

// strikeAsShardChanges has a worker serve everything by itself and with two others in turn, until it signals itself at that step.
func (r *run) strikeAsShardChanges(step string) {
	stage, signal := r.anyStage(), pick(r, syscall.SIGKILL, syscall.SIGSTOP)
	worker := r.bed.Eshop(r.command(stage), fmt.Sprintf("CHAOS_AT=%s 1 %d", step, signal))
	isStruckWithin := func(wait time.Duration) bool {
		require.NoError(r, r.ctx.Err(), "the worker never came to that step")
		ctx, cancel := context.WithTimeout(r.ctx, wait)
		defer cancel()
		_, err := worker.Await(ctx, "chaos: struck")
		return err == nil
	}
	// After the first round it is alone for long enough to merge.
	for alone := 2 * time.Second; ; alone = 8 * time.Second {
		for len(r.workers[stage]) > 0 {
			require.NoError(r, r.remove(stage).Stop(r.ctx))
		}
		isStruck := isStruckWithin(alone)
		r.add(stage)
		r.add(stage)
		if isStruck || isStruckWithin(4*time.Second) {
			break
		}
	}
	if signal == syscall.SIGSTOP {
		r.workers[stage] = append(r.workers[stage], worker)
		r.wake(stage, worker)
	}
	r.awaitWorkers(stage, len(r.workers[stage]))
	r.scale(stage, 1)
}

// impair adds a worker whose link is then like that for a while. What the link has held back arrives when it is mended.
func (r *run) impair(link testbed.Link) {
	stage := pick(r, processor, predictor, predictor)
	url, set, err := r.cluster.Proxied(r.ctx)
	require.NoError(r, err)
	worker, count := r.bed.Eshop(r.command(stage), "ESHOP_NATS="+url), len(r.workers[stage])
	r.workers[stage] = append(r.workers[stage], worker)
	r.awaitWorkers(stage, count+1)
	set(link)
	// A processor may lag by a minute, so a slow one keeps its partitions for that long.
	if stage == predictor || link.IsDeaf || link.IsMute {
		r.awaitReplaced(stage, worker)
	}
	r.pause(pick(r, 3*time.Second, 10*time.Second))
	set(testbed.Link{})
	r.awaitWorkers(stage, count+1)
	r.pause(2 * time.Second)
	r.scale(stage, count)
}

// wake lets a frozen worker go on, once the others have taken its partitions and had time to commit.
func (r *run) wake(stage string, worker *testbed.Process) {
	r.awaitWorkers(stage, len(r.workers[stage])-1)
	r.pause(2 * time.Second)
	worker.Signal(syscall.SIGCONT)
	r.awaitWorkers(stage, len(r.workers[stage]))
}

// fillDisk makes each write to a file fail, as a full disk does, but with no need to be root.
func (r *run) fillDisk(p *testbed.Process, complaint string) {
	require.NoError(r, unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: 100}, nil))
	_, err := p.Await(r.ctx, complaint)
	require.NoError(r, err)
}
