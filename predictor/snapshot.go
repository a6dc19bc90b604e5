package predictor

import (
	"eshop/internal/snapshot"
	"eshop/predictor/policy"
)

// fields is an episode's format in a snapshot.
func (e *Episode) fields(c *snapshot.Codec) {
	holdsFields(&e.Holds, c)

	snapshot.Text(c, &e.Trend.Serving)
	snapshot.Int(c, &e.Trend.Time)
	c.Float(&e.Trend.Margin)
	c.Float(&e.Trend.Slope)

	timersFields(&e.Timers, c)

	snapshot.Int(c, &e.Grid.Slot)
	snapshot.Int(c, &e.Grid.Stepped)
	snapshot.Text(c, &e.Grid.Serving)
	c.Bool(&e.Grid.Begun)

	e.History.fields(c)
	e.Track.Fields(c)
	if c.Version >= 3 {
		e.Comparison.fields(c)
	}
}

func (h *History) fields(c *snapshot.Codec) {
	c.Bytes(&h.Data)
	snapshot.Int(c, &h.Count)
	snapshot.Int(c, &h.Steps)
	snapshot.Int(c, &h.Period)
	snapshot.Int(c, &h.Joined)
	if c.Version < 4 {
		h.open = h.Count
		return
	}
	snapshot.Int(c, &h.open)
	c.Bytes(&h.sealed)
}

func (p *Comparison) fields(c *snapshot.Codec) {
	holdsFields(&p.RuleHolds, c)
	timersFields(&p.RuleTimers, c)
	c.Float(&p.ModelCostMs)
	c.Float(&p.RuleCostMs)
	c.Bool(&p.GivesEvidence)
	snapshot.Optional(c, &p.Served, holdsFields)
}

func holdsFields(h *policy.Holds, c *snapshot.Codec) {
	snapshot.List(c, &h.Held, snapshot.Preparation)
	snapshot.Int(c, &h.Last)
	snapshot.Text(c, &h.Leaving)
	snapshot.Int(c, &h.Quiet)
}

func timersFields(t *policy.Timers, c *snapshot.Codec) {
	snapshot.Text(c, &t.Serving)
	snapshot.List(c, &t.Running, func(timer *policy.Timer, c *snapshot.Codec) {
		snapshot.Text(c, &timer.Cell)
		snapshot.Int(c, &timer.Since)
		snapshot.Int(c, &timer.Length)
	})
}
