package model

import (
	"math"

	"eshop/processors/events"
)

// CountdownOutput is the model's first output, in units of the card's Scale. All others are log-odds.
const CountdownOutput = 0

// Probability converts an output's log-odds.
func Probability(logOdds float32) float64 { return 1 / (1 + math.Exp(-float64(logOdds))) }

// HorizonOutput says whether T0 is at most Horizons[horizon] away, or has passed and awaits its A3 report.
func (c *Card) HorizonOutput(horizon int) int { return 1 + horizon }

// DueOutput says whether an A3 report for the neighbour of that rank comes sooner than Leads[lead].
// The first lead is the preparation time plus one report period: waiting for another report would be too late.
func (c *Card) DueOutput(lead, rank int) int { return 1 + len(c.Horizons) + lead*events.Ranks + rank }

// TargetOutput says whether the neighbour of that rank is the next handover's target.
func (c *Card) TargetOutput(rank int) int { return c.DueOutput(len(c.Leads), rank) }

// Outputs counts the model's outputs.
func (c *Card) Outputs() int {
	if len(c.Leads) == 0 {
		return 1 + len(c.Horizons)
	}
	return c.TargetOutput(events.Ranks)
}
