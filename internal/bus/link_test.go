//go:build linux

package bus_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/group"
	"eshop/internal/bus/producer"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/internal/testbed"
	"eshop/producers"
	"eshop/producers/client"
	"eshop/schemas"
)

// remote connects through a proxy, whose link is well until it is set.
func (r *rig) remote() (*bus.Bus, *testbed.Proxy) {
	proxy, err := testbed.StartProxy(r.Context(), strings.TrimPrefix(r.broker.URL(), "nats://"))
	require.NoError(r, err)
	connection, err := bus.Connect(r.Context(), bus.Config{URL: proxy.Address, Namespace: "test"}, zerolog.Nop())
	require.NoError(r, err)
	r.Cleanup(connection.Close)
	return connection, proxy
}

func TestMessagesThatTakeLongerThanAnyTimeoutGetThroughOnce(t *testing.T) {
	r := newRig(t)
	connection, proxy := r.remote()
	// This also shortens each request's timeout, to less than one message takes.
	connection.RetryTimeout = 600 * time.Millisecond
	proxy.Set(testbed.Link{Rate: 200_000})
	large, sender := bytes.Repeat([]byte{7}, 200_000), producer.New(t.Context(), connection)
	require.NoError(t, bus.Each(2, func(shard int) error { return sender.Append(t.Context(), shard, large) }))
	require.NoError(t, bus.Each(2, func(shard int) error {
		return connection.ReadShard(t.Context(), shard, 0, bus.Endless, func(message bus.Message) error {
			if !bytes.Equal(large, message.Data) {
				return errors.New("another message came")
			}
			return nil
		})
	}))
	stats := connection.Conn.Stats()
	require.Less(t, stats.OutBytes, uint64(len(large)*5/2), "none was sent again")
	require.Zero(t, stats.Reconnects)
}

func TestAModelGetsThroughASlowLink(t *testing.T) {
	r := newRig(t)
	connection, proxy := r.remote()
	proxy.Set(testbed.Link{Rate: 500_000, Delay: 10 * time.Millisecond})
	file := bytes.Repeat([]byte("weights"), 60_000)
	require.NoError(t, connection.PutModel(t.Context(), bus.StoredModel{ID: "m"}, file))
	got, err := connection.GetModel(t.Context(), "m")
	require.NoError(t, err)
	require.True(t, bytes.Equal(file, got))
}

func TestAWorkerOnABadLinkGivesWayAndSaysWhy(t *testing.T) {
	for reason, link := range map[string]testbed.Link{"a round trip to the server took": {Delay: 200 * time.Millisecond}, "nothing reaches it": {IsDeaf: true}} {
		t.Run(reason, func(t *testing.T) {
			r := newRig(t)
			awaitPredictors := func(isDone func(few, many admin.WorkerStatus) bool) {
				r.until(func(status *admin.Status) bool {
					if len(status.Stages) == 0 || len(status.Stages[0].Workers) != 2 {
						return false
					}
					workers := status.Stages[0].Workers
					slices.SortFunc(workers, func(a, b admin.WorkerStatus) int { return len(a.Partitions) - len(b.Partitions) })
					return isDone(workers[0], workers[1])
				})
			}
			connection, proxy := r.remote()
			worker := r.predictor()
			worker.Monitor = &group.Monitor{MaxLag: time.Second}
			slow, well := launchOn(r, connection, worker), launch(r, r.predictor())
			awaitPredictors(func(few, _ admin.WorkerStatus) bool { return len(few.Partitions) == 8 })
			proxy.Set(link)
			r.publish(r.drives.Records)
			awaitPredictors(func(few, many admin.WorkerStatus) bool {
				return len(many.Partitions) == 16 && strings.HasPrefix(few.GivesWay, reason)
			})
			require.Equal(t, 16, well.monitor.Vitals().Partitions)
			proxy.Set(testbed.Link{})
			r.drain()
			require.NoError(t, errors.Join(slow.stop(), well.stop()))
			r.requireExactlyOnce()
		})
	}
}

func TestAPredictorThatWasDownStoresExpiredTriggersAndDoesNotSendThem(t *testing.T) {
	for name, isLive := range map[string]bool{"a live feed": true, "a file": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			start := 0
			if isLive {
				start = int(schemas.TimeOf(time.Now()).Sub(fixture.At(0)).Milliseconds())
			}
			r.drives = fixture.Batch(schemas.FromA3)
			for i := range 4 {
				r.drives.Records = append(r.drives.Records, fixture.Report("u", start+i, "a", -80, -80-20*float32(i%2)))
			}
			r.drives.Records = append(r.drives.Records, fixture.Event(schemas.KindClose, "u", start+4, ""))
			for _, batch := range fixture.Cut(r.drives, 1) {
				_, err := producers.Publish(t.Context(), producers.Batches{batch}, r.producer)
				require.NoError(t, err)
			}
			last, err := r.Last(t.Context(), schemas.Reports)
			require.NoError(t, err)
			r.until(func(*admin.Status) bool { return time.Since(last.Stored) > time.Second })

			plain, err := r.Conn.SubscribeSync(r.Namespace.Wildcard(schemas.Triggers))
			require.NoError(t, err)
			gNB, err := client.Connect(t.Context(), r.broker.URL(), "test")
			require.NoError(t, err)
			defer gNB.Close()
			subscription, err := gNB.Subscribe(t.Context())
			require.NoError(t, err)
			worker := launch(r, r.predictor())
			r.until(func(*admin.Status) bool { return worker.monitor.Vitals().Handled.Published == 4 })
			require.NoError(t, worker.stop())
			r.drain()
			r.requireExactlyOnce()

			sent, _, err := plain.Pending()
			require.NoError(t, err)
			require.Equal(t, map[bool]int{true: 0, false: 4}[isLive], sent)
			require.Equal(t, 4-sent, worker.monitor.Vitals().Handled.Expired)
			require.Equal(t, sent, r.countUnexpired(subscription))
		})
	}
}

// countUnexpired reads up to a trigger of another UE, which it has made for that.
func (r *rig) countUnexpired(subscription *client.Subscription) (count int) {
	r.publish([]schemas.Record{fixture.Report("last", 0, "a", -80, -80)})
	_, err := runner.Run(r.Context(), r.Bus, r.predictor())
	require.NoError(r, err)
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	subscription.SkipsExpired = true
	require.ErrorIs(r, subscription.Each(ctx, func(trigger schemas.Trigger) error {
		if trigger.UE == "last" {
			stop()
		} else {
			count++
		}
		return nil
	}), context.Canceled)
	return count
}
