//go:build linux

package chaos_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/producer"
	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/internal/testbed"
	"eshop/predictor/guard"
	"eshop/predictor/model"
	"eshop/predictor/monitor"
	"eshop/processors/dataset"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

const processor, predictor, archiver = "processor", "predictor", "archiver"

// run is a cluster, workers, and a producer that goes on until it is stopped.
type run struct {
	*testing.T
	plan
	ctx     context.Context
	random  *rand.Rand
	bed     *testbed.Bed
	cluster *testbed.Cluster
	bus     *bus.Bus
	workers map[string][]*testbed.Process
	// bucket and storeLink are for a run on S3.
	bucket    string
	storeLink *testbed.Proxy
	// model is the id of the predictors'.
	model string
}

// The model has random weights, so the guard trips among the faults.
func newRun(t *testing.T, p plan, env ...string) *run {
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Minute)
	r := &run{T: t, plan: p, ctx: ctx, random: rand.New(rand.NewPCG(p.seed, 0)), workers: map[string][]*testbed.Process{}}
	r.bed = &testbed.Bed{Programs: programs, Folder: t.TempDir(), Env: append(env, "ESHOP_LOG_LEVEL=debug")}
	t.Cleanup(func() {
		cancel()
		r.bed.Close()
		r.logCost()
		if t.Failed() {
			r.keepLogs()
		}
	})
	if p.isOnS3 {
		r.useObjectStore()
	}
	r.startServers()
	r.connect()
	m, _ := fixture.Model(t, "compact", p.seed)
	m.Ready = 0.99 // The guard judges a model by its goal.
	file, err := m.Marshal()
	require.NoError(t, err)
	m, err = model.Unmarshal(file)
	require.NoError(t, err)
	r.model = m.ID
	require.NoError(t, os.WriteFile(r.path("model"), file, 0o600))
	r.scale(processor, 1)
	r.scale(predictor, 1)
	r.scale(archiver, 1)
	return r
}

func (r *run) startServers() {
	const clusterConfig = "../../deploy/kubernetes/nats.conf"
	var err error
	switch {
	case *isLone:
		r.cluster, err = r.bed.StartCluster(r.ctx, "testdata/lone.conf", 1)
	case r.splitsCluster():
		r.cluster, err = r.bed.StartProxiedCluster(r.ctx, clusterConfig)
	default:
		r.cluster, err = r.bed.StartCluster(r.ctx, clusterConfig, 3)
	}
	require.NoError(r, err)
}

// connect makes the namespace. Its report streams are smaller than eshop would make them, so that each is purged throughout.
func (r *run) connect() {
	const retention = 4 << 20
	var err error
	r.bus, err = bus.Connect(r.ctx, bus.Config{URL: r.cluster.URL, Namespace: "default", Access: bus.Access{Token: r.cluster.TokenFile}, Retention: retention, Layout: r.layout}, zerolog.Nop())
	require.NoError(r, err)
	r.Cleanup(r.bus.Close)
	for _, stream := range r.bus.Streams[schemas.Reports] {
		require.NoError(r, r.bus.Retry(r.ctx, func(ctx context.Context) error { return r.shrink(ctx, stream) }))
	}
}

func (r *run) shrink(ctx context.Context, reports jetstream.Stream) error {
	// Purging begins once less than keptFree is left.
	const keptFree, heldInAll = 5 << 18, 2 << 20
	// A stream that had yet to grow would get its size back.
	if _, err := r.bus.Grow(ctx, reports.CachedInfo().Config); err != nil {
		return err
	}
	info, err := r.bus.State(ctx, reports)
	if err != nil {
		return err
	}
	info.Config.MaxBytes = keptFree + heldInAll/int64(r.layout.Streams)
	_, err = r.bus.JetStream.UpdateStream(ctx, info.Config)
	return err
}

func (r *run) command(stage string) string {
	return map[string]string{
		processor: "process --checkpoint 2s --out " + r.folder("rows"),
		predictor: "predict --checkpoint 2s --model model",
		archiver:  "archive --checkpoint 5s --out " + r.folder("archive") + " --triggers " + r.folder("sent"),
	}[stage]
}

func (r *run) path(name string) string { return filepath.Join(r.bed.Folder, name) }

