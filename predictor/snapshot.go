package predictor

import (
	"eshop/internal/snapshot"
	"eshop/predictor/policy"
)

// fields is an episode's format in a snapshot.
func (e *Episode) fields(c *snapshot.Codec) {
	snapshot.List(c, &e.Holds.Held, snapshot.Preparation)
	snapshot.Int(c, &e.Holds.Last)
	snapshot.Text(c, &e.Holds.Leaving)
	snapshot.Int(c, &e.Holds.Quiet)

	snapshot.Text(c, &e.Trend.Serving)
	snapshot.Int(c, &e.Trend.Time)
	c.Float(&e.Trend.Margin)
	c.Float(&e.Trend.Slope)

	snapshot.Text(c, &e.Timers.Serving)
	snapshot.List(c, &e.Timers.Running, func(timer *policy.Timer, c *snapshot.Codec) {
		snapshot.Text(c, &timer.Cell)
		snapshot.Int(c, &timer.Since)
		snapshot.Int(c, &timer.Length)
	})

	snapshot.Int(c, &e.Grid.Slot)
	snapshot.Int(c, &e.Grid.Stepped)
	snapshot.Text(c, &e.Grid.Serving)
	c.Bool(&e.Grid.Begun)

	c.Bytes(&e.History.Data)
	snapshot.Int(c, &e.History.Count)
	snapshot.Int(c, &e.History.Steps)
	snapshot.Int(c, &e.History.Period)
	snapshot.Int(c, &e.History.Joined)

	e.Track.Fields(c)
}
