package feed

import (
	"time"

	"eshop/producers/feed/input"
)

// LimitUEs spares a test the million.
func (l *Live) LimitUEs(most int) { l.maxUEs = most }

// Grow gives a Follower the next bytes of its file at a time of the test's own.
func (f *Follower) Grow(text string, now time.Time) error {
	f.now = now
	return f.add(input.Block{Data: []byte(text)}, input.File{Path: f.Path, Name: "feed"})
}