func (r *run) keepLogs() {
	folder, err := os.MkdirTemp("", "eshop-chaos-") // it must outlive the test
	require.NoError(r, err)
	for i, p := range r.bed.Processes() {
		name := fmt.Sprintf("%02d-%s.log", i, strings.TrimLeft(p.Args[1], "-"))
		require.NoError(r, os.WriteFile(filepath.Join(folder, name), []byte(fmt.Sprintln(p.ProcessState)+p.Log()), 0o600))
	}
	r.Log("each process's log is in", folder)
}

// pause is for a seeded part of that time.
func (r *run) pause(longest time.Duration) {
	testbed.Pause(r.ctx, longest/4+time.Duration(r.random.Int64N(int64(longest*3/4))))
}

func (r *run) add(stage string) {
	r.workers[stage] = append(r.workers[stage], r.bed.Eshop(r.command(stage)))
}

func (r *run) remove(stage string) *testbed.Process {
	index := r.random.IntN(len(r.workers[stage]))
	worker := r.workers[stage][index]
	r.workers[stage] = slices.Delete(r.workers[stage], index, index+1)
	return worker
}

func (r *run) scale(stage string, count int) {
	for len(r.workers[stage]) < count {
		r.add(stage)
	}
	for len(r.workers[stage]) > count {
		require.NoError(r, r.remove(stage).Stop(r.ctx))
	}
	r.awaitWorkers(stage, count)
}

// awaitStage returns once all of the stage's partitions are served, and its status is as wanted.
func (r *run) awaitStage(stage, what string, isWanted func(admin.StageStatus) bool) {
	isUnserved := func(p admin.PartitionStatus) bool { return p.Owner == "" }
	var last *admin.Status
	for {
		status, err := admin.GetStatus(r.ctx, r.bus)
		require.NoError(r, cmp.Or(err, r.ctx.Err()), "waiting for %s of %s: %+v", what, stage, last)
		for _, s := range status.Stages {
			if s.Stage == stage && !slices.ContainsFunc(s.Partitions, isUnserved) && isWanted(s) {
				return
			}
		}
		last = status
		testbed.Pause(r.ctx, 200*time.Millisecond)
	}
}

// awaitWorkers returns once that many run, and those that do not give way share all partitions evenly.
func (r *run) awaitWorkers(stage string, count int) {
	r.awaitStage(stage, fmt.Sprint(count, " workers"), func(s admin.StageStatus) bool {
		var shares []int
		for _, worker := range s.Workers {
			if worker.GivesWay == "" || len(worker.Partitions) > 0 {
				shares = append(shares, len(worker.Partitions))
			}
		}
		return len(s.Workers) == count && slices.Max(shares)-slices.Min(shares) <= 1
	})
}

// awaitReplaced returns once others serve all that the worker did.
func (r *run) awaitReplaced(stage string, worker *testbed.Process) {
	r.awaitStage(stage, "the replacing of a worker", func(s admin.StageStatus) bool {
		return !slices.ContainsFunc(s.Workers, func(w admin.WorkerStatus) bool { return w.PID == worker.PID() && len(w.Partitions) > 0 })
	})
}

// leaderOf waits until all three replicas are current, as an operator would before taking a node away.
func (r *run) leaderOf(topic schemas.Topic) int {
	token, err := os.ReadFile(r.cluster.TokenFile)
	require.NoError(r, err)
	topic = topic.Part(r.random.IntN(r.layout.Streams))
	client, err := nats.Connect(r.cluster.URL, nats.Token(string(token)))
	require.NoError(r, err)
	defer client.Close()
	js, err := jetstream.New(client)
	require.NoError(r, err)
	for ; r.ctx.Err() == nil; testbed.Pause(r.ctx, 100*time.Millisecond) {
		asking, cancel := context.WithTimeout(r.ctx, time.Second)
		stream, err := js.Stream(asking, r.bus.Namespace.Stream(topic))
		cancel()
		if err != nil {
			continue
		}
		group := stream.CachedInfo().Cluster
		require.Len(r, group.Replicas, 2)
		for node := range r.cluster.Nodes {
			if group.Leader == testbed.NodeName(node) && group.Replicas[0].Current && group.Replicas[1].Current {
				return node
			}
		}
	}
	require.Fail(r, "the stream has no leader")
	return 0
}

// copied also writes what it produces into a feed.
type copied struct {
	stage.Source
	to *feed.Writer
}

