package bus_test

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/bus/producer"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/producers"
	"eshop/schemas"
)

func startServer(t *testing.T, config string) *server.Server {
	options, err := server.ProcessConfigFile(fixture.File(t, "nats.conf", fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream { store_dir: %q }\n%s", t.TempDir(), config)))
	require.NoError(t, err)
	options.NoSigs = true
	nats, err := server.NewServer(options)
	require.NoError(t, err)
	nats.Start()
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	require.True(t, nats.ReadyForConnections(time.Minute))
	return nats
}

// startCluster returns the URL of one of its servers.
func startCluster(t *testing.T, servers int) (url string) {
	var routes []string
	for range servers {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		routes = append(routes, listener.Addr().String())
		require.NoError(t, listener.Close())
	}
	for i, route := range routes {
		others := slices.Delete(slices.Clone(routes), i, i+1)
		url = startServer(t, fmt.Sprintf("server_name: s%d\ncluster { name: c, listen: %q, routes: [\"nats://%s\"] }", i, route, strings.Join(others, `", "nats://`))).ClientURL()
	}
	return url
}

// newLimitedRig has an account with those JetStream limits, on a server with that further configuration.
func newLimitedRig(t *testing.T, limits, config string) *rig {
	t.Parallel()
	config += fmt.Sprintf("\naccounts { A { users: [{user: me, password: x}], jetstream { %s } } }\nno_auth_user: me", limits)
	connection, err := bus.Connect(t.Context(), bus.Config{URL: startServer(t, config).ClientURL(), Namespace: "test"}, zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(connection.Close)
	r := &rig{T: t, folder: t.TempDir(), drives: fixture.Drives(t, 10, 10*time.Second)}
	r.use(connection)
	return r
}

const smallStreams = "max_bytes_required: true, disk_max_stream_bytes: 4MB"

func TestASnapshotThatOutgrowsItsStreamFailsAndLeavesTheLastOne(t *testing.T) {
	r := newLimitedRig(t, smallStreams, "")
	store, err := checkpoint.Open(t.Context(), r.Bus, "stage", 0)
	require.NoError(t, err)
	require.NoError(t, store.Checkpoint(t.Context(), bus.Offset{Sequence: 1}, []byte("first")))
	err = store.Checkpoint(t.Context(), bus.Offset{Sequence: 2}, make([]byte, 5<<20))
	require.ErrorContains(t, err, "the stream eshop-test-snapshots is full")
	require.False(t, bus.IsPassing(err))
	kept, err := store.Get(t.Context(), store.Snapshot)
	require.NoError(t, err)
	require.Equal(t, "first", string(kept))
	require.NoError(t, store.Checkpoint(t.Context(), bus.Offset{Sequence: 2}, make([]byte, 3<<20)), "the failed one has left its room")
}

func TestAStreamThatNeedsASizeGrowsWhenItIsFull(t *testing.T) {
	r := newLimitedRig(t, "max_bytes_required: true", "")
	store, err := checkpoint.Open(t.Context(), r.Bus, "stage", 0)
	require.NoError(t, err)
	require.NoError(t, store.Checkpoint(t.Context(), bus.Offset{Sequence: 1}, make([]byte, 65<<20)))
	require.NoError(t, r.PutModel(t.Context(), bus.StoredModel{ID: "large"}, make([]byte, 65<<20)))
}

func TestAModelThatDoesNotFitIsNotListed(t *testing.T) {
	r := newLimitedRig(t, smallStreams, "")
	require.ErrorContains(t, r.PutModel(t.Context(), bus.StoredModel{ID: "large"}, make([]byte, 4<<20)), "the stream OBJ_eshop-test-models is full")
	models, err := r.Models(t.Context())
	require.NoError(t, err)
	require.Empty(t, models)
}

func TestAFullAccountIsNamed(t *testing.T) {
	r := newLimitedRig(t, "max_file: 25MB", "")
	store, err := checkpoint.Open(t.Context(), r.Bus, "stage", 0)
	require.NoError(t, err)
	require.ErrorContains(t, r.Explain(store.Checkpoint(t.Context(), bus.Offset{}, make([]byte, 26<<20))), "account's storage (max_file) is full")
}

func TestAWorkerThatCanHaveNoConsumerEnds(t *testing.T) {
	r := newLimitedRig(t, "max_consumers: 16, max_streams: 10", "")
	_, err := r.Stream(schemas.Reports, 0).CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "other"})
	require.NoError(t, err)
	r.RetryTimeout = time.Second
	worker := r.predictor()
	worker.Drain = false
	_, err = runner.Run(t.Context(), r.Bus, worker)
	require.ErrorContains(t, err, "eshop-test-reports has had all the consumers that the NATS server allows")
}

func TestReadersOfAModelTakeTurnsForAConsumer(t *testing.T) {
	r := newLimitedRig(t, "max_consumers: 1", "")
	file := bytes.Repeat([]byte("model"), 100_000)
	require.NoError(t, r.PutModel(t.Context(), bus.StoredModel{ID: "id"}, file))
	require.NoError(t, bus.Each(4, func(int) error {
		_, err := r.GetModel(t.Context(), "id")
		return err
	}))
}

func TestLargeThingsAreDividedForASmallPayload(t *testing.T) {
	r := newLimitedRig(t, "", "max_payload: 8000")
	store, err := checkpoint.Open(t.Context(), r.Bus, "stage", 0)
	require.NoError(t, err)
	var serials bus.Serials
	for i := range 40 {
		serials.Observe(bus.Serial{Producer: fmt.Sprintf("%012d", i), Number: 1 << 40})
	}
	for size := 0; size < 20_000; size += 500 {
		require.NoError(t, store.Update(t.Context(), func(next *checkpoint.Commit) { next.Receipt, next.Serials = make([]byte, size), serials }), size)
	}

	var settings []schemas.Record
	for i := range 2000 {
		settings = append(settings, schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{Cell: fmt.Sprint("cell ", i), OffsetDB: new(float32(1))}})
	}
	_, err = producers.Publish(t.Context(), producers.Batches{fixture.Batch(schemas.FromA3, settings...)}, producer.New(t.Context(), r.Bus))
	require.NoError(t, err)
	var kept []schemas.Record
	require.NoError(t, r.SettingsBefore(t.Context(), r.Layout, 0, 1<<40, func(batch *schemas.Batch) error {
		kept = append(kept, batch.Records...)
		return nil
	}))
	require.Equal(t, settings, kept)

	require.NoError(t, r.Reject(t.Context(), schemas.Reject{Stage: "test", Detail: strings.Repeat("<", 9000)}))
	require.ErrorContains(t, r.producer.Append(t.Context(), 0, make([]byte, 9000)), "max_payload of 8000 bytes")
}

