//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
)

const comparisonHeading = "\n| Work | eshop | Peer | Peer's time | Ratio | Target | Notes |\n|---|---|---|---|---|---|---|\n"

// comparison is a row of the table.
type comparison struct {
	work string
	// ours is eshop's time in seconds.
	ours float64
	peer peerResult
	// target is the least speed-up over the peer that passes. It is zero for a row that only informs.
	target float64
	notes  string
	// fallsShort says that eshop's result is worse than the peer's, which misses the target at any speed.
	fallsShort bool
}

// peerResult is what a peer's script prints. For a peer that is missing, Seconds is zero and Name says what to install.
type peerResult struct {
	Name    string
	Seconds float64
}

func (c comparison) String() string {
	theirs, ratio, target := "", "", ""
	if c.target > 0 {
		target = fmt.Sprintf("≥ %gx", c.target)
	}
	if c.peer.Seconds > 0 {
		times := c.peer.Seconds / c.ours
		theirs = duration(c.peer.Seconds)
		// The ratio is rounded down, so that a miss never appears to reach its target.
		ratio = fmt.Sprintf("%.1fx", math.Floor(10*times)/10)
		if times < c.target || c.fallsShort {
			target += ", **missed**"
		} else if c.target > 0 {
			target += ", met"
		}
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s | %s | %s |", c.work, duration(c.ours), c.peer.Name, theirs, ratio, target, c.notes)
}

func duration(seconds float64) string {
	switch {
	case seconds == 0:
		return ""
	case seconds < 999e-6:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 0.999:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	case seconds < 100:
		return fmt.Sprintf("%.3g s", seconds)
	}
	return fmt.Sprintf("%.0f s", seconds)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
