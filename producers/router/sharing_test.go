package router_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/group"
	"eshop/internal/bus/inbox"
	"eshop/internal/fixture"
	"eshop/internal/testbed"
	"eshop/producers/feed"
	"eshop/producers/router"
	"eshop/schemas"
)

// running is a router with a connection of its own.
type running struct {
	*router.Router
	monitor *group.Monitor
	stop    func()
}

// start runs a router, which change may adjust first.
func (r *rig) start(change func(*router.Router)) *running {
	routing := &router.Router{Bus: r.connect(), Timing: feed.Timing{Idle: time.Hour}}
	if change != nil {
		change(routing)
	}
	input, err := inbox.Open(r.Context(), routing.Bus, "")
	require.NoError(r, err)
	ctx, cancel := context.WithCancel(r.Context())
	var run sync.WaitGroup
	monitor := new(group.Monitor)
	routing.Bus.RetryTimeout = 5 * time.Second
	run.Go(func() { _ = routing.Run(ctx, input, inbox.Worker{Monitor: monitor}) })
	stop := func() {
		cancel()
		run.Wait()
	}
	r.Cleanup(stop)
	return &running{routing, monitor, stop}
}

// startBehindProxy returns once the router leads.
func (r *rig) startBehindProxy() (*running, *testbed.Proxy) {
	proxy, err := testbed.StartProxy(r.Context(), strings.TrimPrefix(r.url, "nats://"))
	require.NoError(r, err)
	leader := r.start(func(routing *router.Router) {
		routing.Bus = r.connectTo("nats://" + proxy.Address)
	})
	r.awaitRouters(1)
	return leader, proxy
}

func offset(ue string, db float32) schemas.Record {
	return schemas.Record{Kind: schemas.KindSettings, UE: ue, Settings: &schemas.Settings{OffsetDB: &db}}
}

func (r *running) leads() bool { return r.monitor.Vitals().Partitions == 1 }

func (r *running) kill() {
	r.Bus.Close()
	r.stop()
}

// awaitRouters returns once that many run, and one of them has handled every message.
func (r *rig) awaitRouters(count int) {
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	for {
		status, err := admin.GetStatus(ctx, r.Bus)
		require.NoError(r, err)
		if slices.ContainsFunc(status.Stages, func(s admin.StageStatus) bool {
			return len(s.Workers) == count && s.Partitions[0].Owner != "" && s.LagS == 0
		}) {
			return
		}
	}
}

// scatter publishes each record from a random source, or on the plain subject. It returns once all are stored.
func (r *rig) scatter(records []schemas.Record) (want []schemas.Record) {
	subjects := []string{"eshop.test.json", "eshop.test.json.gnb-1", "eshop.test.json.gnb-2", "eshop.test.json.du.example.net"}
	random := rand.New(rand.NewPCG(1, uint64(len(records))))
	for _, record := range records {
		message, err := json.Marshal(record)
		require.NoError(r, err)
		_, err = r.JetStream.PublishAsync(subjects[random.IntN(len(subjects))], message)
		require.NoError(r, err)
		if record.Kind != schemas.KindReport {
			record.Cells = nil
		}
		want = append(want, record)
	}
	<-r.JetStream.PublishAsyncComplete()
	return want
}

// scatterWhile sends a few records at a time for as long as some routers have yet to begin, and then the rest.
func (r *rig) scatterWhile(routers int, records []schemas.Record, isAwaited func() bool) (want []schemas.Record) {
	const few = 20
	for ; isAwaited(); records = records[few:] {
		require.Greater(r, len(records), few, "a router has been given no work")
		r.awaitRouters(routers)
		want = append(want, r.scatter(records[:few])...)
		r.await(len(want))
	}
	return append(want, r.scatter(records)...)
}

func TestRoutersShareAFeedAndLoseAndDoubleNothingAsTheyComeAndGo(t *testing.T) {
	r, records := newRig(t), fixture.Drives(t, 20, 8*time.Second).Records
	parts := slices.Collect(slices.Chunk(records, len(records)/5+1))
	leader := r.start(nil)
	r.awaitRouters(1)
	helpers := []*running{r.start(nil), r.start(nil), r.start(nil)}
	r.awaitRouters(4)
	require.True(t, leader.leads(), "one that joins leaves the lead where it is")

	want := r.scatterWhile(4, parts[0], func() bool {
		return slices.ContainsFunc(helpers, func(helper *running) bool { return helper.Parsed.Load() == 0 })
	})

	want = append(want, r.scatter(parts[1])...)
	helpers[0].kill()
	r.await(len(want))

	want = append(want, r.scatter(parts[2])...)
	leader.kill()
	r.await(len(want))

	want = append(want, r.scatter(parts[3])...)
	helpers = append(helpers[1:], r.start(nil))
	r.awaitRouters(3)
	want = append(want, r.scatter(parts[4])...)
	helpers[slices.IndexFunc(helpers, (*running).leads)].stop()
	r.await(len(want))
	r.awaitRouters(2)
	require.Equal(t, byUE(want), r.stored())
}

