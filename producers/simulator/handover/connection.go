package handover

import (
	"time"

	"eshop/processors/events"
	"eshop/schemas"
)

// phase is how far a handover has come. Every phase but connected ends at the time Connection.due.
type phase int

const (
	connected phase = iota
	// In the reporting phase, the event report is on its way.
	reporting
	// In the refused phase, the target's refusal is on its way, and the gNB will then ask again.
	refused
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
	outage   outage

	event, looser events.Machine // The looser one prepares conditional handovers.
	config        measConfig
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
	c.sample(now)
	c.run(now, now-1) // A time-to-trigger that ends at this very sample waits for its measurements.
}

func (c *Connection) sample(now schemas.Time) {
	c.sampled, c.before, c.level = now, c.level, c.air.Level(c.cell)
}

// Measure takes that sample's filtered levels of the cells on the serving carrier.
func (c *Connection) Measure(cells []schemas.Cell) {
	c.heard = cells
	if c.phase < executing {
		c.monitor.sample(c.sampled, c.air.SINR(c.cell))
	}
	if c.phase == connected {
		if c.network.Criteria != nil && c.network.Criteria[c.cell] != c.config.criteria {
			c.config.configure(c.network, c.Serving)
		}
		compared := c.config.compare(cells, c.Serving)
		c.event.Measure(c.sampled, c.Serving, compared, &c.config.event)
		if c.network.Scheme == Conditional {
			c.looser.Measure(c.sampled, c.Serving, compared, &c.config.looser)
		}
	}
	c.run(c.sampled, c.sampled)
}

// task is a kind of thing that falls due. Of those at the same instant, the lower comes first.
type task int

const (
	takeAdvice task = iota
	storeCommand
	endPhase
	sendReport
	expirePreparation
	expireT310
	tasks
)

// next returns the earliest task and its time. A time-to-trigger counts only if it ends by eventsUntil.
func (c *Connection) next(eventsUntil schemas.Time) (due schemas.Time, first task) {
	times := [tasks]schemas.Time{never, never, c.due, never, never, c.monitor.t310}
	if len(c.inbox) > 0 {
		times[takeAdvice] = c.inbox[0].Arrives
	}
	for i := range c.prepared {
		times[storeCommand] = min(times[storeCommand], c.prepared[i].stored)
		times[expirePreparation] = min(times[expirePreparation], c.prepared[i].expires)
	}
	deadline := min(c.event.Deadline(), c.looser.Deadline())
	if c.phase == connected && deadline <= eventsUntil {
		times[sendReport] = deadline
	}
	for other := range tasks {
		if times[other] < times[first] {
			first = other
		}
	}
	return times[first], first
}

// run handles everything that is due, in time order.
func (c *Connection) run(until, eventsUntil schemas.Time) {
	for now, first := c.next(eventsUntil); now <= until; now, first = c.next(eventsUntil) {
		switch first {
		case takeAdvice:
			c.applyTrigger(c.inbox[0])
			c.inbox = c.inbox[1:]
		case storeCommand:
			c.store(now)
		case endPhase:
			c.proceed(now)
		case sendReport:
			c.report(now)
		case expirePreparation:
			c.release(now, func(p preparation) bool { return p.expires == now })
		default:
			c.loseLink(now)
		}
	}
}

// report sends the measurement report whose time-to-trigger has just run out.
func (c *Connection) report(now schemas.Time) {
	looser, ok := c.looser.Next(now, &c.config.looser)
	if ok {
		trigger := schemas.Trigger{Time: now, Action: schemas.Prepare, Target: looser.Cell, Serving: c.Serving, Expires: never}
		if looser.Cause == events.Left {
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
	case reporting, refused:
		c.command(now)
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

// command sends the handover command as soon as the target is ready.
func (c *Connection) command(now schemas.Time) {
	answered, isAdmitted := c.commit(now)
	c.attempt.Wait += answered.Sub(now)
	if isAdmitted {
		c.phase, c.due = commanding, answered.Add(c.network.Command)
	} else {
		// A preparation may be set to take no time, and asking again at once would then never end.
		c.phase, c.due = refused, max(answered, now.Add(time.Millisecond))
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
		c.disconnect(now, outage{source: c.Serving, target: c.attempt.To})
		return
	}
	c.account(c.prepared[0], now)
	c.attempt.PingPong = c.attempt.To == c.previous && now.Sub(c.attached) < c.network.PingPong
	if c.attempt.PingPong {
		c.note(Fault{Kind: PingPong, From: c.previous, To: c.Serving})
	}
	if c.attempt.Failure == LateCommand {
		c.note(Fault{Kind: TooLate, From: c.Serving, To: c.attempt.To})
	}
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
	c.disconnect(now, c.outageAt(now))
}

func (c *Connection) disconnect(now schemas.Time, cause outage) {
	c.outage = cause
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
	fault, isFault := c.outage.faultOf(best)
	if isFault {
		c.note(fault)
	}
	if best != c.Serving {
		c.signal(schemas.KindHandover, now, best)
	}
	c.attach(best, now)
}

func (c *Connection) attach(cell string, now schemas.Time) {
	c.Serving, c.cell, c.attached, c.phase, c.due = cell, c.network.Cells[cell].Number, now, connected, never
	c.event, c.looser, c.level = events.Machine{}, events.Machine{}, c.air.Level(c.cell)
	c.before = c.level
	c.monitor.reset()
	c.config.configure(c.network, c.Serving)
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
