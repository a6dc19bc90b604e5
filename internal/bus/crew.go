package bus

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"eshop/schemas"
)

// Workers find each other by heartbeats on a plain subject. Those only decide who works; the fence gives
// the safety. Leases in a KV bucket would all lapse during its leader's election, and a clock would have a
// worker that was frozen or cut off take everyone else for dead. So time is counted in a worker's own
// heartbeats as they come back from the server.
const (
	beat        = 200 * time.Millisecond
	beatsMissed = 5
)

// Member is a worker's heartbeat.
type Member struct {
	Version int    `json:"version"`
	Stage   string `json:"stage"`
	ID      string `json:"id"`
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Leaving bool   `json:"leaving,omitempty"`
	Started int64  `json:"started,omitempty"` // in ns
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

// announce drops a heartbeat that cannot be sent now. The client would keep it, and send it stale.
func (b *Bus) announce(subject string, member *Member) {
	member.Version = schemas.Version
	if data, err := json.Marshal(member); err == nil && b.conn.IsConnected() {
		_ = b.conn.Publish(subject, data)
	}
}

// crew is one worker's view of its stage's workers.
type crew struct {
	bus          *Bus
	monitor      *Monitor
	subscription *nats.Subscription
	isFirst      bool       // the stage had no other worker when this one joined
	conflict     chan error // with an older worker that has other options

	lock    sync.Mutex
	self    Member
	others  map[string]Member
	heard   map[string]int // the round in which each was
	round   int
	echoed  time.Time
	needs   uint64
	needed  int // the round in which that was last asked
	orders  [schemas.Partitions]order
	changed [schemas.Partitions]chan struct{} // each holds one signal
}

// order is what a partition's goroutine is to do.
type order struct {
	mine      bool // it is this worker's to serve
	free      bool // no other worker serves it
	successor bool // it is another worker's, who is ready for it
	abandoned bool // it is nobody's, as all are leaving
	ousted    bool // another worker has claimed it since this one did
	needs     uint64
}

// join fails if the stage's running workers have other options.
func (b *Bus) join(ctx context.Context, stage string, options Options, monitor *Monitor) (*crew, error) {
	var present []Member
	err := b.retry(ctx, func(ctx context.Context) (err error) {
		present, err = b.rollCall(ctx, schemas.Crew, briefRollCall)
		return err
	})
	if err != nil {
		return nil, err
	}
	self := newMember(stage)
	self.Options, self.Started = options, time.Now().UnixNano()
	c := &crew{bus: b, monitor: monitor, self: self, others: map[string]Member{}, heard: map[string]int{}, conflict: make(chan error, 1)}
	for partition := range c.changed {
		c.changed[partition] = make(chan struct{}, 1)
	}
	for _, member := range present {
		if err := self.checkPeer(&member); err != nil {
			return nil, err
		}
		c.note(member)
	}
	c.isFirst = len(c.others) == 0
	if c.subscription, err = b.conn.Subscribe(b.Namespace.Wildcard(schemas.Crew), c.hear); err != nil {
		return nil, err
	}
	c.update(func(*Member) {})
	return c, nil
}

// leave's last heartbeat claims nothing, so nobody waits for it to fall silent.
func (c *crew) leave() {
	_ = c.subscription.Unsubscribe() // it fails only if the connection is closed already
	c.update(func(self *Member) { *self = Member{Stage: self.Stage, ID: self.ID, Leaving: true} })
	if c.bus.conn.IsConnected() {
		_ = c.bus.conn.FlushTimeout(beat)
	}
}

func (c *crew) hear(message *nats.Msg) {
	c.lock.Lock()
	defer c.lock.Unlock()
	var member Member
	if message.Reply != "" && c.monitor.Vitals().Stuck < StuckAfter {
		c.announce(message.Reply)
	} else if json.Unmarshal(message.Data, &member) == nil {
		if err := c.self.checkPeer(&member); err != nil && c.self.yieldsTo(&member) {
			offer(c.conflict, err)
		}
		c.note(member)
		c.replan()
	}
}

func (c *crew) announce(subject string) {
	for partition := range c.self.Positions {
		c.self.Positions[partition] = c.monitor.partitions[partition].position.Load()
	}
	c.bus.announce(subject, &c.self)
}

// sendHeartbeats goes on until ctx ends. If it hears that this worker must give way to another, it calls leave. model may be nil.
func (c *crew) sendHeartbeats(ctx context.Context, model func() string, leave context.CancelCauseFunc) {
	var rate float64
	for counted, since := 0, time.Now(); pause(ctx, beat) == nil; {
		elapsed := time.Since(since)
		if elapsed >= time.Second {
			reports := c.monitor.Vitals().Handled.Reports
			rate, counted, since = float64(reports-counted)/elapsed.Seconds(), reports, time.Now()
		}
		c.update(func(self *Member) {
			self.Rate = rate
			if model != nil {
				self.Model = model()
			}
		})
		if len(c.conflict) > 0 {
			leave(<-c.conflict)
		}
	}
}

func (c *crew) note(member Member) {
	if (member.Stage == c.self.Stage || member.Stage == "") && (member.Needs >= c.needs || c.round-c.needed > beatsMissed) {
		c.needs, c.needed = member.Needs, c.round
	}
	switch {
	case member.Stage != c.self.Stage:
	case member.ID != c.self.ID:
		c.others[member.ID], c.heard[member.ID] = member, c.round
	case time.Since(c.echoed) >= beat*3/4:
		c.round, c.echoed = c.round+1, time.Now()
		for id, round := range c.heard {
			if c.round-round > beatsMissed {
				if other := c.others[id]; !other.hasLeft() {
					c.bus.log.Warn().Msgf("%s %s on %s has fallen silent", other.Stage, id, other.Host)
				}
				delete(c.others, id)
				delete(c.heard, id)
			}
		}
	}
}

// update changes this worker's heartbeat, and sends it.
func (c *crew) update(change func(self *Member)) {
	c.lock.Lock()
	defer c.lock.Unlock()
	change(&c.self)
	c.needs = max(c.needs, c.self.Needs)
	c.replan()
	if c.monitor.Vitals().Stuck < StuckAfter {
		c.announce(c.bus.Namespace.Wildcard(schemas.Crew))
	}
}

func (c *crew) replan() {
	p := share(append(slices.Collect(maps.Values(c.others)), c.self))
	for partition, target := range p.target {
		isFree := p.holder[partition] == "" || p.holder[partition] == c.self.ID
		next := order{
			mine: target == c.self.ID, free: isFree, successor: c.others[target].Ready[partition], abandoned: target == "",
			ousted: c.self.Claims[partition] > 0 && !isFree, needs: c.needs,
		}
		if next != c.orders[partition] {
			c.orders[partition] = next
			signal(c.changed[partition])
		}
	}
}

func (c *crew) order(partition int) order {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.orders[partition]
}

// signal never blocks, on a channel with room for one.
func signal(channel chan<- struct{}) { offer(channel, struct{}{}) }
