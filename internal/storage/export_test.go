package storage

import "testing"

// ShrinkLimits makes small data take several parts and several segments. S3 takes no part below 5 MiB.
func ShrinkLimits(t *testing.T) {
	part, segment := partBytes, segmentBytes
	partBytes, segmentBytes = 5<<20, 40
	t.Cleanup(func() { partBytes, segmentBytes = part, segment })
}
