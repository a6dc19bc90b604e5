package bus_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/producer"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/processors"
	"eshop/processors/dataset"
	"eshop/processors/labels"
	"eshop/producers"
	"eshop/schemas"
)

// rig is a broker with some drives to publish, and what the stages make of them without a bus.
type rig struct {
	*testing.T
	*bus.Bus
	producer      *producer.Producer
	broker        *broker.Broker
	store, folder string
	drives        *schemas.Batch
}

func newRig(t *testing.T) *rig { return newRigOf(t, 0) }

func newRigOf(t *testing.T, retention int64) *rig {
	return newRigWith(t, bus.Config{Retention: retention})
}

func newRigWith(t *testing.T, config bus.Config) *rig {
	t.Parallel()
	r := &rig{T: t, store: t.TempDir(), folder: t.TempDir(), drives: fixture.Drives(t, 10, 10*time.Second)}
	r.start(broker.AnyPort)
	t.Cleanup(func() { r.broker.Close() })
	r.use(r.connectWith(config, zerolog.Nop()))
	return r
}

func (r *rig) use(connection *bus.Bus) {
	r.Bus, r.producer = connection, producer.New(r.Context(), connection)
}

func (r *rig) connect(retention int64, log zerolog.Logger) *bus.Bus {
	return r.connectWith(bus.Config{Retention: retention}, log)
}

func (r *rig) connectWith(config bus.Config, log zerolog.Logger) *bus.Bus {
	config.URL, config.Namespace = r.broker.URL(), "test"
	connection, err := bus.Connect(r.Context(), config, log)
	require.NoError(r, err)
	r.Cleanup(connection.Close)
	return connection
}

// client is anybody else's.
func (r *rig) client() *nats.Conn {
	client, err := nats.Connect(r.broker.URL())
	require.NoError(r, err)
	r.Cleanup(client.Close)
	return client
}

func (r *rig) stream(topic schemas.Topic) jetstream.Stream {
	js, err := jetstream.New(r.client())
	require.NoError(r, err)
	stream, err := js.Stream(r.Context(), r.Namespace.Stream(topic))
	require.NoError(r, err)
	return stream
}

func (r *rig) start(listen string) {
	var err error
	r.broker, err = broker.Start(broker.Config{Listen: listen, Store: r.store}, zerolog.Nop())
	require.NoError(r, err)
}

// publish stores the records in many small messages.
func (r *rig) publish(records []schemas.Record) {
	for _, batch := range fixture.Cut(&schemas.Batch{Labelling: r.drives.Labelling, Records: records}, 100) {
		_, err := producers.Publish(r.Context(), producers.Batches{batch}, r.producer)
		require.NoError(r, err)
	}
}

func (r *rig) processor() runner.Worker[[]schemas.Row] {
	return runner.Worker[[]schemas.Row]{
		Name: "processor", Topic: schemas.Datasets, Checkpoint: time.Hour, Drain: true,
		Open: func(partition int) (stage.Stage[[]schemas.Row], stage.Sink[[]schemas.Row], error) {
			sink, err := processors.NewRowSink(processors.Destination{Folder: r.folder, StreamID: r.ID(), Partition: partition, Observe: func(processors.Summary) {}})
			return labels.New(time.Minute), sink, err
		},
	}
}

var rule = predictor.ByRule(policy.PlainRule(-3))

func (r *rig) predictor() runner.Worker[predictor.Output] {
	return runner.Worker[predictor.Output]{
		Name: "predictor", Topic: schemas.Triggers, Checkpoint: time.Hour, Drain: true, Shadow: true,
		Open: func(int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
			return predictor.NewStage(rule), &predictor.TriggerSink{}, nil
		},
	}
}

func (r *rig) drain() {
	counts, err := runner.Run(r.Context(), r.Bus, r.processor())
	require.NoError(r, err)
	require.Zero(r, counts.Gaps)
	counts, err = runner.Run(r.Context(), r.Bus, r.predictor())
	require.NoError(r, err)
	require.Zero(r, counts.Gaps)
}

func messages[T any](r *rig, topic schemas.Topic) (all []T) {
	require.NoError(r, r.ReadAll(r.Context(), topic, func(message bus.Message) error {
		all = append(all, *new(T))
		return json.Unmarshal(message.Data, &all[len(all)-1])
	}))
	return all
}

