package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/fixture"
	"eshop/producers/client"
	"eshop/schemas"
)

// server holds triggers whose UEs are numbers.
type server struct {
	*testing.T
	store  string
	broker *broker.Broker
	bus    *bus.Bus
}

func newServer(t *testing.T) *server {
	t.Parallel()
	s := &server{T: t, store: t.TempDir()}
	s.start(broker.AnyPort)
	t.Cleanup(s.stop)
	return s
}

func (s *server) start(listen string) {
	var err error
	s.broker, err = broker.Start(broker.Config{Listen: listen, Store: s.store}, zerolog.Nop())
	require.NoError(s, err)
	s.bus, err = bus.Connect(s.Context(), bus.Config{URL: s.broker.URL(), Namespace: "test"}, zerolog.Nop())
	require.NoError(s, err)
}

func (s *server) stop() {
	s.bus.Close()
	s.broker.Close()
}

// whileDown gives change the folder of the triggers' stream, and starts the server again at the same address.
func (s *server) whileDown(change func(stream string)) {
	address := strings.TrimPrefix(s.broker.URL(), "nats://")
	s.stop()
	change(filepath.Join(s.store, "jetstream", "$G", "streams", "eshop-test-triggers"))
	s.start(address)
}

func (s *server) send(data []byte) {
	_, err := s.bus.JetStream.Publish(s.Context(), s.bus.Namespace.Subject(bus.Outbox(schemas.Triggers), 0), data)
	require.NoError(s, err)
}

func (s *server) trigger(ues ...int) {
	for _, ue := range ues {
		data, err := json.Marshal(schemas.Trigger{
			Version: schemas.Version, UE: strconv.Itoa(ue), Time: fixture.At(0), Action: schemas.Prepare, Target: "b", Expires: fixture.At(500), Model: schemas.RuleID,
		})
		require.NoError(s, err)
		s.send(data)
	}
}

func (s *server) connect() *client.Client {
	connection, err := client.Connect(s.Context(), s.broker.URL(), "test")
	require.NoError(s, err)
	s.Cleanup(connection.Close)
	return connection
}

// program is a new program's subscription.
func (s *server) program(name string) *client.Subscription {
	subscription, err := s.connect().SubscribeDurable(s.Context(), name)
	require.NoError(s, err)
	return subscription
}

// readTo returns the triggers up to that UE's, or up to an error.
func (s *server) readTo(subscription *client.Subscription, last int) (ues []int, err error) {
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	err = subscription.Each(ctx, func(trigger schemas.Trigger) error {
		ue, err := strconv.Atoi(trigger.UE)
		ues = append(ues, ue)
		if ue == last {
			stop()
		}
		return err
	})
	if errors.Is(err, context.Canceled) {
		return ues, nil
	}
	return ues, err
}

func (s *server) expect(subscription *client.Subscription, want ...int) {
	s.Helper()
	got, err := s.readTo(subscription, want[len(want)-1])
	require.NoError(s, err)
	require.Equal(s, want, got)
}

func (s *server) expectGap(subscription *client.Subscription, want client.Gap) {
	s.Helper()
	got, err := s.readTo(subscription, -1)
	require.Empty(s, got)
	want.Stream = "eshop-test-triggers"
	require.Equal(s, &want, err)
}

func TestADurableSubscriptionGoesOnWhereItStopped(t *testing.T) {
	s := newServer(t)
	s.trigger(1)
	s.program("gnb")
	s.program("other")
	s.trigger(2, 3, 4)
	s.expect(s.program("gnb"), 2, 3)
	s.whileDown(func(string) {})
	s.trigger(5)
	s.expect(s.program("gnb"), 4, 5)
	s.expect(s.program("other"), 2, 3, 4, 5)

	status, err := admin.GetStatus(t.Context(), s.bus)
	require.NoError(t, err)
	require.Empty(t, status.Stages)
}

func TestAProgramThatDiesRepeatsOnlyWhatItHadNotSaved(t *testing.T) {
	s := newServer(t)
	connection := s.connect()
	subscription, err := connection.SubscribeDurable(t.Context(), "gnb")
	require.NoError(t, err)
	s.trigger(1, 2, 3, 4)
	err = subscription.Each(t.Context(), func(trigger schemas.Trigger) error {
		for trigger.UE == "3" {
			saved, err := checkpoint.Open(t.Context(), s.bus, "subscriptions.gnb", 0)
			require.NoError(t, err)
			if saved.Input.Sequence == 2 {
				connection.Close()
				return errors.New("died")
			}
		}
		return nil
	})
	require.ErrorContains(t, err, "was not saved")
	s.expect(s.program("gnb"), 3, 4)
}

