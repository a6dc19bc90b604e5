package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// clockReading is the time that a stream's leader has told, and this process's own when that came.
type clockReading struct{ theirs, ours time.Time }

// clockLife is how long a reading is used before another is asked for.
const clockLife = 10 * time.Second

func (b *Bus) noteClock(info *jetstream.StreamInfo) {
	if !info.TimeStamp.IsZero() {
		b.clocks.Store(info.Config.Name, clockReading{info.TimeStamp, time.Now()})
	}
}

// Now is the time by the clock that stamps the stream's messages, or a little earlier, however wrong this machine's clock is. It never waits.
func (b *Bus) Now(stream jetstream.Stream) time.Time {
	name := stream.CachedInfo().Config.Name
	stored, _ := b.clocks.Load(name)
	reading, _ := stored.(clockReading)
	elapsed := time.Since(reading.ours)
	// No two working clocks drift apart by a thousandth.
	now := reading.theirs.Add(elapsed - elapsed/1000)
	if elapsed > clockLife && b.clocks.CompareAndSwap(name, reading, clockReading{now, time.Now()}) {
		go func() { _, _ = b.State(context.Background(), stream) }() // Its answer is noted, and without one the old reading serves.
	}
	return now
}
