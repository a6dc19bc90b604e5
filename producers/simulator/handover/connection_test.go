package handover_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/radio"
	"eshop/producers/simulator/scenario"
	"eshop/schemas"
)

const ms = time.Millisecond

// script is a drive among cells a and b of one gNB, and c of another. A preparation takes 30 ms
// within a gNB and 50 between two; each message spends 2 ms in the air. The link is monitored as in FR1.
type script struct {
	scheme handover.Scheme
	// At a time in ms: the filtered levels of a, b and c, and their SINR in dB.
	levels, sinr func(at int) [3]float32
	advice       []handover.Advice
	until        int

	at int
}

// Level makes each cell fall by 10 dB a second from a level of its own.
func (s *script) Level(cell int) float32 { return -80 + float32(cell) - float32(s.at)/100 }

func (s *script) SINR(cell int) float32 {
	if s.sinr == nil {
		return 10
	}
	return float32(radio.Linear(float64(s.sinr(s.at)[cell])))
}

func networkOf(scheme handover.Scheme) *handover.Network {
	scene := scenario.BuiltIn(scenario.PaperLOS)
	scene.Handover.IntraGNB = handover.Steps{Decision: [2]time.Duration{10 * ms, 10 * ms}, Admission: [2]time.Duration{20 * ms, 20 * ms}}
	scene.Handover.InterGNB = scene.Handover.IntraGNB
	scene.Handover.Monitoring.QoutWindow, scene.Handover.Monitoring.QinWindow = 200*ms, 100*ms
	scene.Handover.InterGNB.Request, scene.Handover.InterGNB.Acknowledgement = [2]time.Duration{12 * ms, 12 * ms}, [2]time.Duration{8 * ms, 8 * ms}
	return &handover.Network{
		Settings: scene.Handover, Scheme: scheme, Event: scene.EventConfig(), Burst: 10 * ms, KeepAttempts: true,
		Cells: map[string]handover.Cell{"a": {0, "x"}, "b": {1, "x"}, "c": {2, "y"}},
	}
}

func (s script) run() *handover.Connection {
	connection := networkOf(s.scheme).Connect(&s, "a", 1)
	for _, advice := range s.advice {
		connection.Advise(advice)
	}
	for ; s.at <= max(s.until, 1000); s.at += 10 {
		levels := s.levels(s.at)
		connection.Advance(fixture.At(s.at))
		connection.Measure(fixture.Report("", 0, "", levels[:]...).Cells)
	}
	return connection
}

// rises makes one cell 2 dB better than a from 300 ms, and 5 dB from T0 at 500 ms.
func rises(cell int) func(int) [3]float32 {
	return func(at int) [3]float32 {
		levels := [3]float32{-80, -90, -90}
		if at >= 500 {
			levels[cell] = -75
		} else if at >= 300 {
			levels[cell] = -78
		}
		return levels
	}
}

func prepare(target string, arrives, expires int) handover.Advice {
	trigger := schemas.Trigger{Time: fixture.At(arrives - 5), Action: schemas.Prepare, Target: target, Serving: "a", Expires: fixture.At(expires)}
	return handover.Advice{Trigger: trigger, Arrives: fixture.At(arrives)}
}

func cancel(target string, arrives int) handover.Advice {
	advice := prepare(target, arrives, arrives-5)
	advice.Action = schemas.Cancel
	return advice
}

func TestALegacyHandover(t *testing.T) {
	c := script{scheme: handover.Legacy, levels: rises(1)}.run()
	require.Equal(t, []schemas.Record{
		{Kind: schemas.KindA3, Time: fixture.At(540), Serving: "a", Target: "b"},
		{Kind: schemas.KindHandover, Time: fixture.At(540 + 2 + 30 + 2 + 40), Serving: "a", Target: "b"},
	}, c.Signals)
	require.InDelta(t, 0.34, c.Log.Attempts[0].LostDB, 1e-4)
	c.Log.Attempts[0].LostDB = 0
	require.Equal(t, handover.Log{
		Attempts:     []handover.Attempt{{From: "a", To: "b", T0: fixture.At(500), Reported: fixture.At(540), Commanded: fixture.At(574), Wait: 30 * ms}},
		Preparations: 1, Held: 72 * ms, NetworkMessages: 2, AirMessages: 3,
	}, c.Log)
	require.Equal(t, 50*ms, script{scheme: handover.Legacy, levels: rises(2)}.run().Log.Attempts[0].Wait, "between gNBs")
}

