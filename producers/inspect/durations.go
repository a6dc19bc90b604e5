package inspect

import (
	"maps"
	"math"
	"slices"
	"time"
)

// durations counts them to five digits, so that any number fit in little memory.
type durations struct {
	counts map[time.Duration]int
	total  int
}

func (d *durations) add(duration time.Duration) {
	unit := time.Microsecond
	for duration/unit >= 100_000 {
		unit *= 10
	}
	if d.counts == nil {
		d.counts = map[time.Duration]int{}
	}
	d.counts[duration.Round(unit)]++
	d.total++
}

// quantile is in seconds, between the two nearest values. It is nil if there are none.
func (d *durations) quantile(share float64) *float64 {
	if d.total == 0 {
		return nil
	}
	sorted := slices.Sorted(maps.Keys(d.counts))
	at := func(rank int) time.Duration {
		index := 0
		for ; rank >= d.counts[sorted[index]]; index++ {
			rank -= d.counts[sorted[index]]
		}
		return sorted[index]
	}
	rank := share * float64(d.total-1)
	low, high := at(int(rank)), at(int(math.Ceil(rank)))
	return new(float64((low + time.Duration((rank-math.Floor(rank))*float64(high-low))).Microseconds()) / 1e6)
}
