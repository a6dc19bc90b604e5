package gnb_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/closedloop/gnb"
	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

var rule = predictor.ByRule(policy.DefaultRule())

// connect returns two connections to a new broker: the gNB's and the predictor's.
func connect(t *testing.T) (connections [2]*bus.Bus) {
	server, err := broker.Start(broker.Config{Listen: broker.AnyPort, Store: t.TempDir()}, zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(server.Close)
	for i := range connections {
		connections[i], err = bus.Connect(t.Context(), bus.Config{URL: server.URL(), Namespace: "test"}, zerolog.Nop())
		require.NoError(t, err)
		t.Cleanup(connections[i].Close)
	}
	return connections
}

// serve runs a predictor until the test ends. It shows each report's time to observe before any trigger for it goes out.
func serve(t *testing.T, connection *bus.Bus, judge predictor.Judge, observe func(schemas.Time)) {
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = runner.Run(ctx, connection, runner.Worker[predictor.Output]{
			Name: predictor.StageName, Topic: schemas.Triggers, Checkpoint: time.Minute,
			Open: func(int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
				return predictor.NewStage(judge), &predictor.TriggerSink{Observe: func(output predictor.Output) {
					for _, prediction := range output.Predictions {
						observe(prediction.Time)
					}
				}}, nil
			},
		})
	}()
	t.Cleanup(func() { stop(); <-done })
}

func TestLockstepOverTheBusRepeats(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1) // its triggers are often wrong, and often cancelled
	for file, judge := range map[string]predictor.Judge{"base: paper-nlos": predictor.ByModel(m), "base: city": rule, "base: region": rule} {
		simulator, connections := fixture.Simulator(t, file, sim.Config{UEs: 12, Duration: 8 * time.Second, Seed: 1}), connect(t)
		want, err := closedloop.Advised(t.Context(), simulator, judge)
		require.NoError(t, err)
		require.NotEmpty(t, want.Triggers)
		serve(t, connections[1], judge, func(schemas.Time) {})
		for range 2 {
			got, err := gnb.Loop{Bus: connections[0], Timeout: time.Minute}.Run(t.Context(), simulator)
			require.NoError(t, err)
			require.Equal(t, want.Logs, got.Logs)
			require.Equal(t, want.Triggers, got.Triggers)
		}
	}
}

// between returns the attempts that were reported in that time.
func between(logs []handover.Log, from, to schemas.Time) (attempts []handover.Attempt) {
	for _, log := range logs {
		attempts = append(attempts, slices.DeleteFunc(slices.Clone(log.Attempts), func(a handover.Attempt) bool { return a.Reported < from || a.Reported >= to })...)
	}
	return attempts
}

func TestLosingThePredictorLeavesLegacysResults(t *testing.T) {
	simulator, connections := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 30, Duration: 12 * time.Second, Seed: 1}), connect(t)
	var killed atomic.Bool
	serve(t, connections[1], rule, func(now schemas.Time) {
		if now >= fixture.At(5000) && !killed.Swap(true) {
			connections[1].Close()
		}
	})
	drive, err := gnb.Loop{Bus: connections[0], Timeout: 2 * time.Second}.Run(t.Context(), simulator)
	require.NoError(t, err)
	require.InDelta(t, 700, drive.Unanswered, 10)
	legacy, err := simulator.RunOne(t.Context(), sim.Trial{Scheme: handover.Legacy})
	require.NoError(t, err)

	before := between(drive.Logs, fixture.At(100), fixture.At(5000))
	require.Greater(t, len(before), 25)
	require.False(t, slices.ContainsFunc(before, func(a handover.Attempt) bool { return a.Wait > 0 }))
	after := between(drive.Logs, fixture.At(5600), schemas.MaxTime) // once the last preparations have expired
	require.Greater(t, len(after), 35)
	require.Equal(t, between(legacy, fixture.At(5600), schemas.MaxTime), after)
}

func TestAMissingPredictorIsNoticedInRealTime(t *testing.T) {
	simulator := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 20, Duration: time.Second, Seed: 1})
	drive, err := gnb.Loop{Bus: connect(t)[0], RealTime: true}.Run(t.Context(), simulator)
	require.NoError(t, err)
	require.Positive(t, drive.Unanswered)
	legacy, err := simulator.RunOne(t.Context(), sim.Trial{Scheme: handover.Legacy})
	require.NoError(t, err)
	require.Equal(t, legacy, drive.Logs)
}

func TestSettingsDoNotStartTheClock(t *testing.T) {
	const file = "settings: {rows: [{cell: 1, offset_db: 1}]}"
	simulator, connections := fixture.Simulator(t, file, sim.Config{UEs: 2, Duration: 40 * time.Millisecond}), connect(t)
	seen := make(chan schemas.Time, 2)
	serve(t, connections[1], rule, func(now schemas.Time) { seen <- now })
	began := time.Now().Truncate(time.Millisecond)
	_, err := gnb.Loop{Bus: connections[0], RealTime: true}.Run(t.Context(), simulator)
	require.NoError(t, err)
	reported := time.UnixMicro(int64(<-seen))
	require.WithinRange(t, reported, began, time.Now(), "reports are stamped with the present")
}

func TestRealTime(t *testing.T) {
	simulator, connections := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 100, Duration: time.Second, Seed: 1}), connect(t)
	var latest atomic.Int64
	// So early that only the order of events is tested, not this machine's speed.
	serve(t, connections[1], predictor.ByRule(policy.PlainRule(-15)), func(now schemas.Time) { latest.Store(int64(now)) })
	began := time.Now()
	drive, err := gnb.Loop{Bus: connections[0], RealTime: true}.Run(t.Context(), simulator)
	require.NoError(t, err)
	require.GreaterOrEqual(t, time.Since(began), time.Second)
	require.WithinRange(t, time.UnixMicro(latest.Load()), began, time.Now(), "reports are stamped with the present")
	require.True(t, slices.ContainsFunc(between(drive.Logs, 0, schemas.MaxTime), func(a handover.Attempt) bool { return a.Wait == 0 }))
}