// requireExactlyOnce compares the rows, announcements and triggers with those of the stages alone.
func (r *rig) requireExactlyOnce() {
	r.Helper()
	var rows []schemas.Row
	for _, file := range messages[schemas.Announcement](r, schemas.Datasets) {
		before := len(rows)
		require.NoError(r, dataset.ReadRows(file.Path, func(row schemas.Row) { rows = append(rows, row) }))
		require.Equal(r, file.Rows, len(rows)-before)
	}
	files, err := dataset.Files(r.folder)
	require.NoError(r, err)
	require.Len(r, files, len(messages[schemas.Announcement](r, schemas.Datasets)))
	wantRows, _ := labels.New(time.Minute).Handle(r.drives)
	for _, list := range [][]schemas.Row{rows, wantRows} {
		slices.SortStableFunc(list, func(a, b schemas.Row) int { return cmp.Compare(a.UE, b.UE) })
	}
	require.Equal(r, r.drives.Reports(), len(rows))
	fixture.RequireSame(r, wantRows, rows)

	triggers := messages[schemas.Trigger](r, schemas.Triggers)
	want, _ := predictor.NewStage(rule).Handle(r.drives)
	for _, list := range [][]schemas.Trigger{triggers, want.Triggers} {
		slices.SortStableFunc(list, func(a, b schemas.Trigger) int { return cmp.Compare(a.UE, b.UE) })
	}
	require.NotEmpty(r, triggers)
	fixture.RequireSame(r, want.Triggers, triggers)
}

func TestDrainingInPartsClosesNothingAndRepeatsNothing(t *testing.T) {
	r := newRig(t)
	r.drain()
	for records := range slices.Chunk(r.drives.Records, 900) {
		r.publish(records)
		r.drain()
	}
	r.drain()
	r.requireExactlyOnce()
}

// faulty calls a hook at each step of a sink's work. An error from it is as good as a crash there:
// the runner returns without another write.
type faulty[O any] struct {
	stage.Sink[O]
	hook  func(step string) error
	eager bool
}

func (f faulty[O]) Add(output O) error { return cmp.Or(f.Sink.Add(output), f.hook("added")) }
func (f faulty[O]) Due() bool          { return f.eager || f.Sink.Due() }

func (f faulty[O]) Seal() ([]byte, error) {
	receipt, err := f.Sink.Seal()
	return receipt, cmp.Or(err, f.hook("sealed"))
}

func (f faulty[O]) Reveal(receipt []byte) ([][]byte, error) {
	if err := f.hook("committed"); err != nil {
		return nil, err
	}
	messages, err := f.Sink.Reveal(receipt)
	return messages, cmp.Or(err, f.hook("revealed"))
}

// hooked hides that a sink is stage.Expiring, so that a worker commits after the same messages however late it is.
func hooked[O any](worker runner.Worker[O], eager bool, hook func(step string) error) runner.Worker[O] {
	open := worker.Open
	worker.Open = func(partition int) (stage.Stage[O], stage.Sink[O], error) {
		logic, sink, err := open(partition)
		return logic, faulty[O]{sink, hook, eager}, err
	}
	return worker
}

type expiringFaulty[O any] struct {
	faulty[O]
	stage.Expiring
}

// hookedExpiring is hooked for a test of how a predictor's own sink sends its messages.
func hookedExpiring[O any](worker runner.Worker[O], hook func(step string) error) runner.Worker[O] {
	open := worker.Open
	worker.Open = func(partition int) (stage.Stage[O], stage.Sink[O], error) {
		logic, sink, err := open(partition)
		return logic, expiringFaulty[O]{faulty[O]{Sink: sink, hook: hook}, sink.(stage.Expiring)}, err
	}
	return worker
}

// nth returns a hook that acts the nth time that the step is reached.
func nth(n int64, step string, act func() error) func(string) error {
	var count atomic.Int64
	return func(reached string) error {
		if reached == step && count.Add(1) == n {
			return act()
		}
		return nil
	}
}

