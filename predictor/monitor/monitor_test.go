package monitor_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/producer"
	"eshop/internal/fixture"
	"eshop/predictor/guard"
	"eshop/predictor/model"
	"eshop/predictor/monitor"
	"eshop/producers"
	"eshop/schemas"
)

var pair = guard.Scope{Cell: "a", Neighbour: "b"}

// rig is a namespace with a running monitor.
type rig struct {
	*testing.T
	bus      *bus.Bus
	reporter monitor.Reporter
	// shown receives what the monitor shows.
	shown chan []guard.Scope
}

func newRig(t *testing.T) *rig {
	server, err := broker.Start(broker.Config{Listen: broker.AnyPort, Store: t.TempDir()}, zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	conn, err := bus.Connect(t.Context(), bus.Config{URL: server.URL(), Namespace: "test"}, zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return &rig{T: t, bus: conn, shown: make(chan []guard.Scope, 1<<12)}
}

func (r *rig) start() {
	m := &model.Model{ID: "m", Card: model.Card{Ready: 0.99}}
	running := monitor.Monitor{Bus: r.bus, Log: zerolog.Nop(), Model: func() *model.Model { return m }, Show: func(scopes []guard.Scope) { r.shown <- scopes }}
	go r.reporter.Run(r.Context(), r.bus)
	go func() { _ = running.Run(r.Context()) }()
	<-r.shown
}

func (r *rig) publish(to producers.Log, records ...schemas.Record) {
	_, err := producers.Publish(r.Context(), producers.Batches{fixture.Batch(schemas.FromServing, records...)}, to)
	require.NoError(r, err)
}

func (r *rig) report(handovers int, isModelReady bool) {
	r.reporter.Add("m", slices.Repeat([]guard.Evidence{{Scope: pair, ModelReady: isModelReady, RuleReady: true}}, handovers))
}

// awaitEverywhere returns once every partition has had the decision.
func (r *rig) awaitEverywhere(want guard.Decision) {
	done := errors.New("done")
	for partition := range schemas.Partitions {
		reader := bus.Reader{Bus: r.bus, Stream: r.bus.Stream(schemas.Reports, 0), Subject: r.bus.Namespace.Subject(schemas.Reports, partition), End: bus.Endless, FromOldest: true}
		err := reader.Each(r.Context(), func(message bus.Message) error {
			batch, err := message.Batch()
			require.NoError(r, err)
			for i := range batch.Records {
				decision, _ := guard.DecisionOf(&batch.Records[i])
				if decision == want {
					return done
				}
			}
			return nil
		})
		require.ErrorIs(r, err, done)
	}
}

// onlySettings is a monitor that dies after it has stored its decision, and before any partition has it.
type onlySettings struct{ *producer.Producer }

func (onlySettings) Layout() schemas.Layout { return schemas.DefaultLayout }

func (onlySettings) Append(context.Context, int, []byte) error { return nil }

func TestAnotherMonitorsDecisionIsCompletedAndCanBeUndone(t *testing.T) {
	r := newRig(t)
	live := producer.New(t.Context(), r.bus)
	r.publish(live, fixture.Report("u", 0, "a", -80))
	r.start()
	tripped := guard.Decision{Scope: pair, Model: "m", IsFallback: true}
	r.publish(onlySettings{live}, tripped.Record())
	require.Equal(t, []guard.Scope{pair}, <-r.shown)
	r.awaitEverywhere(tripped)

	r.report(200, true)
	r.awaitEverywhere(guard.Decision{Scope: pair, Model: "m"})
	require.Empty(t, <-r.shown)
}

func TestAReplayGetsNoDecisionsButLiveTrafficAfterItDoes(t *testing.T) {
	r := newRig(t)
	replaying, err := producer.ForReplay(t.Context(), r.bus)
	require.NoError(t, err)
	r.publish(replaying, fixture.Report("u", 0, "a", -80))
	r.start()
	r.report(30, false)
	require.Empty(t, <-r.shown)
	stored, err := monitor.ReadDecisions(t.Context(), r.bus)
	require.NoError(t, err)
	require.Empty(t, stored.Latest())

	r.publish(producer.New(t.Context(), r.bus), fixture.Report("u", 40, "a", -80))
	r.report(30, false)
	require.Equal(t, []guard.Scope{pair}, <-r.shown)
	r.awaitEverywhere(guard.Decision{Scope: pair, Model: "m", IsFallback: true})
}
