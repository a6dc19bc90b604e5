package group

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"eshop/internal/stage"
	"eshop/schemas"
)

// Monitor shows a running worker to its metrics. The zero value is ready, and is safe for concurrent use.
type Monitor struct {
	// Published, if set, is told how long after its input was stored each message was. It is set before the run.
	Published func(latency time.Duration)
	// MaxLag, if set, is the lag beyond which the worker gives way to peers that keep up. It is set before the run.
	MaxLag time.Duration

	lock       sync.Mutex
	handled    stage.Counts
	recoveries int
	total      int
	givesWay   string
	partitions atomic.Pointer[[]PartitionMonitor]
}

// SetLayout comes before the worker serves anything.
func (m *Monitor) SetLayout(layout schemas.Layout) {
	units := make([]PartitionMonitor, unitCount(layout))
	for unit := range units {
		units[unit].partitions = 1
		if unit >= layout.Partitions {
			units[unit].partitions = layout.Partitions / layout.Shards
		}
	}
	m.partitions.Store(&units)
	m.lock.Lock()
	defer m.lock.Unlock()
	m.total = layout.Partitions
}

// Partition is where that unit's goroutine shows its progress.
func (m *Monitor) Partition(number int) *PartitionMonitor { return &(*m.partitions.Load())[number] }

// PartitionMonitor shows one unit.
type PartitionMonitor struct {
	// partitions is how many the unit has.
	partitions int
	Serving    atomic.Bool
	Position   atomic.Uint64
	// Backlog is how many messages were stored after the last one that it has taken.
	Backlog atomic.Uint64
	// Waiting is when the oldest input that has not been handled was stored, and Busy when the step in hand began. Each is in ns, or 0.
	Waiting, Busy atomic.Int64
}

func (p *PartitionMonitor) BeginStep() { p.Busy.Store(time.Now().UnixNano()) }

// StuckAfter is far longer than any step takes that will end by itself. A worker that is stuck for so long,
// as on a volume that hangs, falls silent, so that the others take its partitions.
const StuckAfter = 2 * time.Minute

// Vitals are a worker's health figures at one instant.
type Vitals struct {
	// Handled counts input when it is handled, so again if its commit is lost.
	Handled stage.Counts
	// Recoveries counts the times that a partition's state was rebuilt.
	Recoveries int
	// Partitions is how many the worker serves now, and Total how many the stage has.
	Partitions, Total int
	// Lag is the age of the oldest input that waits in its partitions, and Stuck the longest that a step has been in hand.
	Lag, Stuck time.Duration
	// Backlog is that of the partitions that it serves.
	Backlog uint64
	// GivesWay is the reason why it leaves the partitions to its peers, if it does.
	GivesWay string
}

// Vitals returns those of now.
func (m *Monitor) Vitals() Vitals {
	m.lock.Lock()
	v := Vitals{Handled: m.handled, Recoveries: m.recoveries, Total: m.total, GivesWay: m.givesWay}
	m.lock.Unlock()
	partitions := *cmp.Or(m.partitions.Load(), new([]PartitionMonitor))
	now := time.Now().UnixNano()
	age := func(since int64) time.Duration {
		if since == 0 {
			return 0
		}
		return time.Duration(now - since)
	}
	for i := range partitions {
		p := &partitions[i]
		v.Lag, v.Stuck = max(v.Lag, age(p.Waiting.Load())), max(v.Stuck, age(p.Busy.Load()))
		if p.Serving.Load() {
			v.Partitions += p.partitions
			v.Backlog += p.Backlog.Load()
		}
	}
	// Input that comes while a step is stuck waits unseen, so the lag is at least that long.
	v.Lag = max(v.Lag, v.Stuck)
	return v
}

// CountReports is for a router, whose reports the bus cannot count.
func (m *Monitor) CountReports(reports int) { m.Count(stage.Counts{Reports: reports}, 0) }

func (m *Monitor) Count(counts stage.Counts, recoveries int) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.handled.Add(counts)
	m.recoveries += recoveries
}

func (m *Monitor) setGivesWay(reason string) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.givesWay = reason
}

// rateMeter measures a worker's reports a second, over about a second.
type rateMeter struct {
	since   time.Time
	counted int
	rate    float64
}

func (r *rateMeter) of(reports int) float64 {
	elapsed := time.Since(r.since)
	if elapsed >= time.Second {
		*r = rateMeter{time.Now(), reports, float64(reports-r.counted) / elapsed.Seconds()}
	}
	return r.rate
}
