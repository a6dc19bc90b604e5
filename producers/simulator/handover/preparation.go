package handover

import (
	"math/rand/v2"
	"slices"

	"eshop/schemas"
)

// preparation is a target cell's resources, reserved for one UE.
type preparation struct {
	target                string
	begun, ready, expires schemas.Time
	// A conditional handover's command reaches the UE at stored, and is late if T310 is running then.
	stored           schemas.Time
	isStored, isLate bool
}

// Advise hands the gNB a trigger for this UE. Advice must come in order of arrival.
func (c *Connection) Advise(advice Advice) { c.inbox = append(c.inbox, advice) }

// applyTrigger does what a trigger asks. It ignores a trigger that has expired on its way, or whose serving cell the UE has left.
func (c *Connection) applyTrigger(advice Advice) {
	_, exists := c.network.Cells[advice.Target]
	if !exists || advice.Target == c.Serving || advice.Serving != c.Serving || advice.Time < c.attached || c.phase > reporting {
		return
	}
	index := c.preparationFor(advice.Target)
	switch {
	case advice.Action == schemas.Cancel:
		c.release(advice.Arrives, func(p preparation) bool { return p.target == advice.Target })
	case advice.Expires <= advice.Arrives:
	case advice.Action == schemas.HandOver:
		c.handOverEarly(advice)
	case index >= 0:
		c.prepared[index].expires = advice.Expires
	case !c.network.Scheme.isConditional() || len(c.prepared) < c.network.Conditional.Candidates:
		c.prepareAhead(advice)
	}
}

func (c *Connection) prepareAhead(advice Advice) {
	ready, isAdmitted := c.prepare(advice.Target, advice.Arrives)
	if !isAdmitted {
		return
	}
	p := &c.prepared[len(c.prepared)-1]
	p.expires = advice.Expires
	if c.network.Scheme.isConditional() {
		p.stored = ready.Add(c.network.Command)
		c.Log.AirMessages += 2 // These are the stored command and its acknowledgement.
	}
}

// handOverEarly begins a handover that the UE has not asked for. If the target refuses, the event decides as usual.
func (c *Connection) handOverEarly(advice Advice) {
	if c.network.Scheme != Early || c.phase != connected {
		return
	}
	now := advice.Arrives
	if c.preparationFor(advice.Target) < 0 {
		_, isAdmitted := c.prepare(advice.Target, now)
		if !isAdmitted {
			return
		}
	}
	c.attempt = Attempt{From: c.Serving, To: advice.Target, Reported: now, IsEarly: true}
	c.atEvent = c.levelAt(now)
	c.command(now)
}

func (c *Connection) preparationFor(target string) int {
	return slices.IndexFunc(c.prepared, func(p preparation) bool { return p.target == target })
}

// prepare asks the target for a context, and returns when its answer comes. The delay is drawn from the UE, the time and the
// target alone, so a handover that falls back to legacy takes exactly as long as it does in a legacy run.
func (c *Connection) prepare(target string, now schemas.Time) (answered schemas.Time, isAdmitted bool) {
	from, to, steps := c.network.Cells[c.Serving], c.network.Cells[target], &c.network.IntraGNB
	if from.GNB != to.GNB {
		steps = &c.network.InterGNB
	}
	answered = now.Add(steps.Total(rand.New(rand.NewPCG(c.seed+uint64(to.Number), uint64(now))).Float64()))
	if !c.network.admit(target) {
		c.Log.Refusals++
		c.Log.NetworkMessages += 2 // These are the request and the failure (TS 38.423 clause 8.2.1.3).
		return answered, false
	}
	c.prepared = append(c.prepared, preparation{target: target, begun: now, ready: answered, expires: never, stored: never})
	return answered, true
}

// commit settles on the attempt's target. It keeps or begins that preparation, aborts all others,
// and returns when the gNB has the target's answer.
func (c *Connection) commit(now schemas.Time) (answered schemas.Time, isAdmitted bool) {
	c.release(now, func(p preparation) bool { return p.target != c.attempt.To })
	if len(c.prepared) == 0 {
		answered, isAdmitted = c.prepare(c.attempt.To, now)
		if !isAdmitted {
			return answered, false
		}
		if c.network.Scheme == Oracle {
			c.prepared[0].begun, c.prepared[0].ready = now-(answered-now), now
		}
	}
	c.prepared[0].expires = never
	return max(now, c.prepared[0].ready), true
}

// store gives the UE the conditional commands that arrive now.
func (c *Connection) store(now schemas.Time) {
	for i := range c.prepared {
		p := &c.prepared[i]
		if p.stored == now {
			p.stored, p.isStored, p.isLate = never, true, c.monitor.t310 != never
		}
	}
}

// release cancels the chosen preparations, and counts them as wasted.
func (c *Connection) release(now schemas.Time, chosen func(preparation) bool) {
	c.prepared = slices.DeleteFunc(c.prepared, func(p preparation) bool {
		if !chosen(p) {
			return false
		}
		c.account(p, now)
		c.Log.Wasted, c.Log.NetworkMessages = c.Log.Wasted+1, c.Log.NetworkMessages+1
		if c.network.Scheme.isConditional() && c.phase == connected {
			c.Log.AirMessages += 2 // The UE must be told to drop its stored command too.
		}
		return true
	})
}

// account ends a preparation, which frees its context.
func (c *Connection) account(p preparation, end schemas.Time) {
	c.network.free(p.target)
	c.Log.Preparations, c.Log.NetworkMessages, c.Log.Held = c.Log.Preparations+1, c.Log.NetworkMessages+2, c.Log.Held+end.Sub(p.begun)
}
