// Package group is a stage's consumer group: its workers find each other by heartbeats, and share the partitions.
// Of eshop it imports schemas, stage and bus.
package group

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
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
)

// Member is a worker's heartbeat.
type Member struct {
	Version int    `json:"version"`
	Stage   string `json:"stage"`
	ID      string `json:"id"`
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Leaving bool   `json:"leaving,omitempty"`
	// Started is when the worker started, in nanoseconds.
	Started int64 `json:"started,omitempty"`
	Options
	// Claims are the revisions with which it took the partitions that it serves. Ready marks those that it could take at once.
	Claims [schemas.Partitions]uint64 `json:"claims"`
	Ready  [schemas.Partitions]bool   `json:"ready"`
	// Needs asks for a checkpoint of all that is stored up to this sequence. With no stage, it asks every stage.
	Needs uint64 `json:"needs,omitempty"`

	// For people.
	Positions [schemas.Partitions]uint64 `json:"positions,omitzero"`
	Rate      float64                    `json:"reports_per_s"`
	Model     string                     `json:"model,omitempty"`
}

// hasLeft is true of a worker's last heartbeat.
func (m Member) hasLeft() bool { return m.Leaving && slices.Max(m.Claims[:]) == 0 }

// Announce drops a heartbeat that cannot be sent now. The client would keep it, and send it stale.
func Announce(conn *bus.Bus, subject string, member *Member) {
	member.Version = schemas.Version
	data, err := json.Marshal(member)
	if err == nil && conn.Conn.IsConnected() {
		_ = conn.Conn.Publish(subject, data)
	}
}

// Group is one worker's view of its stage's consumer group.
type Group struct {
	conn         *bus.Bus
	monitor      *Monitor
	subscription *nats.Subscription
	// IsFirst means that the stage had no other worker when this one joined.
	IsFirst bool
	// conflict receives an error if an older worker has other options.
	conflict chan error

	lock   sync.Mutex
	self   Member
	others map[string]Member
	// heard holds the round in which each of the others was last heard.
	heard  map[string]int
	round  int
	echoed time.Time
	needs  uint64
	// needed is the round in which needs was last asked for.
	needed      int
	assignments [schemas.Partitions]Assignment
	// Changed has a channel for each partition, which holds one signal.
	Changed [schemas.Partitions]chan struct{}
}

// Assignment is what a partition's goroutine is to do.
type Assignment struct {
	// Mine means that the partition is this worker's to serve.
	Mine bool
	// Free means that no other worker serves it.
	Free bool
	// Successor means that it is assigned to another worker, which is ready for it.
	Successor bool
	// Abandoned means that it is assigned to nobody, as all workers are leaving.
	Abandoned bool
	// Ousted means that another worker has claimed it since this one did.
	Ousted bool
	Needs  uint64
}

// Join fails if the stage's running workers have other options.
func Join(ctx context.Context, conn *bus.Bus, stage string, options Options, monitor *Monitor) (*Group, error) {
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
	g := &Group{conn: conn, monitor: monitor, self: self, others: map[string]Member{}, heard: map[string]int{}, conflict: make(chan error, 1)}
	for partition := range g.Changed {
		g.Changed[partition] = make(chan struct{}, 1)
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
	g.Update(func(*Member) {})
	return g, nil
}

// Leave's last heartbeat claims nothing, so nobody waits for it to fall silent.
func (g *Group) Leave() {
	_ = g.subscription.Unsubscribe() // It fails only if the connection is closed already.
	g.Update(func(self *Member) { *self = Member{Stage: self.Stage, ID: self.ID, Leaving: true} })
	if g.conn.Conn.IsConnected() {
		_ = g.conn.Conn.FlushTimeout(HeartbeatInterval)
	}
}

func (g *Group) hear(message *nats.Msg) {
	g.lock.Lock()
	defer g.lock.Unlock()
	var member Member
	if message.Reply != "" && g.monitor.Vitals().Stuck < StuckAfter {
		g.announce(message.Reply)
	} else if json.Unmarshal(message.Data, &member) == nil {
		err := g.self.checkPeer(&member)
		if err != nil && g.self.yieldsTo(&member) {
			bus.Offer(g.conflict, err)
		}
		g.note(member)
		g.replan()
	}
}

func (g *Group) announce(subject string) {
	for partition := range g.self.Positions {
		g.self.Positions[partition] = g.monitor.Partitions[partition].Position.Load()
	}
	Announce(g.conn, subject, &g.self)
}

// SendHeartbeats goes on until ctx ends. If it hears that this worker must give way to another, it calls leave. model may be nil.
func (g *Group) SendHeartbeats(ctx context.Context, model func() string, leave context.CancelCauseFunc) {
	var rate float64
	for counted, since := 0, time.Now(); bus.Pause(ctx, HeartbeatInterval) == nil; {
		elapsed := time.Since(since)
		if elapsed >= time.Second {
			reports := g.monitor.Vitals().Handled.Reports
			rate, counted, since = float64(reports-counted)/elapsed.Seconds(), reports, time.Now()
		}
		g.Update(func(self *Member) {
			self.Rate = rate
			if model != nil {
				self.Model = model()
			}
		})
		if len(g.conflict) > 0 {
			leave(<-g.conflict)
		}
	}
}

func (g *Group) note(member Member) {
	if (member.Stage == g.self.Stage || member.Stage == "") && (member.Needs >= g.needs || g.round-g.needed > beatsMissed) {
		g.needs, g.needed = member.Needs, g.round
	}
	switch {
	case member.Stage != g.self.Stage:
	case member.ID != g.self.ID:
		g.others[member.ID], g.heard[member.ID] = member, g.round
	case time.Since(g.echoed) >= HeartbeatInterval*3/4:
		g.round, g.echoed = g.round+1, time.Now()
		for id, round := range g.heard {
			if g.round-round > beatsMissed {
				if other := g.others[id]; !other.hasLeft() {
					g.conn.Logger.Warn().Msgf("%s %s on %s has fallen silent", other.Stage, id, other.Host)
				}
				delete(g.others, id)
				delete(g.heard, id)
			}
		}
	}
}

// Update changes this worker's heartbeat, and sends it.
func (g *Group) Update(change func(self *Member)) {
	g.lock.Lock()
	defer g.lock.Unlock()
	change(&g.self)
	g.needs = max(g.needs, g.self.Needs)
	g.replan()
	if g.monitor.Vitals().Stuck < StuckAfter {
		g.announce(g.conn.Namespace.Wildcard(schemas.Heartbeats))
	}
}

func (g *Group) replan() {
	p := Assign(append(slices.Collect(maps.Values(g.others)), g.self))
	for partition, target := range p.Targets {
		isFree := p.Owners[partition] == "" || p.Owners[partition] == g.self.ID
		next := Assignment{
			Mine: target == g.self.ID, Free: isFree, Successor: g.others[target].Ready[partition], Abandoned: target == "",
			Ousted: g.self.Claims[partition] > 0 && !isFree, Needs: g.needs,
		}
		if next != g.assignments[partition] {
			g.assignments[partition] = next
			bus.Offer(g.Changed[partition], struct{}{})
		}
	}
}

func (g *Group) Assignment(partition int) Assignment {
	g.lock.Lock()
	defer g.lock.Unlock()
	return g.assignments[partition]
}
