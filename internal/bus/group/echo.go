package group

import "time"

// echoes measures a worker's link by its own heartbeats.
type echoes struct {
	// began is what the heartbeats' times are counted from, so that they follow the monotonic clock.
	began time.Time
	// sent is the time of the last heartbeat that has come back, and took is how long that took.
	sent, took time.Duration
	// receptions is the connection's count at the last heartbeat, and silentBeats is how long that has stood still.
	receptions  uint64
	silentBeats int
}

func (e *echoes) now() time.Duration { return time.Since(e.began) }

func (e *echoes) note(sent time.Duration) { e.sent, e.took = sent, e.now()-sent }

// roundTrip also counts the next heartbeat's, if that is overdue.
func (e *echoes) roundTrip() time.Duration { return max(e.took, e.now()-e.sent-2*HeartbeatInterval) }

// isDeaf is called once for each heartbeat. It holds once nothing at all has come from the server for as long as makes a worker count as dead.
func (e *echoes) isDeaf(receptions uint64) bool {
	e.silentBeats, e.receptions = streak(e.silentBeats, receptions == e.receptions), receptions
	return e.silentBeats >= beatsMissed
}