func TestACrashAtAnyStepLosesAndDoublesNothing(t *testing.T) {
	crash := errors.New("crash")
	for _, step := range []string{"added", "sealed", "committed", "revealed"} {
		t.Run(step, func(t *testing.T) {
			r := newRig(t)
			r.publish(r.drives.Records)
			for range 2 {
				_, err := runner.Run(t.Context(), r.Bus, hooked(r.processor(), true, nth(2, step, func() error { return crash })))
				require.ErrorIs(t, err, crash)
				_, err = runner.Run(t.Context(), r.Bus, hooked(r.predictor(), false, nth(2, step, func() error { return crash })))
				require.ErrorIs(t, err, crash)
			}
			r.drain()
			r.requireExactlyOnce()
			entries, err := os.ReadDir(r.folder)
			require.NoError(t, err)
			for _, entry := range entries {
				require.True(t, entry.Name() == "date=2026-01-01" || entry.Name() == dataset.MetadataFolder, "%s was left behind", entry.Name())
			}
		})
	}
}

func TestAChangeOfSettingIsReplayedWhereItHappened(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 30*time.Second)
	first, _ := fixture.Model(t, "compact", 1)
	second, _ := fixture.Model(t, "compact", 2)
	judges := map[string]predictor.Judge{"": rule, "first": predictor.ByModel(first), "second": predictor.ByModel(second)}
	withSetting := func(setting string) runner.Worker[predictor.Output] {
		worker := r.predictor()
		worker.Setting = func(int) string { return setting }
		worker.Apply = func(_ context.Context, logic stage.Stage[predictor.Output], setting string) error {
			logic.(*predictor.Stage).SetJudge(judges[setting])
			return nil
		}
		return worker
	}
	r.publish(r.drives.Records)
	// The first worker crashes after committing its fourth message, with no snapshot since its start.
	crash := errors.New("crash")
	_, err := runner.Run(t.Context(), r.Bus, hooked(withSetting("first"), true, nth(5, "added", func() error { return crash })))
	require.ErrorIs(t, err, crash)
	_, err = runner.Run(t.Context(), r.Bus, withSetting("second"))
	require.NoError(t, err)

	alone, parts := predictor.NewStage(judges["first"]), fixture.Cut(r.drives, 400)
	before, _ := alone.Handle(parts[0])
	alone.SetJudge(judges["second"])
	after, _ := alone.Handle(parts[1])
	require.NotEmpty(t, before.Triggers)
	require.NotEmpty(t, after.Triggers)
	require.Equal(t, append(before.Triggers, after.Triggers...), messages[schemas.Trigger](r, schemas.Triggers))
}

func TestAnInterruptCommitsWhatWasHandled(t *testing.T) {
	r := newRig(t)
	r.publish(r.drives.Records)
	ctx, interrupt := context.WithCancel(t.Context())
	worker := hooked(r.processor(), false, nth(60, "added", func() error { interrupt(); return nil }))
	worker.Drain = false
	before, err := runner.Run(ctx, r.Bus, worker)
	require.ErrorIs(t, err, context.Canceled)
	require.Positive(t, before.Reports)

	after, err := runner.Run(t.Context(), r.Bus, r.processor())
	require.NoError(t, err)
	require.Equal(t, r.drives.Reports(), before.Reports+after.Reports)
	r.drain()
	r.requireExactlyOnce()
}

