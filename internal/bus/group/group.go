// Package group is a stage's consumer group: its workers find each other by heartbeats, and share the partitions.
// Of eshop it imports schemas, stage and bus.
package group

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"eshop/internal/bus"
	"eshop/schemas"
)

// Workers find each other by heartbeats on a plain subject. Those only decide who works; the compare-and-set of each commit gives
// the safety. Leases in a KV bucket would all lapse during its leader's election, and a clock would have a
// worker that was frozen or cut off take everyone else for dead. So time is counted in a worker's own
// heartbeats as they come back from the server.
const (
	HeartbeatInterval = 200 * time.Millisecond
	beatsMissed       = 5
	// pausePerPartition spaces out the plans. Each takes time in step with the partitions, and so many of those may change at once.
	pausePerPartition = 20 * time.Microsecond
)

// Group is one worker's view of its stage's consumer group.
type Group struct {
	conn         *bus.Bus
	layout       schemas.Layout
	monitor      *Monitor
	subscription *nats.Subscription
	// IsFirst means that the stage had no other worker when this one joined.
	IsFirst bool
	// Changed has a channel for each unit, which holds one signal.
	Changed []chan struct{}
	// conflict receives an error if an older worker has other options.
	conflict chan error
	// stale is signalled when the plan must be made again.
	stale    chan struct{}
	hasPeers atomic.Bool

	lock sync.Mutex
	self Member
	// hasNews means that self has changed since the last heartbeat.
	hasNews bool
	others  map[string]Member
	chunks  assembler
	// heard holds the round in which each of the others was last heard.
	heard       map[string]int
	round       int
	echoed      time.Time
	needs       []need
	assignments []Assignment
	// assigned counts the partitions that are this worker's to serve.
	assigned int
	echoes   echoes
	fitness  fitness
}

// need is a request for a checkpoint of one stream, and the round in which it was last made.
type need struct {
	sequence uint64
	round    int
}

// Join fails if the stage's running workers have other options. The worker must then run SendHeartbeats, which also keeps the assignments current.
func Join(ctx context.Context, conn *bus.Bus, stage string, layout schemas.Layout, options Options, monitor *Monitor) (*Group, error) {
	var present []Member
	err := conn.Retry(ctx, func(ctx context.Context) (err error) {
		present, err = RollCall(ctx, conn, schemas.Heartbeats, BriefRollCall)
		return err
	})
	if err != nil {
		return nil, err
	}
	self := newMember(stage)
	self.Options, self.Started = options, time.Now().UnixNano()
	self.Claims, self.Ready, self.Positions = map[int]uint64{}, map[int]bool{}, map[int]uint64{}
	monitor.SetLayout(layout)
	g := &Group{
		conn: conn, layout: layout, monitor: monitor, self: self, others: map[string]Member{}, heard: map[string]int{},
		conflict: make(chan error, 1), stale: make(chan struct{}, 1), hasNews: true, chunks: assembler{},
		echoes: echoes{began: time.Now()}, fitness: fitness{maxLag: monitor.MaxLag},
		needs: make([]need, layout.Streams), assignments: make([]Assignment, unitCount(layout)),
	}
	for range g.assignments {
		g.Changed = append(g.Changed, make(chan struct{}, 1))
	}
	for _, member := range present {
		if err := self.checkPeer(&member); err != nil {
			return nil, err
		}
		g.note(member)
	}
	g.IsFirst = len(g.others) == 0
	g.subscription, err = conn.Conn.Subscribe(conn.Namespace.Wildcard(schemas.Heartbeats), g.hear)
	if err != nil {
		return nil, err
	}
	g.catchUp()
	return g, nil
}

// Leave's last heartbeat claims nothing, so nobody waits for it to fall silent.
func (g *Group) Leave() {
	_ = g.subscription.Unsubscribe() // It fails only if the connection is closed already.
	g.lock.Lock()
	defer g.lock.Unlock()
	g.self = Member{Stage: g.self.Stage, ID: g.self.ID, Leaving: true}
	g.announce(g.conn.Namespace.Wildcard(schemas.Heartbeats))
	if g.conn.Conn.IsConnected() {
		_ = g.conn.Conn.FlushTimeout(HeartbeatInterval)
	}
}

func (g *Group) hear(message *nats.Msg) {
	g.lock.Lock()
	defer g.lock.Unlock()
	stage := message.Header.Get(stageHeader)
	var member Member
	switch {
	case message.Reply != "":
		g.announce(message.Reply)
	case message.Header.Get(idHeader) == g.self.ID:
		sent, _ := time.ParseDuration(message.Header.Get(sentHeader)) // This worker has written it.
		g.echoes.note(sent)
		g.noteEcho()
	case stage != "" && stage != g.self.Stage:
	case json.Unmarshal(g.chunks.add(message), &member) == nil:
		err := g.self.checkPeer(&member)
		if err != nil && g.self.yieldsTo(&member) {
			bus.Offer(g.conflict, err)
		}
		g.note(member)
	}
}

// announce keeps silent while the worker is stuck, so that the others take its partitions.
func (g *Group) announce(subject string) {
	if g.monitor.Vitals().Stuck >= StuckAfter {
		return
	}
	clear(g.self.Positions)
	for partition := range g.self.Claims {
		g.self.Positions[partition] = g.monitor.Partition(partition).Position.Load()
	}
	g.self.Peers, g.self.sent = len(g.others), g.echoes.now()
	Announce(g.conn, subject, &g.self)
}

