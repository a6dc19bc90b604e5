package estimate

import "time"

// The values that settings can take (TS 38.331 clause 6.3.2): TimeToTrigger, and Q-OffsetRange for an individual offset.
var (
	timersMS  = [...]float64{0, 40, 64, 80, 100, 128, 160, 256, 320, 480, 512, 640, 1024, 1280, 2560, 5120}
	offsetsDB = [...]float64{-24, -22, -20, -18, -16, -14, -12, -10, -8, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24}
)

// An entry margin is an offset of -15 to 15 dB plus a hysteresis of up to 15 dB, in steps of half a dB.
// A pair's entry margin is its cell's less its individual offset. Both are counted in steps from leastEntryMarginDB.
const (
	stepDB             = 0.5
	leastEntryMarginDB = -15
	entryMargins       = 91
)

func entryMarginAt(index int) float64 { return leastEntryMarginDB + stepDB*float64(index) }

// offsetSteps returns an individual offset in steps of an entry margin.
func offsetSteps(index int) int { return int(offsetsDB[index] / stepDB) }

func timerAt(index int) time.Duration { return time.Duration(timersMS[index]) * time.Millisecond }