func TestAHeartbeatWithAThousandPartitionsPassesASmallPayload(t *testing.T) {
	r := newLimitedRig(t, "", "max_payload: 8000")
	layout := schemas.Layout{Partitions: schemas.MaxPartitions}.Completed()
	worker, err := group.Join(t.Context(), r.Bus, "stage", layout, group.Options{}, new(group.Monitor))
	require.NoError(t, err)
	defer worker.Leave()
	for partition := range layout.Partitions {
		worker.Claim(partition, 1<<40, true)
	}
	var members []group.Member
	for wait := group.BriefRollCall; len(members) == 0 && wait < time.Minute; wait *= 2 {
		members, err = group.RollCall(t.Context(), r.Bus, schemas.Heartbeats, wait)
		require.NoError(t, err)
	}
	require.Len(t, members, 1)
	require.Len(t, members[0].Claims, layout.Partitions)
}

func TestAClusterOfTwoGivesTwoReplicas(t *testing.T) {
	t.Parallel()
	connection, err := bus.Connect(t.Context(), bus.Config{URL: startCluster(t, 2), Namespace: "test"}, zerolog.Nop())
	require.NoError(t, err)
	defer connection.Close()
	r := &rig{T: t, folder: t.TempDir(), drives: fixture.Drives(t, 10, 10*time.Second)}
	r.use(connection)
	require.Equal(t, 2, r.Stream(schemas.Commits, 0).CachedInfo().Config.Replicas)
	r.publish(r.drives.Records)
	r.drain()
	r.requireExactlyOnce()
}

func TestSeveralCommandsMakeOneNamespaceWithItsLeadersSpread(t *testing.T) {
	t.Parallel()
	config := bus.Config{URL: startCluster(t, 3), Namespace: "test", Layout: schemas.Layout{Partitions: 256}}
	connections := make([]*bus.Bus, 4)
	require.NoError(t, bus.Each(len(connections), func(i int) (err error) {
		connections[i], err = bus.Connect(t.Context(), config, zerolog.Nop())
		return err
	}))
	led := map[string]int{}
	for _, connection := range connections {
		defer connection.Close()
		require.Equal(t, connections[0].ID(), connection.ID())
	}
	for _, stream := range connections[0].Streams[schemas.Reports] {
		info, err := connections[0].State(t.Context(), stream)
		require.NoError(t, err)
		led[info.Cluster.Leader]++
	}
	require.Equal(t, []int{2, 3, 3}, slices.Sorted(maps.Values(led)))
}