func TestATriggerWhoseHandlerFailsComesAgain(t *testing.T) {
	s := newServer(t)
	plain, err := s.connect().Subscribe(t.Context())
	require.NoError(t, err)
	durable := s.program("gnb")
	s.trigger(1, 2, 3)
	for _, subscription := range []*client.Subscription{plain, durable} {
		err := subscription.Each(t.Context(), func(trigger schemas.Trigger) error {
			if trigger.UE == "2" {
				// This must not be taken for a timeout of the server's.
				return context.DeadlineExceeded
			}
			return nil
		})
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	s.expect(plain, 2, 3)
	s.expect(s.program("gnb"), 2, 3)
}

func TestTheLastProgramToSubscribeHasTheName(t *testing.T) {
	s := newServer(t)
	first := s.program("gnb")
	s.trigger(1, 2)
	var second *client.Subscription
	err := first.Each(t.Context(), func(schemas.Trigger) error {
		if second == nil {
			second = s.program("gnb")
		}
		return nil
	})
	require.ErrorIs(t, err, client.ErrTakenOver)
	s.trigger(3)
	got, err := s.readTo(first, 3)
	require.ErrorIs(t, err, client.ErrTakenOver)
	require.Empty(t, got)
	s.expect(second, 1, 2, 3)
}

func TestRetentionThatOvertakesASubscriptionIsReportedOnce(t *testing.T) {
	s := newServer(t)
	plain, err := s.connect().Subscribe(t.Context())
	require.NoError(t, err)
	s.program("gnb")
	s.trigger(1, 2, 3, 4)
	require.NoError(t, s.bus.Stream(schemas.Triggers, 0).Purge(t.Context(), jetstream.WithPurgeSequence(3)))
	s.expectGap(plain, client.Gap{First: 1, Last: 2})
	s.expect(plain, 3, 4)
	s.expectGap(s.program("gnb"), client.Gap{First: 1, Last: 2})
	s.expect(s.program("gnb"), 3, 4)

	// To lose triggers that have been handled, or that came before a subscription, is no gap.
	require.NoError(t, s.bus.Stream(schemas.Triggers, 0).Purge(t.Context()))
	late := s.program("late")
	s.trigger(5)
	s.expect(s.program("gnb"), 5)
	s.expect(late, 5)
}

func TestNewTriggersAreNotSkippedAfterAPowerCut(t *testing.T) {
	s := newServer(t)
	s.program("gnb")
	s.trigger(1)
	synced := t.TempDir()
	s.whileDown(func(stream string) { require.NoError(t, os.CopyFS(synced, os.DirFS(stream))) })
	s.trigger(2, 3)
	s.expect(s.program("gnb"), 1, 2, 3)
	s.whileDown(func(stream string) {
		require.NoError(t, os.RemoveAll(stream))
		require.NoError(t, os.CopyFS(stream, os.DirFS(synced)))
	})
	s.trigger(4, 5, 6)
	s.expectGap(s.program("gnb"), client.Gap{First: 2, IsRewound: true})
	s.expect(s.program("gnb"), 4, 5, 6)
}

func TestABrokenMessageIsReportedAndLeftOut(t *testing.T) {
	s := newServer(t)
	subscription := s.program("gnb")
	s.send([]byte("{"))
	s.trigger(1)
	got, err := s.readTo(subscription, 1)
	require.ErrorIs(t, err, client.ErrBroken)
	require.Empty(t, got)
	s.expect(s.program("gnb"), 1)
}

func TestANameThatIsNoSingleTokenIsRefused(t *testing.T) {
	connection := newServer(t).connect()
	for _, name := range []string{"", "a.b", "*", ">", "a b", "gnb\n", strings.Repeat("a", 65)} {
		_, err := connection.SubscribeDurable(t.Context(), name)
		require.ErrorContains(t, err, "1 to 64 letters")
	}
}

func TestASubscriptionHasEveryStreamOfTriggers(t *testing.T) {
	s := newServer(t)
	wide, err := bus.Connect(t.Context(), bus.Config{URL: s.broker.URL(), Namespace: "wide", Layout: schemas.Layout{Partitions: 96}}, zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(wide.Close)
	subscribe := func() *client.Subscription {
		connection, err := client.Connect(t.Context(), s.broker.URL(), "wide")
		require.NoError(t, err)
		t.Cleanup(connection.Close)
		subscription, err := connection.SubscribeDurable(t.Context(), "gnb")
		require.NoError(t, err)
		return subscription
	}
	subscribe()
	const count = 60
	want := map[string][]schemas.Time{}
	for i := range count {
		trigger := schemas.Trigger{Version: schemas.Version, UE: strconv.Itoa(i % 10), Time: fixture.At(0) + schemas.Time(i), Action: schemas.Prepare, Target: "b", Expires: fixture.At(500), Model: schemas.RuleID}
		data, err := json.Marshal(trigger)
		require.NoError(t, err)
		shard := wide.Layout.ShardOf(trigger.UE)
		_, err = wide.JetStream.Publish(t.Context(), wide.Namespace.Subject(bus.Outbox(wide.Part(schemas.Triggers, shard)), shard), data)
		require.NoError(t, err)
		want[trigger.UE] = append(want[trigger.UE], trigger.Time)
	}

	// Each program fails at its seventh trigger, which the next must be given again.
	got, failure := map[string][]schemas.Time{}, errors.New("the handler has failed")
	ctx, stop := context.WithCancel(t.Context())
	for handled := 0; handled < count; {
		calls := 0
		err = subscribe().Each(ctx, func(trigger schemas.Trigger) error {
			calls++
			if calls == 7 {
				return failure
			}
			got[trigger.UE] = append(got[trigger.UE], trigger.Time)
			handled++
			if handled == count {
				stop()
			}
			return nil
		})
		require.True(t, handled == count || err == failure, "%v", err) //nolint:errorlint // It must be the handler's own.
	}
	stop()
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, want, got)
}