func (c copied) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return c.Source.Produce(ctx, func(batch *schemas.Batch) error { return errors.Join(c.to.Write(batch), emit(batch)) })
}

// paired emits two ticks' reports at once. Messages are most of what a run costs.
type paired struct{ stage.Source }

func (p paired) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	var first *schemas.Batch
	err := p.Source.Produce(ctx, func(batch *schemas.Batch) error {
		if first == nil {
			first = batch
			return nil
		}
		both := &schemas.Batch{Labelling: batch.Labelling, Records: slices.Concat(first.Records, batch.Records)}
		first = nil
		return emit(both)
	})
	if first != nil {
		return errors.Join(err, emit(first))
	}
	return err
}

// produce sends live reports, and copies them into a feed, until the function that it returns is called.
// The channel holds an error if the producer has given up before.
func (r *run) produce() (failure <-chan error, finish func()) {
	writer, err := feed.Create(r.path("feed.parquet"))
	require.NoError(r, err)
	simulator := fixture.Simulator(r, "base: paper-los", sim.Config{UEs: 32, Duration: time.Hour, Seed: r.random.Uint64N(1000)})
	producing, stop := context.WithCancel(r.ctx)
	r.Cleanup(stop)
	produced := make(chan error, 1)
	go func() {
		// The producer outlives its source. If the last fault has left the stream full, it waits for the stages to make room.
		_, err := producers.Publish(producing, copied{paired{producers.RealTime{Source: simulator}}, writer}, producer.New(r.ctx, r.bus))
		produced <- err
	}()
	return produced, func() {
		stop()
		require.ErrorIs(r, <-produced, context.Canceled)
		require.NoError(r, writer.Commit())
	}
}

// play injects the faults while reports flow, and then lets the workers finish.
func (r *run) play() {
	r.Logf("%d partitions in %d streams; on S3: %t", r.layout.Partitions, r.layout.Streams, r.isOnS3)
	failure, finish := r.produce()
	const leastAfterTrip = 3
	for i, f := range r.faults {
		// The guard usually trips, and the purges begin, amid the first faults. Whenever they do, some faults must follow.
		if i == max(len(r.faults)-leastAfterTrip, 0) && !r.isBrief {
			r.awaitTrip()
			r.awaitPurges()
		}
		r.pause(time.Second)
		began := time.Now()
		f.inject(r)
		r.awaitWorkers(processor, len(r.workers[processor]))
		r.awaitWorkers(predictor, len(r.workers[predictor]))
		r.Logf("%s, %s: %s", began.Format(time.TimeOnly), time.Since(began).Round(100*time.Millisecond), f.name)
		require.Empty(r, failure, "the producer has given up")
	}
	finish()
	// The predictors go first, as they write triggers and the guard's decisions, which the archiver must then read.
	for _, stage := range []string{predictor, processor, archiver} {
		require.NoError(r, r.bed.Eshop(r.command(stage)+" --drain").Succeed(r.ctx))
		for _, worker := range r.workers[stage] {
			require.NoError(r, worker.Stop(r.ctx))
		}
	}
}

func (r *run) awaitTrip() {
	for {
		decisions, err := monitor.ReadDecisions(r.ctx, r.bus)
		require.NoError(r, cmp.Or(err, r.ctx.Err()), "waiting for the guard to trip")
		if len(decisions.Of(r.model)) > 0 {
			return
		}
		testbed.Pause(r.ctx, 200*time.Millisecond)
	}
}

// awaitPurges returns once every report stream has lost its oldest messages.
func (r *run) awaitPurges() {
	for stream := 0; stream < r.layout.Streams; {
		oldest, err := r.bus.Oldest(r.ctx, stream)
		require.NoError(r, r.ctx.Err(), "waiting for report stream %d to be purged", stream)
		if err == nil && oldest > 1 {
			stream++
		} else {
			testbed.Pause(r.ctx, 200*time.Millisecond)
		}
	}
}