// SendHeartbeats goes on until ctx ends. If it hears that this worker must not run beside another, it calls leave. model may be nil.
func (g *Group) SendHeartbeats(ctx context.Context, model func() string, leave context.CancelCauseFunc) {
	ticker := time.NewTicker(HeartbeatInterval)
	defer ticker.Stop()
	rate := rateMeter{since: time.Now()}
	for {
		select {
		case <-ticker.C:
			vitals := g.monitor.Vitals()
			g.beat(vitals, rate.of(vitals.Handled.Reports), model)
		case <-g.stale:
			g.catchUp()
			_ = bus.Pause(ctx, pausePerPartition*time.Duration(g.layout.Partitions))
		case err := <-g.conflict:
			leave(err)
		case <-ctx.Done():
			return
		}
	}
}

func (g *Group) beat(vitals Vitals, rate float64, model func() string) {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.self.IsDeaf = g.echoes.isDeaf(g.conn.Receptions())
	g.judge(vitals, rate)
	if model != nil {
		g.self.Model = model()
	}
	g.announce(g.conn.Namespace.Wildcard(schemas.Heartbeats))
}

// judge brings this worker's condition up to date. One that hears nothing knows nothing of its peers, and so decides nothing.
func (g *Group) judge(vitals Vitals, rate float64) {
	if g.self.IsDeaf {
		return
	}
	var peers []Condition
	for id := range g.others {
		other := g.others[id]
		if other.takesPartitions() {
			peers = append(peers, other.Condition)
		}
	}
	now := sample{roundTrip: g.echoes.roundTrip(), lag: vitals.Lag, rate: rate, backlog: vitals.Backlog, assigned: g.assigned, served: vitals.Partitions}
	g.self.Condition = g.fitness.next(now, peers)
	if g.self.GivesWay == vitals.GivesWay {
		return
	}
	if g.self.GivesWay != "" {
		g.conn.Logger.Warn().Msgf("leaving this worker's partitions to its peers for now: %s", g.self.GivesWay)
	} else {
		g.conn.Logger.Info().Msg("taking a share of the partitions again")
	}
	g.monitor.setGivesWay(g.self.GivesWay)
	bus.Offer(g.stale, struct{}{})
}

// catchUp makes the plan again, and tells the others of any change in this worker.
func (g *Group) catchUp() {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.replan()
	if g.hasNews {
		g.hasNews = false
		g.announce(g.conn.Namespace.Wildcard(schemas.Heartbeats))
	}
}

// note takes in another member's heartbeat.
func (g *Group) note(member Member) {
	if member.Stage == g.self.Stage || member.Stage == "" {
		g.noteNeeds(member.Needs)
	}
	if member.Stage != g.self.Stage || member.IsDeaf {
		return
	}
	last := g.others[member.ID]
	g.others[member.ID], g.heard[member.ID] = member, g.round
	if !last.leadsToSamePlan(&member) {
		bus.Offer(g.stale, struct{}{})
	}
}

// noteNeeds keeps each stream's highest request, until nobody has made it for a while.
func (g *Group) noteNeeds(needs map[int]uint64) {
	for stream, last := range g.needs {
		if needs[stream] < last.sequence && g.round-last.round <= beatsMissed {
			continue
		}
		g.needs[stream] = need{needs[stream], g.round}
		if needs[stream] != last.sequence {
			bus.Offer(g.stale, struct{}{})
		}
	}
}

// noteEcho counts a round when this worker's own heartbeat has come back, and forgets the members that have missed too many.
func (g *Group) noteEcho() {
	g.noteNeeds(g.self.Needs)
	if time.Since(g.echoed) < HeartbeatInterval*3/4 {
		return
	}
	g.round, g.echoed = g.round+1, time.Now()
	for id, round := range g.heard {
		if g.round-round <= beatsMissed {
			continue
		}
		other := g.others[id]
		if !other.hasLeft() {
			g.conn.Logger.Warn().Msgf("%s %s on %s has fallen silent", other.Stage, id, other.Host)
		}
		delete(g.others, id)
		delete(g.heard, id)
		bus.Offer(g.stale, struct{}{})
	}
}

// Update changes this worker's heartbeat, which is then sent without waiting for its turn.
func (g *Group) Update(change func(self *Member)) {
	g.lock.Lock()
	defer g.lock.Unlock()
	change(&g.self)
	g.noteNeeds(g.self.Needs)
	g.hasNews = true
	bus.Offer(g.stale, struct{}{})
}

// Claim says with which revision this worker serves a unit, or 0 if it does not; and whether it could take it at once.
func (g *Group) Claim(unit int, revision uint64, isReady bool) {
	g.monitor.Partition(unit).Serving.Store(revision > 0)
	g.Update(func(self *Member) {
		delete(self.Claims, unit)
		delete(self.Ready, unit)
		if revision > 0 {
			self.Claims[unit] = revision
		}
		if isReady {
			self.Ready[unit] = true
		}
	})
}

// HasPeers reports whether the stage has another worker that is not leaving.
func (g *Group) HasPeers() bool { return g.hasPeers.Load() }
