package handover

import (
	"eshop/processors/events"
	"eshop/schemas"
)

// phase is how far a handover has come. Every phase but connected ends at the time Connection.due.
type phase int

const (
	connected phase = iota
	// In the reporting phase, the event report is on its way.
	reporting
	// In the commanding phase, the gNB waits for the preparation, and then the command is on its way.
	commanding
	executing
	reestablishing
)

// Connection is one UE and the gNB's state for it. For each SSB burst call Advance, then Measure.
type Connection struct {
	Serving string
	// Signals are the event reports and changes of cell so far, as records without their UE. The caller drains it.
	Signals []schemas.Record
	Log     Log

	network *Network
	air     Air
	seed    uint64
	// cell is the number of the serving cell.
	cell int

	phase    phase
	due      schemas.Time
	attempt  Attempt
	attached schemas.Time
	// previous is the cell before Serving, if a handover led here.
	previous string
	monitor  monitor

	event, early events.Machine // The early one prepares conditional handovers.
	config       measConfig
	// heard holds the cells that the UE heard at the latest sample.
	heard    []schemas.Cell
	inbox    []Advice
	prepared []preparation

	// The serving cell's true level at the last two samples, and at the event report.
	sampled                schemas.Time
	before, level, atEvent float32
}

// Connect starts a UE in a cell. The seed is the UE's own.
func (n *Network) Connect(air Air, serving string, seed uint64) *Connection {
	c := &Connection{network: n, air: air, seed: seed, monitor: newMonitor(&n.Monitoring, n.Burst)}
	c.attach(serving, 0)
	return c
}

// Lost reports whether the UE has no link to report on.
func (c *Connection) Lost() bool { return c.phase == reestablishing }

// Advance runs the procedure up to a new sample of the air.
func (c *Connection) Advance(now schemas.Time) {
	c.sampled, c.before, c.level = now, c.level, c.air.Level(c.cell)
	c.run(now, now-1) // A time-to-trigger that ends at this very sample waits for its measurements.
}

// Measure takes that sample's filtered levels of the cells on the serving carrier.
func (c *Connection) Measure(cells []schemas.Cell) {
	c.heard = cells
	if c.phase < executing {
		c.monitor.sample(c.sampled, c.air.SINR(c.cell))
	}
	if c.phase == connected {
		compared := c.config.compare(cells, c.Serving)
		c.event.Measure(c.sampled, c.Serving, compared, &c.config.event)
		if c.network.Scheme == Conditional {
			c.early.Measure(c.sampled, c.Serving, compared, &c.config.early)
		}
	}
	c.run(c.sampled, c.sampled)
}

// run handles everything that is due, in time order. Of things due at the same instant, advice comes first.
func (c *Connection) run(until, eventsUntil schemas.Time) {
	for {
		advice, stored, expiry, event := never, never, never, never
		if len(c.inbox) > 0 {
			advice = c.inbox[0].Arrives
		}
		for i := range c.prepared {
			stored, expiry = min(stored, c.prepared[i].stored), min(expiry, c.prepared[i].expires)
		}
		deadline := min(c.event.Deadline(), c.early.Deadline())
		if c.phase == connected && deadline <= eventsUntil {
			event = deadline
		}
		now := min(advice, stored, c.due, event, expiry, c.monitor.t310)
		switch {
		case now > until:
			return
		case now == advice:
			c.applyTrigger(c.inbox[0])
			c.inbox = c.inbox[1:]
		case now == stored:
			c.store(now)
		case now == c.due:
			c.proceed(now)
		case now == event:
			c.report(now)
		case now == expiry:
			c.release(now, func(p preparation) bool { return p.expires == now })
		default:
			c.loseLink(now)
		}
	}
}

// report sends the measurement report whose time-to-trigger has just run out.
func (c *Connection) report(now schemas.Time) {
	early, ok := c.early.Next(now, &c.config.early)
	if ok {
		trigger := schemas.Trigger{Time: now, Action: schemas.Prepare, Target: early.Cell, Serving: c.Serving, Expires: never}
		if early.Cause == events.Left {
			trigger.Action = schemas.Cancel
		}
		c.Log.AirMessages++
		c.Advise(Advice{trigger, now.Add(c.network.Report)})
		return
	}
	report, ok := c.event.Next(now, &c.config.event)
	if !ok {
		return
	}
	c.attempt = Attempt{From: c.Serving, To: report.Cell, T0: report.Since, Reported: now}
	c.atEvent = c.levelAt(now)
	c.signal(c.config.kindOf(c.Serving, report.Cell), now, report.Cell)
	c.phase, c.due = reporting, now.Add(c.network.Report)
	index := c.preparationFor(report.Cell)
	if index >= 0 && c.prepared[index].isStored {
		c.commit(now)
		if c.prepared[0].isLate {
			c.attempt.Failure = LateCommand
		}
		c.execute(now)
	} else {
		c.Log.AirMessages++
	}
}