func TestAWorkerThatWakesAfterAnotherHasTakenOverIsFenced(t *testing.T) {
	for _, step := range []string{"sealed", "revealed"} {
		t.Run(step, func(t *testing.T) {
			r := newRig(t)
			r.publish(r.drives.Records)
			client := r.client()
			plain, err := client.SubscribeSync(r.Namespace.Wildcard(schemas.Triggers))
			require.NoError(t, err)
			require.NoError(t, client.Flush())

			var frozen sync.WaitGroup
			thaw := make(chan struct{})
			freezer := func() func(string) error {
				frozen.Add(1)
				arrive := sync.OnceFunc(frozen.Done)
				return func(reached string) error {
					if reached == step {
						arrive()
						<-thaw
					}
					return nil
				}
			}
			// Heartbeats are garbled both ways, so only the fence tells it of its successor.
			deaf := r.through(func(line []byte) []byte { return bytes.ReplaceAll(line, []byte(`"stage":"pr`), []byte(`"stage":"xx`)) })
			processor, predictor := hooked(r.processor(), false, freezer()), hookedExpiring(r.predictor(), freezer())
			var sleepers errgroup.Group
			sleepers.Go(func() error { _, err := runner.Run(t.Context(), deaf, processor); return err })
			sleepers.Go(func() error { _, err := runner.Run(t.Context(), deaf, predictor); return err })
			frozen.Wait()
			r.drain()
			require.NoError(t, r.Conn.Flush())
			require.NoError(t, client.Flush())
			seenBeforeThaw, _, err := plain.Pending()
			require.NoError(t, err)
			close(thaw)
			require.NoError(t, sleepers.Wait())
			require.NoError(t, deaf.Conn.Flush())
			r.requireExactlyOnce()

			require.NoError(t, client.Flush())
			seen, _, err := plain.Pending()
			require.NoError(t, err)
			var heard []schemas.Trigger
			for range seen {
				message, err := plain.NextMsgWithContext(t.Context())
				require.NoError(t, err)
				trigger, err := schemas.UnmarshalTrigger(message.Data)
				require.NoError(t, err)
				heard = append(heard, trigger)
			}
			stored := messages[schemas.Trigger](r, schemas.Triggers)
			if step == "sealed" {
				require.ElementsMatch(t, stored, heard, "a plain subscriber hears each trigger once")
				return
			}
			require.Len(t, heard, seenBeforeThaw, "the sleeper's triggers are stale by now, and only it may repeat them")
			for _, trigger := range heard {
				at := slices.Index(stored, trigger)
				require.GreaterOrEqual(t, at, 0, "it was heard twice, or never stored: %v", trigger)
				stored = slices.Delete(stored, at, at+1)
			}
			require.NotEmpty(t, stored)
		})
	}
}

func TestProducersAndWorkersRideOutABrokerRestart(t *testing.T) {
	r := newRig(t)
	half, address := len(r.drives.Records)/2, strings.TrimPrefix(r.broker.URL(), "nats://")
	r.publish(r.drives.Records[:half])
	stopped := make(chan struct{})
	var group errgroup.Group
	group.Go(func() error {
		_, err := runner.Run(t.Context(), r.Bus, hooked(r.predictor(), false, nth(3, "committed", func() error {
			r.broker.Close()
			close(stopped)
			return nil
		})))
		return err
	})
	<-stopped
	group.Go(func() error {
		_, err := producers.Publish(t.Context(), producers.Batches{{Labelling: r.drives.Labelling, Records: r.drives.Records[half:]}}, producer.New(t.Context(), r.Bus))
		return err
	})
	r.start(address)
	require.NoError(t, group.Wait())
	r.drain()
	r.requireExactlyOnce()
}

func TestAProducerGivesUpOnASilentServer(t *testing.T) {
	r := newRig(t)
	r.RetryTimeout = 50 * time.Millisecond
	r.broker.Close()
	_, err := producers.Publish(t.Context(), producers.Batches{r.drives}, producer.New(t.Context(), r.Bus))
	require.EqualError(t, err, "the NATS server has not answered for 50ms")
}

func TestADrainGivesUpOnASilentServer(t *testing.T) {
	r := newRig(t)
	r.publish(r.drives.Records)
	r.RetryTimeout = 50 * time.Millisecond
	_, err := runner.Run(t.Context(), r.Bus, hooked(r.predictor(), false, nth(1, "sealed", func() error { r.broker.Close(); return nil })))
	// A server that is shutting down stops JetStream before it ends its connections, so either can be named.
	require.Regexp(t, "(the NATS server|JetStream) has not answered for 50ms", err)
}

