package handover_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

func handOver(target string, arrives int) handover.Advice {
	advice := prepare(target, arrives, arrives+245)
	advice.Action = schemas.HandOver
	return advice
}

func TestATriggerStoresAConditionalCommand(t *testing.T) {
	log := func(advice ...handover.Advice) handover.Log {
		return script{scheme: handover.ESHOPConditional, levels: rises(1), advice: advice}.run().Log
	}
	require.Equal(t, handover.Log{
		Attempts:     []handover.Attempt{{From: "a", To: "b", T0: fixture.At(500), Reported: fixture.At(540), Commanded: fixture.At(540)}},
		Preparations: 1, Held: 80 * ms, NetworkMessages: 2, AirMessages: 3,
	}, log(prepare("b", 500, 900)))
	require.Equal(t, fixture.At(574), log().Attempts[0].Commanded, "without a trigger it is legacy")

	for _, released := range []handover.Log{log(prepare("b", 300, 900), cancel("b", 400)), log(prepare("b", 300, 400))} {
		require.Equal(t, fixture.At(574), released.Attempts[0].Commanded)
		require.Equal(t, 2+2+3, released.AirMessages, "the command is stored and withdrawn")
	}
}

func TestAnEarlyHandoverNeedsNoEventReport(t *testing.T) {
	c := script{scheme: handover.Early, levels: rises(1), advice: []handover.Advice{handOver("b", 400), handOver("b", 420)}}.run()
	require.Equal(t, []schemas.Record{{Kind: schemas.KindHandover, Time: fixture.At(400 + 30 + 2 + 40), Serving: "a", Target: "b"}}, c.Signals)
	require.Len(t, c.Log.Attempts, 1)
	require.True(t, c.Log.Attempts[0].IsEarly)

	prepared := script{scheme: handover.Early, levels: rises(1), advice: []handover.Advice{prepare("b", 300, 900), handOver("b", 400)}}.run()
	require.Equal(t, fixture.At(402), prepared.Log.Attempts[0].Commanded)

	stale, elsewhere := handOver("b", 400), handOver("b", 400)
	stale.Expires, elsewhere.Serving = fixture.At(399), "c"
	legacy := script{scheme: handover.Legacy, levels: rises(1)}.run().Log
	for name, s := range map[string]script{
		"the network has not opted in": {scheme: handover.ESHOP, advice: []handover.Advice{handOver("b", 400)}},
		"expired":                      {scheme: handover.Early, advice: []handover.Advice{stale}},
		"from another cell":            {scheme: handover.Early, advice: []handover.Advice{elsewhere}},
		"after the event report":       {scheme: handover.Early, advice: []handover.Advice{handOver("c", 541)}},
	} {
		s.levels = rises(1)
		require.Equal(t, legacy, s.run().Log, name)
	}
}

// compete runs the scripts in one network whose cells have that many contexts.
func compete(scheme handover.Scheme, contexts int, scripts ...script) (connections []*handover.Connection) {
	network := networkOf(scheme)
	network.Contexts = contexts
	network.LimitContexts()
	for i := range scripts {
		connections = append(connections, network.Connect(&scripts[i], "a", 1))
		for _, advice := range scripts[i].advice {
			connections[i].Advise(advice)
		}
	}
	for at := 0; at <= 2000; at += 10 {
		network.Advance(connections, fixture.At(at))
		for i, connection := range connections {
			levels := scripts[i].levels(at)
			connection.Measure(fixture.Report("", 0, "", levels[:]...).Cells)
		}
	}
	return connections
}

func stays(int) [3]float32 { return [3]float32{-80, -90, -90} }

func TestAHeldContextShutsOutAnotherUE(t *testing.T) {
	hoarder := script{levels: stays, advice: []handover.Advice{prepare("b", 100, 700)}}
	mover := script{levels: rises(1)}
	// It asks at 542 ms, and again after each refusal. The seventh request finds the context free.
	log := compete(handover.ESHOP, 1, hoarder, mover)[1].Log
	require.Equal(t, 6, log.Refusals)
	require.Equal(t, 7*30*ms, log.Attempts[0].Wait)
	require.Equal(t, 7*2, log.NetworkMessages)
	require.Zero(t, compete(handover.ESHOP, 2, hoarder, mover)[1].Log.Refusals)

	mover.advice = []handover.Advice{handOver("b", 300)}
	hoarder.advice = append(hoarder.advice, cancel("b", 400))
	log = compete(handover.Early, 1, hoarder, mover)[1].Log
	require.Equal(t, 1, log.Refusals)
	require.Equal(t, fixture.At(574), log.Attempts[0].Commanded, "a refused early handover leaves the legacy one")
}

