package main

import (
	"time"

	"golang.org/x/sys/cpu"
)

// peakMultiplyAdds is how many of 16 bits one core does in a second when it does nothing else, or zero if that is unknown.
func peakMultiplyAdds() (peak float64) {
	const rounds, accumulators = 1 << 20, 12
	spin, lanes := spinAVX2, 16
	if cpu.X86.HasAVX512VNNI {
		spin, lanes = spinAVX512, 32
	} else if !cpu.X86.HasAVX2 {
		return 0
	}
	// The fastest of many runs is the closest to the hardware's limit.
	for range 50 {
		started := time.Now()
		spin(rounds)
		peak = max(peak, float64(rounds*accumulators*lanes)/time.Since(started).Seconds())
	}
	return peak
}

func spinAVX512(rounds int)
func spinAVX2(rounds int)
