package handover

import (
	"time"

	"eshop/schemas"
)

// Failure is why an attempt counts as failed (TR 36.839 clause 5.2.1).
type Failure string

// The failures.
const (
	// LateCommand came while T310 was running. It counts as a failure by convention, though the UE still obeys it.
	LateCommand Failure = "late command"
	LinkLost    Failure = "link lost"   // T310 ran out between T0 and the command
	WeakTarget  Failure = "weak target" // below Qout at the end of the execution
)

// Attempt is one handover, from T0 to its end.
type Attempt struct {
	From, To string
	// T0 is when the target entered the event. It is zero if the link was lost before the event was reported.
	T0 schemas.Time
	// Reported is when the time-to-trigger ran out, and Commanded when the UE began to execute.
	// Either is zero if the link was lost first.
	Reported, Commanded schemas.Time
	Wait                time.Duration // of the command, for the preparation
	LostDB              float32       // by the serving cell, from Reported to Commanded
	Failure             Failure
	PingPong            bool
}

// Log is what one UE's drive cost. A handover or preparation that the drive's end cuts off is left out.
type Log struct {
	Attempts     []Attempt
	LinkFailures int // radio link failures, within a handover or not
	Preparations int
	Wasted       int           // preparations that no handover used
	Held         time.Duration // target cells' time in reserve
	// NetworkMessages are the requests, acknowledgements and cancels between cells.
	// AirMessages are those between the UE and its gNB, apart from periodic reports.
	NetworkMessages, AirMessages int
}