// logCost is for keeping the suite cheap. It follows the end of all processes.
func (r *run) logCost() {
	used := map[string]time.Duration{}
	for _, p := range r.bed.Processes() {
		if p.ProcessState != nil {
			used[strings.TrimLeft(strings.Replace(p.Args[1], "config", "servers", 1), "-")] += (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Round(100 * time.Millisecond)
		}
	}
	r.Log("CPU time:", used)
}

// results are rows and triggers, each UE's in order.
type results struct {
	rows     []schemas.Row
	triggers []schemas.Trigger
}

func (r *run) read(rows string, triggers []schemas.Trigger) (all results) {
	files, err := dataset.Files(rows)
	require.NoError(r, err)
	for _, file := range files {
		require.NoError(r, dataset.ReadRows(file, func(row schemas.Row) { all.rows = append(all.rows, row) }))
	}
	slices.SortFunc(all.rows, func(a, b schemas.Row) int { return cmp.Or(cmp.Compare(a.UE, b.UE), cmp.Compare(a.Time, b.Time)) })
	slices.SortStableFunc(triggers, func(a, b schemas.Trigger) int { return cmp.Compare(a.UE, b.UE) })
	return results{all.rows, triggers}
}

func stored[T any](r *run, topic schemas.Topic) (all []T) {
	require.NoError(r, r.bus.ReadAll(r.ctx, topic, func(message bus.Message) error {
		all = append(all, *new(T))
		return json.Unmarshal(message.Data, &all[len(all)-1])
	}))
	return all
}

// results returns those of an undisturbed run on the same reports, and those of this one. The undisturbed predictor reads a replay,
// which has the guard's decisions in their places, on a broker of its own.
func (r *run) results() (want, got results) {
	require.NoError(r, r.bed.Eshop("process --in feed.parquet --out undisturbed").Succeed(r.ctx))
	for _, command := range []string{
		"replay --into again --archive " + r.folder("archive"),
		"predict --namespace again --model model --drain",
		"archive --namespace again --triggers repeated --drain",
	} {
		require.NoError(r, r.bed.Eshop(command, "ESHOP_NATS=").Succeed(r.ctx))
	}
	return r.read(r.path("undisturbed"), r.triggersIn(r.path("repeated"))), r.read(r.folder("rows"), stored[schemas.Trigger](r, schemas.Triggers))
}

func (r *run) triggersIn(folder string) (all []schemas.Trigger) {
	files, err := dataset.Files(folder)
	require.NoError(r, err)
	for _, file := range files {
		require.NoError(r, dataset.ReadTriggers(file, func(t schemas.Trigger) { all = append(all, t) }))
	}
	require.NotEmpty(r, all)
	slices.SortStableFunc(all, func(a, b schemas.Trigger) int { return cmp.Or(cmp.Compare(a.UE, b.UE), cmp.Compare(a.Time, b.Time)) })
	return all
}

// inOneOrder also orders the triggers of one report, which may be in two files of an archive.
func inOneOrder(triggers []schemas.Trigger) []schemas.Trigger {
	return slices.SortedFunc(slices.Values(triggers), func(a, b schemas.Trigger) int {
		return cmp.Or(cmp.Compare(a.UE, b.UE), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Target, b.Target))
	})
}

// requireGuarded checks that the guard has tripped, and that the rule has then triggered.
func (r *run) requireGuarded(sent []schemas.Trigger) {
	decisions, err := monitor.ReadDecisions(r.ctx, r.bus)
	require.NoError(r, err)
	fallbacks := decisions.Of(r.model)
	require.NotEmpty(r, fallbacks, "the guard has not tripped")
	first := slices.MinFunc(fallbacks, func(a, b monitor.Fallback) int { return cmp.Compare(a.Since, b.Since) }).Since
	require.True(r, slices.ContainsFunc(sent, func(t schemas.Trigger) bool { return t.Model == schemas.RuleID }))
	r.requireOneDecisionEverywhere(decisions.Latest())
	r.Logf("the guard first tripped at %s, and has %d scopes in the end", first, len(fallbacks))
}

// requireOneDecisionEverywhere checks that no fault has left a partition with other decisions than the stored ones.
func (r *run) requireOneDecisionEverywhere(want []guard.Decision) {
	archive, err := dataset.OpenArchive([]string{r.folder("archive")})
	require.NoError(r, err)
	for partition, files := range archive.Files {
		latest := map[guard.Scope]guard.Decision{}
		for _, file := range files {
			require.NoError(r, dataset.ReadArchive(file, func(archived dataset.Archived) error {
				decision, isDecision := guard.DecisionOf(&archived.Record)
				if isDecision {
					latest[decision.Scope] = decision
				}
				return nil
			}))
		}
		require.ElementsMatch(r, want, slices.Collect(maps.Values(latest)), "partition %d", partition)
	}
}