func TestTheFirstToAskGetsTheContext(t *testing.T) {
	asking := func(at int) script { return script{levels: stays, advice: []handover.Advice{prepare("b", at, 900)}} }
	connections := compete(handover.ESHOP, 1, asking(107), asking(103))
	require.Equal(t, []int{1, 0}, []int{connections[0].Log.Refusals, connections[1].Log.Refusals})
}

func TestEveryContextComesFreeOnce(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		scheme := rapid.SampledFrom([]handover.Scheme{handover.ESHOP, handover.ESHOPConditional, handover.Early}).Draw(t, "scheme")
		var scripts []script
		for range 3 {
			s, at := script{levels: rises(rapid.IntRange(1, 2).Draw(t, "cell"))}, 5
			for range rapid.IntRange(0, 5).Draw(t, "triggers") {
				at += rapid.IntRange(0, 100).Draw(t, "step")
				target := rapid.SampledFrom([]string{"b", "c"}).Draw(t, "target")
				s.advice = append(s.advice, rapid.SampledFrom([]handover.Advice{cancel(target, at), prepare(target, at, at+300), handOver(target, at)}).Draw(t, "trigger"))
			}
			scripts = append(scripts, s)
		}
		last := script{levels: stays, advice: []handover.Advice{prepare("b", 1900, 1950), prepare("c", 1900, 1950)}}
		latecomers := compete(scheme, 1, append(scripts, last, last)...)[len(scripts):]
		require.Equal(t, []int{0, 2}, []int{latecomers[0].Log.Refusals, latecomers[1].Log.Refusals})
	})
}

// strongest is a script in which that cell is the one to come back in.
type strongest struct {
	*script
	cell int
}

func (s strongest) Level(cell int) float32 {
	if cell == s.cell {
		return -70
	}
	return -90
}

func TestFaultsAreClassifiedByWhereTheUEComesBack(t *testing.T) {
	const a, b, c = 0, 1, 2
	// The UE is in b from 614 ms, unless that fails.
	for name, test := range map[string]struct {
		script
		comesBackIn int
		want        []handover.Fault
	}{
		"a late command":          {script{levels: rises(b), sinr: fades(a, 390, 2000)}, b, []handover.Fault{{Kind: handover.TooLate, From: "a", To: "b"}}},
		"no handover":             {script{levels: stays, sinr: fades(a, 200, 9000), until: 1600}, c, []handover.Fault{{Kind: handover.TooLate, From: "a", To: "c"}}},
		"a hole in the coverage":  {script{levels: stays, sinr: fades(a, 200, 1500), until: 2000}, a, nil},
		"back in the source":      {script{levels: rises(b), sinr: fades(b, 600, 700), until: 820}, a, []handover.Fault{{Kind: handover.TooEarly, From: "a", To: "b"}}},
		"in a third cell":         {script{levels: rises(b), sinr: fades(b, 600, 700), until: 820}, c, []handover.Fault{{Kind: handover.WrongCell, From: "a", To: "b", Better: "c"}}},
		"in the target after all": {script{levels: rises(b), sinr: fades(b, 600, 700), until: 820}, b, nil},
		"after a short stay":      {script{levels: rises(b), sinr: fades(b, 700, 9000), until: 2100}, a, []handover.Fault{{Kind: handover.TooEarly, From: "a", To: "b"}}},
		"after a long stay":       {script{levels: rises(b), sinr: fades(b, 2000, 9000), until: 3400}, a, []handover.Fault{{Kind: handover.TooLate, From: "b", To: "a"}}},
	} {
		var got []handover.Fault
		network, s := networkOf(handover.Legacy), test.script
		network.OnFault = func(fault handover.Fault) { got = append(got, fault) }
		connection := network.Connect(strongest{&s, test.comesBackIn}, "a", 1)
		for ; s.at <= max(s.until, 800); s.at += 10 {
			levels := s.levels(s.at)
			connection.Advance(fixture.At(s.at))
			connection.Measure(fixture.Report("", 0, "", levels[:]...).Cells)
		}
		require.Equal(t, test.want, got, name)
	}
}