func TestESHOPFallsBackToLegacy(t *testing.T) {
	elsewhere := prepare("b", 400, 900)
	elsewhere.Serving = "c"
	for name, c := range map[string]struct {
		advice       []handover.Advice
		wait, held   time.Duration
		wasted, cost int
	}{
		"in time":               {[]handover.Advice{prepare("b", 512, 900)}, 0, 72 * ms, 0, 2},
		"a little late":         {[]handover.Advice{prepare("b", 530, 900)}, 18 * ms, 72 * ms, 0, 2},
		"after the report":      {[]handover.Advice{prepare("b", 550, 900)}, 30 * ms, 72 * ms, 0, 2},
		"after the handover":    {[]handover.Advice{prepare("b", 700, 900), prepare("c", 700, 900)}, 30 * ms, 72 * ms, 0, 2},
		"missing":               {nil, 30 * ms, 72 * ms, 0, 2},
		"wrong":                 {[]handover.Advice{prepare("c", 500, 900)}, 30 * ms, (42 + 72) * ms, 1, 5},
		"one of two":            {[]handover.Advice{prepare("c", 500, 900), prepare("b", 500, 900)}, 0, (42 + 84) * ms, 1, 5},
		"cancelled":             {[]handover.Advice{prepare("b", 400, 900), cancel("b", 450)}, 30 * ms, (50 + 72) * ms, 1, 5},
		"expired":               {[]handover.Advice{prepare("b", 400, 500)}, 30 * ms, (100 + 72) * ms, 1, 5},
		"renewed":               {[]handover.Advice{prepare("b", 400, 500), prepare("b", 480, 560)}, 0, 184 * ms, 0, 2},
		"expired on its way":    {[]handover.Advice{prepare("b", 500, 499)}, 30 * ms, 72 * ms, 0, 2},
		"for no such cell":      {[]handover.Advice{prepare("z", 500, 900), prepare("a", 500, 900)}, 30 * ms, 72 * ms, 0, 2},
		"from another cell":     {[]handover.Advice{elsewhere}, 30 * ms, 72 * ms, 0, 2},
		"cancelled when in use": {[]handover.Advice{prepare("b", 530, 900), cancel("b", 550)}, 18 * ms, 72 * ms, 0, 2},
	} {
		connection := script{scheme: handover.ESHOP, levels: rises(1), advice: c.advice}.run()
		log := connection.Log
		require.Equal(t, "b", connection.Serving, name)
		require.Equal(t, []any{c.wait, c.held, c.wasted, c.cost}, []any{log.Attempts[0].Wait, log.Held, log.Wasted, log.NetworkMessages}, name)
		require.Equal(t, fixture.At(544).Add(c.wait), log.Attempts[0].Commanded, name)
	}
}

func TestNoAdviceMakesAHandoverLaterThanLegacys(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		s, at := script{scheme: handover.ESHOP, levels: rises(1), until: 3000}, 5
		for range rapid.IntRange(0, 8).Draw(t, "triggers") {
			at += rapid.IntRange(0, 150).Draw(t, "step")
			target := rapid.SampledFrom([]string{"a", "b", "c", "z"}).Draw(t, "target")
			s.advice = append(s.advice, rapid.SampledFrom([]handover.Advice{
				cancel(target, at), prepare(target, at, at+rapid.IntRange(-5, 500).Draw(t, "lasts")),
			}).Draw(t, "trigger"))
		}
		log := s.run().Log
		require.Len(t, log.Attempts, 1)
		require.LessOrEqual(t, log.Attempts[0].Commanded, fixture.At(574))
		require.Equal(t, 1, log.Preparations-log.Wasted)
	})
}

