package router_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/group"
	"eshop/internal/bus/inbox"
	"eshop/internal/bus/producer"
	"eshop/internal/fixture"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/producers/replay"
	"eshop/producers/router"
	"eshop/schemas"
)

type rig struct {
	*testing.T
	*bus.Bus
	url    string
	client *nats.Conn
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	server, err := broker.Start(broker.Config{Listen: broker.AnyPort, Store: t.TempDir()}, zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	r := &rig{T: t, url: server.URL()}
	r.Bus = r.connect()
	r.client, err = nats.Connect(r.url)
	require.NoError(t, err)
	t.Cleanup(r.client.Close)
	return r
}

func (r *rig) connect() *bus.Bus { return r.connectTo(r.url) }

func (r *rig) connectTo(url string) *bus.Bus {
	connection, err := bus.Connect(r.Context(), bus.Config{URL: url, Namespace: "test"}, zerolog.Nop())
	require.NoError(r, err)
	r.Cleanup(connection.Close)
	return connection
}

func byUE(records []schemas.Record) []schemas.Record {
	slices.SortStableFunc(records, func(a, b schemas.Record) int { return strings.Compare(a.UE, b.UE) })
	return records
}

func (r *rig) stored() (records []schemas.Record) {
	require.NoError(r, r.ReadAll(r.Context(), schemas.Reports, func(message bus.Message) error {
		batch, err := schemas.UnmarshalBatch(message.Data)
		records = append(records, batch.Records...)
		return err
	}))
	return byUE(records)
}

func TestARepeatedOrResumedIngestAddsNothingTwice(t *testing.T) {
	r, drives := newRig(t), fixture.Drives(t, 10, 6*time.Second)
	all := len(drives.Records)
	for _, end := range []int{all / 3, all / 4, all - 3, all, all} {
		gate, err := router.OpenGate(t.Context(), r.Bus)
		require.NoError(t, err)
		_, err = producers.Publish(t.Context(), gate.Before(fixture.Cut(&schemas.Batch{Labelling: drives.Labelling, Records: drives.Records[:end]}, 100)), producer.New(t.Context(), r.Bus))
		require.NoError(t, err)
		require.GreaterOrEqual(t, len(r.stored()), end)
	}
	require.Equal(t, byUE(drives.Records), r.stored())
}

// send publishes records as any client would, and returns them as they should be stored.
func (r *rig) send(records []schemas.Record) (want []schemas.Record) {
	for _, record := range records {
		message, err := json.Marshal(record)
		require.NoError(r, err)
		_, err = r.client.Request("eshop.test.json", message, time.Minute)
		require.NoError(r, err)
		if record.Kind != schemas.KindReport {
			record.Cells = nil
		}
		want = append(want, record)
	}
	return want
}

func route(ctx context.Context, connection *bus.Bus, drain bool) (*router.Router, error) {
	routing := &router.Router{Bus: connection, Timing: feed.Timing{Idle: time.Hour}}
	input, err := inbox.Open(ctx, connection, "")
	if err != nil {
		return nil, err
	}
	return routing, routing.Run(ctx, input, inbox.Worker{Drain: drain, Monitor: new(group.Monitor)})
}

// await returns once the stream has that many records.
func (r *rig) await(count int) {
	enough := errors.New("enough")
	require.ErrorIs(r, r.Follow(r.Context(), schemas.Reports, 0, func(message bus.Message) error {
		batch, err := schemas.UnmarshalBatch(message.Data)
		count -= len(batch.Records)
		if count <= 0 {
			return enough
		}
		return err
	}), enough)
}

func TestARouterThatDiesLosesAndDoublesNothing(t *testing.T) {
	r, records := newRig(t), fixture.Drives(t, 6, 6*time.Second).Records
	doomed, ended := r.connect(), make(chan struct{})
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer close(ended)
		_, _ = route(ctx, doomed, false)
	}()
	want := r.send(records[:500])
	r.await(400)
	doomed.Close() // long before its next commit
	stop()
	<-ended

	want = append(want, r.send(records[500:])...)
	r.send(records[len(records)-20:]) // a client's retry
	routing, err := route(t.Context(), r.Bus, true)
	require.NoError(t, err)
	require.Positive(t, routing.Dropped)
	require.Equal(t, byUE(want), r.stored())
}