func TestRoutersThatDrainABacklogTogetherKeepSettingsInTheirPlace(t *testing.T) {
	r, records := newRig(t), fixture.Drives(t, 20, 8*time.Second).Records
	for i := 100; i < len(records); i += 300 {
		records = slices.Insert(records, i, offset(records[i].UE, float32(i%7)))
	}
	want := r.scatter(records)
	connections := []*bus.Bus{r.connect(), r.connect(), r.connect()}
	require.NoError(t, bus.Each(len(connections), func(i int) error {
		_, err := route(t.Context(), connections[i], true)
		return err
	}))
	require.Equal(t, byUE(want), r.stored())
}

func TestAHelperThatHangsHoldsNothingUp(t *testing.T) {
	r, records := newRig(t), fixture.Drives(t, 10, 4*time.Second).Records
	r.start(nil)
	r.awaitRouters(1)
	thawed := make(chan struct{})
	defer close(thawed)
	hanging := r.start(func(routing *router.Router) {
		routing.Observe = func(reports int, _ []schemas.Reject) {
			if reports > 0 {
				<-thawed
			}
		}
	})
	want := r.scatterWhile(2, records, func() bool { return hanging.Parsed.Load() == 0 })
	r.await(len(want))
	require.Equal(t, byUE(want), r.stored())
}

func TestALeaderThatStopsLeavesWhatWaitsToItsSuccessor(t *testing.T) {
	r := newRig(t)
	patient := func(routing *router.Router) { routing.Timing.Disorder = time.Minute }
	leader := r.start(patient)
	r.awaitRouters(1)
	successor := r.start(patient)
	early, late := fixture.Report("u", 0, "1", -80), fixture.Report("u", 40, "1", -81)
	settings := offset("u", 2)
	r.send([]schemas.Record{late, settings})
	r.awaitRouters(2)
	leader.stop()
	r.send([]schemas.Record{early})
	r.awaitRouters(1)
	successor.stop()
	require.Equal(t, []schemas.Record{settings, early, late}, r.stored())
}

func TestSettingsThatADeadLeaderHasStoredAreNotStoredAgain(t *testing.T) {
	r := newRig(t)
	var want []schemas.Record
	// Each leader dies between its storing and its commit, and the sender means every repeat.
	for round := range 3 {
		records := []schemas.Record{offset("", 1), offset("u", 2), offset("u", 3), offset("u", 2), fixture.Report("u", 40*round, "1", -80)}
		r.send(records)
		want = append(append(want, slices.Repeat(records[:1], r.Layout.Shards)...), records[1:]...)
		doomed := &router.Router{Bus: r.connect(), Timing: feed.Timing{Idle: time.Hour}}
		doomed.Observe = func(reports int, _ []schemas.Reject) {
			if reports > 0 {
				doomed.Bus.Close()
			}
		}
		input, err := inbox.Open(t.Context(), doomed.Bus, "")
		require.NoError(t, err)
		require.Error(t, doomed.Run(t.Context(), input, inbox.Worker{Drain: true, Monitor: new(group.Monitor)}))
	}
	want = append(want, r.send([]schemas.Record{offset("u", 3)})...)
	_, err := route(t.Context(), r.Bus, true)
	require.NoError(t, err)
	require.Equal(t, byUE(want), r.stored())
}

func TestALeaderThatWasCutOffDoesNotUndoLaterSettings(t *testing.T) {
	r := newRig(t)
	cutOff, proxy := r.startBehindProxy()
	want := r.send([]schemas.Record{fixture.Report("u", 0, "1", -80)})
	r.awaitRouters(1)
	// It still hears the first settings, and what it sends then arrives once the link works again.
	proxy.Set(testbed.Link{IsMute: true})
	want = append(want, r.send([]schemas.Record{offset("u", 1)})...)
	r.start(nil)
	r.await(len(want))
	want = append(want, r.send([]schemas.Record{offset("u", 2)})...)
	r.await(len(want))
	proxy.Set(testbed.Link{})
	r.awaitRouters(2)
	cutOff.stop()
	require.Equal(t, want, r.stored())
}

