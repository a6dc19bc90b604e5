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
	// LinkLost means that T310 ran out between T0 and the command.
	LinkLost Failure = "link lost"
	// WeakTarget means that the target was below Qout at the end of the execution.
	WeakTarget Failure = "weak target"
)

// Attempt is one handover, from T0 to its end.
type Attempt struct {
	From, To string
	// T0 is when the target entered the event. It is zero if the link was lost before the event was reported.
	T0 schemas.Time
	// Reported is when the time-to-trigger ran out, and Commanded when the UE began to execute.
	// Either is zero if the link was lost first.
	Reported, Commanded schemas.Time
	// Wait is how long the command waited for the preparation.
	Wait time.Duration
	// LostDB is how far the serving cell's level fell between Reported and Commanded.
	LostDB   float32
	Failure  Failure
	PingPong bool
	// IsEarly means that a trigger set the handover off. It then has no T0, and Reported is when the trigger arrived.
	IsEarly bool
}

// Log is what one UE's drive cost. A handover or preparation that the drive's end cuts off is left out.
type Log struct {
	Attempts []Attempt
	// LinkFailures counts radio link failures, whether within a handover or not.
	LinkFailures int
	// Faults counts what MRO would learn from, by kind.
	Faults       [FaultKinds]int
	Preparations int
	// Refusals counts the requests that found the target without a free context. They are not among the Preparations.
	Refusals int
	// Wasted counts the preparations that no handover used.
	Wasted int
	// Held is the total time for which target cells were kept in reserve.
	Held time.Duration
	// NetworkMessages are the requests, acknowledgements and cancels between cells.
	// AirMessages are those between the UE and its gNB, apart from periodic reports.
	NetworkMessages, AirMessages int
}