func TestARestartDoesNotUndoSettingsThatCameAsMessages(t *testing.T) {
	r := newRig(t)
	row := func(ue string, offset float32) schemas.Record {
		return schemas.Record{Kind: schemas.KindSettings, UE: ue, Settings: &schemas.Settings{OffsetDB: &offset}}
	}
	drain := func(table ...schemas.Record) {
		routing := &router.Router{Bus: r.Bus, Options: feed.Options{Settings: table}, Timing: feed.Timing{Idle: time.Hour}}
		input, err := inbox.Open(t.Context(), r.Bus, "")
		require.NoError(t, err)
		require.NoError(t, routing.Run(t.Context(), input, inbox.Worker{Drain: true, Monitor: new(group.Monitor)}))
	}
	r.send([]schemas.Record{row("u", 5)})
	drain(row("u", 1), row("v", 1))
	drain(row("u", 1), row("v", 1))
	drain(row("u", 1), row("v", 2))
	drain(row("u", 1), row("v", 1))
	require.Equal(t, []schemas.Record{row("u", 1), row("u", 5), row("v", 1), row("v", 2), row("v", 1)}, r.stored())
}

func TestAVendorsSubjectGetsAStreamOrSharesOne(t *testing.T) {
	r := newRig(t)
	_, err := inbox.Open(t.Context(), r.Bus, "vendor.*.meas")
	require.NoError(t, err)
	_, err = inbox.Open(t.Context(), r.Bus, "vendor.du1.meas")
	require.NoError(t, err)
	_, err = inbox.Open(t.Context(), r.Bus, "vendor.>")
	require.ErrorContains(t, err, "stores a part of vendor.>")
	for _, subject := range []string{">", "*.x", "$JS.API.>", "eshop.test.reports.0", "_INBOX.>", "a b", "a..b", "a.>.b"} {
		_, err = inbox.Open(t.Context(), r.Bus, subject)
		require.ErrorContains(t, err, "must be a NATS subject", subject)
	}
}

func TestAHandoverAtAUEsLastTimeIsAdmittedOnce(t *testing.T) {
	gate, err := router.OpenGate(t.Context(), newRig(t).Bus)
	require.NoError(t, err)
	batch := fixture.Batch(schemas.FromServing, fixture.Report("u", 0, "a", -80, -70), fixture.Event(schemas.KindHandover, "u", 0, "b"))
	require.Len(t, gate.Admit(batch).Records, 2)
	require.Empty(t, gate.Admit(batch).Records)
}

func TestASavedGateKnowsWhatHasSinceBeenPurged(t *testing.T) {
	r, drives := newRig(t), fixture.Drives(t, 10, time.Second)
	gate, err := router.OpenGate(t.Context(), r.Bus)
	require.NoError(t, err)
	_, err = producers.Publish(t.Context(), gate.Before(producers.Batches{drives}), producer.New(t.Context(), r.Bus))
	require.NoError(t, errors.Join(err, gate.Save(t.Context())))
	_, err = r.client.Request("$JS.API.STREAM.PURGE.eshop-test-reports", nil, time.Minute)
	require.NoError(t, err)
	require.Empty(t, r.stored())
	gate, err = router.OpenGate(t.Context(), r.Bus)
	require.NoError(t, err)
	require.Empty(t, gate.Admit(drives).Records)
}

func TestAFollowerDoesNotStoreItsOldSettingsAgain(t *testing.T) {
	r := newRig(t)
	offset := func(db float32) schemas.Record {
		return schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{Cell: "a", OffsetDB: &db}}
	}
	_, err := producers.Publish(t.Context(), producers.Batches{fixture.Batch(schemas.FromA3, offset(1), offset(2))}, producer.New(t.Context(), r.Bus))
	require.NoError(t, err)
	gate, err := router.OpenGate(t.Context(), r.Bus)
	require.NoError(t, err)
	gate.ExpectRereading()
	require.Empty(t, gate.Admit(fixture.Batch(schemas.FromA3, offset(1))).Records)
	require.Len(t, gate.Admit(fixture.Batch(schemas.FromA3, offset(1))).Records, 1, "the file has gained a second such row")
}

func TestAReplayFromATimeLeavesOutAnEarlierConnectionsSettings(t *testing.T) {
	own := schemas.Record{Kind: schemas.KindSettings, UE: "u", Time: fixture.At(0), Settings: &schemas.Settings{OffsetDB: new(float32(6)), UntilClose: true}}
	end, later := fixture.Event(schemas.KindClose, "u", 0, ""), fixture.Report("u", 5000, "a", -80)
	source := &replay.Replay{Selection: replay.Selection{From: fixture.At(1000)}}
	source.Origin.Shards = schemas.Partitions
	source.Origin.Read = func(_ context.Context, partition int, _ *replay.Selection, emit func(*schemas.Batch) error) error {
		if partition != schemas.PartitionOf("u") {
			return nil
		}
		return emit(fixture.Batch(schemas.FromA3, own, fixture.Report("u", 0, "a", -80), end, later))
	}
	gate, err := router.OpenGate(t.Context(), newRig(t).Bus)
	require.NoError(t, err)
	require.Equal(t, []schemas.Record{own, end, later}, fixture.Collect(t, gate.Before(source)).Records[:3])
}