func TestMessagesThatCameDuringAFlushAreStoredTogether(t *testing.T) {
	r := newRig(t)
	var flushes atomic.Int64
	sent := make(chan struct{})
	r.start(func(routing *router.Router) {
		routing.Observe = func(reports int, _ []schemas.Reject) {
			if reports > 0 {
				flushes.Add(1)
				<-sent
			}
		}
	})
	var records []schemas.Record
	for i := range 100 {
		records = append(records, fixture.Report("u", 40*i, "1", -80))
	}
	r.send(records[:1])
	r.await(1)
	r.send(records[1:])
	close(sent)
	r.await(len(records))
	require.Less(t, flushes.Load(), int64(len(records)/4))
}

func TestALeaderOnASlowLinkGivesWay(t *testing.T) {
	r := newRig(t)
	slow, proxy := r.startBehindProxy()
	near := r.start(nil)
	r.awaitRouters(2)
	proxy.Set(testbed.Link{Delay: 100 * time.Millisecond})
	// The feed goes on, so that the lead changes while some reports are on their way.
	var want []schemas.Record
	require.Eventually(t, func() bool {
		want = append(want, r.send([]schemas.Record{fixture.Report("u", 40*len(want), "1", -80)})...)
		return near.leads() && !slow.leads()
	}, time.Minute, 20*time.Millisecond)
	r.await(len(want))
	require.Equal(t, byUE(want), r.stored())
}

func TestRoutersWaitForTheOneConsumerThatAStreamAllows(t *testing.T) {
	r, message := newRig(t), []byte("{}")
	stream, err := r.JetStream.CreateStream(t.Context(), jetstream.StreamConfig{Name: "vendor", Subjects: []string{"vendor.>"}, MaxConsumers: 1})
	require.NoError(t, err)
	// The server removes it after a while, as it does the consumer of a router that has died.
	_, err = stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{InactiveThreshold: time.Second})
	require.NoError(t, err)
	_, err = r.JetStream.Publish(t.Context(), "vendor.reports", message)
	require.NoError(t, err)

	sharing := &bus.Sharing{Bus: r.Bus, Subject: "offers", HasHelpers: func() bool { return true }}
	go func() {
		_ = sharing.Help(t.Context(), func() bus.Parser { return func(bus.Message) []byte { return nil } })
	}()
	var got []byte
	require.NoError(t, bus.Reader{Bus: r.Bus, Stream: stream, Subject: "vendor.>", End: 1, Sharing: sharing}.Each(t.Context(), func(read bus.Message) error {
		got = read.Data
		return nil
	}))
	require.Equal(t, message, got)
}

func TestAMessageTooLargeToForwardIsFetched(t *testing.T) {
	r := newRig(t)
	r.start(nil)
	r.start(nil)
	r.awaitRouters(2)
	want := r.send([]schemas.Record{fixture.Report("u", 0, "1", -80)})
	r.awaitRouters(2)
	// A helper leaves settings to the leader, so it must pass on the whole message.
	message := `{"kind":"settings","ue":"u","offset_db":2}`
	message += strings.Repeat(" ", int(r.client.MaxPayload())-len(message))
	_, err := r.client.Request("eshop.test.json.gnb-1", []byte(message), time.Minute)
	require.NoError(t, err)
	r.await(2)
	want = append(want, offset("u", 2))
	require.Equal(t, want, r.stored())
}

func TestAnEarlierReleasesStreamGainsTheSourcesSubjects(t *testing.T) {
	r, records := newRig(t), fixture.Drives(t, 2, time.Second).Records
	want := r.send(records[:10])
	old, err := r.State(t.Context(), r.Stream(schemas.JSON, 0))
	require.NoError(t, err)
	old.Config.Subjects = []string{"eshop.test.json"}
	_, err = r.JetStream.UpdateStream(t.Context(), old.Config)
	require.NoError(t, err)

	upgraded := r.connect()
	want = append(want, r.scatter(records[10:])...)
	_, err = route(t.Context(), upgraded, true)
	require.NoError(t, err)
	require.Equal(t, byUE(want), r.stored())
}

func TestAStreamThatDeletesWhatIsReadIsRefused(t *testing.T) {
	r := newRig(t)
	for policy, cause := range map[jetstream.RetentionPolicy]string{jetstream.WorkQueuePolicy: "is a work queue", jetstream.InterestPolicy: "has interest retention"} {
		name := fmt.Sprint("vendor", int(policy))
		_, err := r.JetStream.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{name + ".>"}, Retention: policy})
		require.NoError(t, err)
		_, err = inbox.Open(t.Context(), r.Bus, name+".reports")
		require.ErrorContains(t, err, "stream "+name+" "+cause)
	}
}
