package bus

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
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
	// rollCallWait is how long those who are there have to answer.
	rollCallWait = 100 * time.Millisecond
)

// Member is a worker's heartbeat.
type Member struct {
	Version int    `json:"version"`
	Stage   string `json:"stage"`
	ID      string `json:"id"`
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Leaving bool   `json:"leaving,omitempty"`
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

// rollCall returns the workers of every stage.
func (b *Bus) rollCall(ctx context.Context) (members []Member, err error) {
	answers, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	ctx, cancel := context.WithTimeout(ctx, rollCallWait)
	defer cancel()
	for err = b.conn.PublishRequest(b.Namespace.Wildcard(schemas.Crew), answers.Subject, nil); err == nil; {
		var answer *nats.Msg
		var member Member
		if answer, err = answers.NextMsgWithContext(ctx); err == nil && json.Unmarshal(answer.Data, &member) == nil {
			members = append(members, member)
		}
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return members, nil
	}
	return nil, err
}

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

func (b *Bus) join(ctx context.Context, stage string, monitor *Monitor) (*crew, error) {
	present, err := b.rollCall(ctx)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // it is only shown
	self := Member{Stage: stage, ID: strings.ToLower(rand.Text()[:8]), Host: host, PID: os.Getpid()}
	c := &crew{bus: b, monitor: monitor, self: self, others: map[string]Member{}, heard: map[string]int{}}
	for partition := range c.changed {
		c.changed[partition] = make(chan struct{}, 1)
	}
	for _, member := range present {
		c.note(member)
	}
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
		answer := c.self
		for partition := range answer.Positions {
			answer.Positions[partition] = c.monitor.partitions[partition].position.Load()
		}
		c.bus.announce(message.Reply, &answer)
	} else if json.Unmarshal(message.Data, &member) == nil {
		c.note(member)
		c.replan()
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
				if other := c.others[id]; !other.Leaving || slices.Max(other.Claims[:]) > 0 {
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
		c.bus.announce(c.bus.Namespace.Wildcard(schemas.Crew), &c.self)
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
func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