func TestTheOracleAndConditionalHandover(t *testing.T) {
	oracle := script{scheme: handover.Oracle, levels: rises(1)}.run().Log
	require.Equal(t, []any{fixture.At(544), 72 * ms}, []any{oracle.Attempts[0].Commanded, oracle.Held})

	// The early report goes at 340 ms, and the UE needs no word from its gNB at 540.
	require.Equal(t, handover.Log{
		Attempts:     []handover.Attempt{{From: "a", To: "b", T0: fixture.At(500), Reported: fixture.At(540), Commanded: fixture.At(540)}},
		Preparations: 1, Held: (580 - 342) * ms, NetworkMessages: 2, AirMessages: 4,
	}, script{scheme: handover.Conditional, levels: rises(1)}.run().Log)

	sudden := script{scheme: handover.Conditional, levels: func(at int) [3]float32 { return rises(1)(at / 500 * 500) }}.run().Log
	require.Equal(t, fixture.At(574), sudden.Attempts[0].Commanded, "with no stored command it is legacy")

	passing := script{scheme: handover.Conditional, levels: func(at int) [3]float32 { return rises(1)(at % 450) }, until: 700}.run().Log
	require.Empty(t, passing.Attempts)
	require.Equal(t, []int{2, 6, 12}, []int{passing.Wasted, passing.NetworkMessages, passing.AirMessages})
}

// fades gives a cell an SINR of -20 dB for a while, and all others 0 dB.
func fades(cell, from, to int) func(int) [3]float32 {
	return func(at int) (sinr [3]float32) {
		if at >= from && at < to {
			sinr[cell] = -20
		}
		return sinr
	}
}

func TestFailures(t *testing.T) {
	// The mean over 200 ms falls below -8 dB with 3 of its 20 samples left: T310 starts 170 ms into a fade.
	failure := func(s script) handover.Failure { return s.run().Log.Attempts[0].Failure }
	require.Equal(t, handover.LateCommand, failure(script{scheme: handover.Legacy, levels: rises(1), sinr: fades(0, 390, 2000)}))
	require.Empty(t, failure(script{scheme: handover.Oracle, levels: rises(1), sinr: fades(0, 390, 2000)}), "30 ms sooner is in time")
	require.Empty(t, failure(script{scheme: handover.Legacy, levels: rises(1), sinr: fades(0, 100, 500)}), "T310 has stopped again")
	require.Empty(t, failure(script{scheme: handover.Conditional, levels: rises(1), sinr: fades(0, 210, 2000)}), "its command was stored at 374 ms")
	require.Equal(t, handover.LateCommand, failure(script{scheme: handover.Conditional, levels: rises(1), sinr: fades(0, 200, 2000)}))

	weak := script{scheme: handover.Legacy, levels: rises(1), sinr: fades(1, 600, 700), until: 1000}.run()
	require.Equal(t, handover.WeakTarget, weak.Log.Attempts[0].Failure)
	require.Equal(t, schemas.Record{Kind: schemas.KindHandover, Time: fixture.At(814), Serving: "a", Target: "c"}, weak.Signals[1], "it joins the strongest cell")

	steady := func(int) [3]float32 { return [3]float32{-80, -90, -80} }
	lost := script{scheme: handover.Legacy, levels: steady, sinr: fades(0, 200, 3000), until: 2000}.run()
	require.Equal(t, handover.Log{LinkFailures: 1, AirMessages: 3, Faults: [handover.FaultKinds]int{handover.TooLate: 1}}, lost.Log, "before T0 it is no handover's failure")
	require.Equal(t, fixture.At(200+170+1000+200), lost.Signals[0].Time)

	for _, t0 := range []int{1350, 1320} { // during the time-to-trigger, and during the preparation
		late := func(at int) [3]float32 { return rises(1)(min(at-t0+500, 500)) }
		require.Equal(t, handover.LinkLost, failure(script{scheme: handover.Legacy, levels: late, sinr: fades(0, 200, 3000), until: 1500}))
	}
}

func TestPingPong(t *testing.T) {
	for back, want := range map[int]bool{1400: true, 1600: false} {
		levels := func(at int) [3]float32 {
			if at >= back {
				return [3]float32{-70, -80, -90}
			}
			return rises(1)(at)
		}
		attempts := script{scheme: handover.Legacy, levels: levels, until: 2000}.run().Log.Attempts
		require.Equal(t, []bool{false, want}, []bool{attempts[0].PingPong, attempts[1].PingPong})
	}
}