// proceed ends the current phase, and begins the next.
func (c *Connection) proceed(now schemas.Time) {
	switch c.phase {
	case reporting:
		ready := c.commit(now)
		c.attempt.Wait, c.phase, c.due = ready.Sub(now), commanding, ready.Add(c.network.Command)
	case commanding:
		c.Log.AirMessages++
		if c.monitor.t310 != never {
			c.attempt.Failure = LateCommand
		}
		c.execute(now)
	case executing:
		c.complete(now)
	default:
		c.reestablish(now)
	}
}

func (c *Connection) execute(now schemas.Time) {
	c.attempt.Commanded, c.attempt.LostDB = now, c.atEvent-c.levelAt(now)
	c.phase, c.due, c.monitor.t310 = executing, now.Add(c.network.Execution), never
}

func (c *Connection) complete(now schemas.Time) {
	if float64(c.air.SINR(c.network.Cells[c.attempt.To].Number)) < c.monitor.qout {
		c.attempt.Failure = WeakTarget
		c.conclude()
		c.disconnect(now)
		return
	}
	c.account(c.prepared[0], now)
	c.attempt.PingPong = c.attempt.To == c.previous && now.Sub(c.attached) < c.network.PingPong
	c.prepared, c.previous, c.Log.AirMessages = c.prepared[:0], c.Serving, c.Log.AirMessages+1
	c.conclude()
	c.signal(schemas.KindHandover, now, c.attempt.To)
	c.attach(c.attempt.To, now)
}

// loseLink handles the expiry of T310, which is a radio link failure (TS 38.331 clause 5.3.10.3).
func (c *Connection) loseLink(now schemas.Time) {
	if c.phase == connected {
		c.attempt = Attempt{From: c.Serving}
	}
	c.Log.LinkFailures++
	if c.phase != connected || c.event.Entering() {
		c.attempt.Failure = LinkLost
		c.conclude()
	}
	c.disconnect(now)
}

func (c *Connection) disconnect(now schemas.Time) {
	c.phase, c.due, c.previous, c.monitor.t310 = reestablishing, now.Add(c.network.Reestablishment), "", never
	c.release(now, func(preparation) bool { return true })
}

// reestablish joins the strongest cell, once that is fit to use (TS 38.331 clause 5.3.7).
func (c *Connection) reestablish(now schemas.Time) {
	best, number := c.Serving, c.cell
	for i := range c.heard {
		id := c.heard[i].ID
		cell := c.network.Cells[id]
		level, rival := c.air.Level(cell.Number), c.air.Level(number)
		if level > rival || level == rival && cell.Number < number {
			best, number = id, cell.Number
		}
	}
	if float64(c.air.SINR(number)) < c.monitor.qout {
		c.due = now.Add(c.network.Burst)
		return
	}
	c.Log.AirMessages += 3 // These are the request, its answer and the completion.
	if best != c.Serving {
		c.signal(schemas.KindHandover, now, best)
	}
	c.attach(best, now)
}

func (c *Connection) attach(cell string, now schemas.Time) {
	c.Serving, c.cell, c.attached, c.phase, c.due = cell, c.network.Cells[cell].Number, now, connected, never
	c.event, c.early, c.level = events.Machine{}, events.Machine{}, c.air.Level(c.cell)
	c.before = c.level
	c.monitor.reset()
	c.config.configure(c.network, cell)
}

func (c *Connection) conclude() {
	if c.network.KeepAttempts {
		c.Log.Attempts = append(c.Log.Attempts, c.attempt)
	}
}

func (c *Connection) signal(kind schemas.Kind, now schemas.Time, target string) {
	c.Signals = append(c.Signals, schemas.Record{Kind: kind, Time: now, Serving: c.Serving, Target: target})
}

// levelAt interpolates between the last two samples.
func (c *Connection) levelAt(now schemas.Time) float32 {
	return c.level + (c.before-c.level)*float32(c.sampled.Sub(now).Seconds()/c.network.Burst.Seconds())
}