func TestBrokenAndLateMessagesAreSetAside(t *testing.T) {
	r := newRig(t)
	first := r.drives.Records[0]
	partition := schemas.PartitionOf(first.UE)
	repeat, err := schemas.MarshalBatch(fixture.Batch(schemas.FromA3, first))
	require.NoError(t, err)
	require.NoError(t, r.producer.Append(t.Context(), partition, []byte("hello")))
	require.NoError(t, r.producer.Append(t.Context(), (partition+1)%schemas.Partitions, repeat))
	r.publish(r.drives.Records)
	require.NoError(t, r.producer.Append(t.Context(), partition, repeat))

	counts, err := runner.Run(t.Context(), r.Bus, r.processor())
	require.NoError(t, err)
	require.Equal(t, []int{r.drives.Reports(), 2, 1}, []int{counts.Reports, counts.Broken, counts.Late})
	var reasons []string
	for _, reject := range messages[schemas.Reject](r, schemas.Rejects) {
		reasons = append(reasons, reject.Reason)
	}
	require.ElementsMatch(t, []string{
		"not a protobuf batch of reports",
		fmt.Sprintf("UE %q belongs in partition %d", first.UE, partition),
		fmt.Sprintf("1 records are no newer than their UE's last, starting with UE %q at %s", first.UE, first.Time),
	}, reasons)
	r.drain()
	r.requireExactlyOnce()
}

func TestOutputLargerThanAMessageIsCommitted(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Batch(schemas.FromA3)
	ue := strings.Repeat("\x01", schemas.MaxIDBytes) // six times as long in JSON
	for i := range 700 {
		r.drives.Records = append(r.drives.Records, fixture.Report(ue, 40*i, "a", -80, -80-20*float32(i%2)))
	}
	r.drives.Records = append(r.drives.Records, fixture.Event(schemas.KindClose, ue, 1e6, ""))
	_, err := producers.Publish(t.Context(), producers.Batches{r.drives}, producer.New(t.Context(), r.Bus))
	require.NoError(t, err)
	crash := errors.New("crash")
	_, err = runner.Run(t.Context(), r.Bus, hooked(r.predictor(), false, nth(1, "committed", func() error { return crash })))
	require.ErrorIs(t, err, crash)
	r.drain()
	r.requireExactlyOnce()
}

func TestAFailedLastCommitIsReportedAndLosesNothing(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 20*time.Second)
	r.publish(r.drives.Records)
	ctx, interrupt := context.WithCancel(t.Context())
	worker := hooked(r.processor(), false, nth(4, "added", func() error {
		interrupt()
		return os.RemoveAll(r.folder)
	}))
	worker.Drain = false
	_, err := runner.Run(ctx, r.Bus, worker)
	require.ErrorContains(t, err, "an unfinished file was removed")
	r.drain()
	r.requireExactlyOnce()
}

func TestAnnouncedFilesMayBeMovedAway(t *testing.T) {
	r := newRig(t)
	r.publish(r.drives.Records)
	r.drain()
	require.NoError(t, os.RemoveAll(r.folder))
	require.NoError(t, r.stream(schemas.Datasets).Purge(t.Context()))
	counts, err := runner.Run(t.Context(), r.Bus, r.processor())
	require.NoError(t, err)
	require.Zero(t, counts)
}

func TestAVersionOneCommitIsReadAndANewerRefused(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 8*time.Second)
	r.publish(r.drives.Records)
	js, err := jetstream.New(r.client())
	require.NoError(t, err)
	partition := schemas.PartitionOf(r.drives.Records[0].UE)
	state, err := os.ReadFile("../../testdata/v1/processor.snapshot")
	require.NoError(t, err)
	_, err = js.Publish(t.Context(), fmt.Sprintf("eshop.test.snapshots.processor.%d.A", partition), state)
	require.NoError(t, err)
	commit := func(version int) {
		_, err := js.Publish(t.Context(), fmt.Sprint("eshop.test.commits.processor.", partition), fmt.Appendf(nil, `{"version":%d,"input":{"sequence":2},
			"serials":{"partial":true},"snapshot":{"id":"A","first":1,"last":1,"size":%d,"crc32":%d},"snapshot_input":{"sequence":2},"holds":true}`,
			version, len(state), crc32.ChecksumIEEE(state)))
		require.NoError(t, err)
	}
	commit(2)
	_, err = runner.Run(t.Context(), r.Bus, r.processor())
	require.ErrorContains(t, err, "the last commit has format version 2; this eshop reads version 1")
	commit(1)
	counts, err := runner.Run(t.Context(), r.Bus, r.processor())
	require.NoError(t, err)
	require.Equal(t, stage.Counts{Reports: fixture.Batch(schemas.FromA3, r.drives.Records[200:]...).Reports(), Published: 1}, counts)
}
