package group

import (
	"fmt"
	"slices"
	"time"
)

// Time is counted in heartbeats here.
const (
	beatsPerSecond = int(time.Second / HeartbeatInterval)
	// evidenceBeats is how long a fault must last before it counts.
	evidenceBeats = 3 * beatsPerSecond
	// restoreBeats is how long a worker has to restore the partitions that it is given.
	restoreBeats = 30 * beatsPerSecond
	// catchUpBeats is the longest that a backlog may take to clear, at the present pace, for that to count as catching up.
	catchUpBeats = 60 * beatsPerSecond
	// A worker cannot tell without work whether its disk or its CPU is well again, so it tries. Each try makes the next one wait longer.
	firstHold, holdGrowth, longestHold = 10 * beatsPerSecond, 4, 640 * beatsPerSecond
	// A link counts as slow if its round trip is this part of the lag allowed, and so many times a peer's.
	lagPerRoundTrip, fartherBy = 10, 4
)

// Condition is how a worker is doing, as its heartbeat tells its peers.
type Condition struct {
	// RoundTrip is how long its heartbeats take to come back, and Lag is that of its Vitals.
	RoundTrip time.Duration `json:"round_trip_ns,omitempty"`
	Lag       time.Duration `json:"lag_ns,omitempty"`
	Rate      float64       `json:"reports_per_s"`
	// IsFallingBehind means that it lags by more than is allowed, and is not catching up.
	IsFallingBehind bool `json:"falling_behind,omitempty"`
	// GivesWay is the reason why it leaves the partitions to its peers, if it does.
	GivesWay string `json:"gives_way,omitempty"`
}

// sample is what a worker knows of itself at one heartbeat.
type sample struct {
	roundTrip, lag time.Duration
	rate           float64
	// backlog counts the messages that wait for its partitions.
	backlog uint64
	// assigned and served count partitions.
	assigned, served int
}

// fitness decides whether a worker gives way. It reads no clock, and nothing but its arguments.
type fitness struct {
	// maxLag is the lag that the stage allows. With 0, the worker never gives way.
	maxLag time.Duration
	// recent has the samples of the last evidenceBeats, as far as they follow the restoring of its newest partitions.
	recent []sample
	// These count the beats since it was last given partitions, since it gave way or came back, since its link
	// became slower than its peers', since that last was so, and since its peers last had trouble.
	sinceGain, sinceChange, distantFor, nearFor, peersWellFor int
	assigned                                                  int
	givesWay                                                  string
	// hold is how long it stays away, and wasNeeded means that its peers could not do without it for so long.
	hold      int
	wasNeeded bool
}

// next takes one heartbeat's sample, and the conditions of the peers that take partitions.
func (f *fitness) next(now sample, peers []Condition) Condition {
	f.observe(now, peers)
	if f.givesWay == "" {
		f.considerLeaving(now, peers)
	} else {
		f.considerReturning(peers)
	}
	return Condition{RoundTrip: now.roundTrip, Lag: now.lag, Rate: now.rate, IsFallingBehind: f.isFallingBehind(), GivesWay: f.givesWay}
}

func (f *fitness) observe(now sample, peers []Condition) {
	f.sinceChange++
	f.sinceGain = streak(f.sinceGain, now.assigned <= f.assigned)
	f.assigned = now.assigned
	isRestoring := now.served < now.assigned && f.sinceGain < restoreBeats
	if f.sinceGain == 0 || isRestoring {
		f.recent = nil
	}
	f.recent = append(f.recent[max(len(f.recent)-evidenceBeats, 0):], now)

	isDistant := slices.ContainsFunc(peers, func(peer Condition) bool { return f.isFarther(now.roundTrip, peer.RoundTrip) })
	f.distantFor, f.nearFor = streak(f.distantFor, isDistant), streak(f.nearFor, !isDistant)
	// Peers whose own links are slow are left out, or two slow workers would each keep the other from giving way.
	near := slices.DeleteFunc(slices.Clone(peers), func(peer Condition) bool {
		return f.isFarther(peer.RoundTrip, now.roundTrip) || isDistant && !f.isFarther(now.roundTrip, peer.RoundTrip)
	})
	well := count(near, func(peer Condition) bool { return peer.Lag <= f.maxLag/2 })
	f.peersWellFor = streak(f.peersWellFor, 2*well > len(near))
}

func (f *fitness) isFarther(roundTrip, other time.Duration) bool {
	return roundTrip > f.maxLag/lagPerRoundTrip && roundTrip > fartherBy*other
}

func (f *fitness) considerLeaving(now sample, peers []Condition) {
	isHeld := f.wasNeeded && f.sinceChange < f.hold
	if f.maxLag == 0 || isHeld || f.peersWellFor < evidenceBeats {
		return
	}
	switch {
	case f.distantFor >= evidenceBeats && !f.isCatchingUp():
		f.givesWay = fmt.Sprintf("a round trip to the server took %s, far longer than a peer's", now.roundTrip.Round(time.Millisecond))
	case f.isFallingBehind() && !hasMostWork(now.rate, peers):
		f.givesWay = fmt.Sprintf("it fell %s behind while its peers kept up", now.lag.Round(HeartbeatInterval/2))
	default:
		return
	}
	if f.sinceChange > 2*longestHold {
		f.hold = 0
	}
	f.hold, f.sinceChange = min(max(f.hold*holdGrowth, firstHold), longestHold), 0
}

func (f *fitness) considerReturning(peers []Condition) {
	failing := count(peers, func(peer Condition) bool { return peer.IsFallingBehind })
	isWell := f.sinceChange >= f.hold && f.nearFor >= evidenceBeats
	// With no peer that takes partitions, it has them anyway.
	if isWell || len(peers) == 0 || 2*failing > len(peers) {
		f.givesWay, f.sinceChange, f.wasNeeded = "", 0, !isWell
	}
}

// isCatchingUp holds for a worker that is behind, and either gains on its input or will soon be through its backlog.
// The age of a backlog that was stored all at once grows until its last message is handled.
func (f *fitness) isCatchingUp() bool {
	first, now := f.recent[0], f.recent[len(f.recent)-1]
	var peak uint64
	for _, s := range f.recent {
		peak = max(peak, s.backlog)
	}
	isClearing := (peak-now.backlog)*uint64(catchUpBeats/evidenceBeats) > now.backlog
	return now.lag > f.maxLag && (now.lag < first.lag || isClearing)
}

func (f *fitness) isFallingBehind() bool {
	isLate := func(s sample) bool { return s.lag > f.maxLag }
	return f.maxLag > 0 && count(f.recent, isLate) > evidenceBeats && !f.isCatchingUp()
}

// hasMostWork tells a worker that is overloaded from one that is slow. What it cannot do, a peer could not do beside its own, unless that is next to nothing.
func hasMostWork(rate float64, peers []Condition) bool {
	const nextToNothing = 0.1
	return !slices.ContainsFunc(peers, func(peer Condition) bool { return peer.Rate >= rate || peer.Rate < rate*nextToNothing })
}

// streak counts how often in a row something has held.
func streak(soFar int, holds bool) int {
	if !holds {
		return 0
	}
	return soFar + 1
}

func count[T any](all []T, counts func(T) bool) (total int) {
	for _, one := range all {
		if counts(one) {
			total++
		}
	}
	return total
}
