package handover

import "eshop/schemas"

// FaultKind says what was wrong with the moment or the target of a handover (TS 38.300 clause 15.5.2.2).
type FaultKind int

// The kinds of fault.
const (
	// TooLate means that the link failed after a long stay, and that the UE came back in another cell. It also stands for a
	// command that came while T310 ran, which a UE tells of in a successful handover report (clause 15.5.2.7).
	TooLate FaultKind = iota
	// TooEarly means that the link failed during a handover or shortly after it, and that the UE came back in the source.
	TooEarly
	// WrongCell is the same, but the UE came back in a third cell.
	WrongCell
	// PingPong means that the UE was soon handed back to the source.
	PingPong
	FaultKinds
)

// Fault is evidence on the handover from one cell to another.
type Fault struct {
	Kind     FaultKind
	From, To string
	// Better is the cell in which the UE came back after a handover to the wrong one.
	Better string
}

// outage is a failed link, as the UE will report it once it is back (TS 38.331 clause 5.3.10.5).
type outage struct {
	source string
	// target is that of the handover which failed, or which came shortly before. It is empty after a long stay.
	target string
}

// outageAt describes a radio link failure. A stay is short if the link went bad within the time that makes a ping-pong.
func (c *Connection) outageAt(now schemas.Time) outage {
	isShortStay := now.Sub(c.attached) < c.network.PingPong+c.network.Monitoring.T310
	if c.previous != "" && isShortStay {
		return outage{source: c.previous, target: c.Serving}
	}
	return outage{source: c.Serving}
}

// faultOf classifies the outage by the cell in which the UE came back. If that is the cell that failed, there was a hole
// in the coverage, which no handover could have avoided.
func (o outage) faultOf(cell string) (fault Fault, isFault bool) {
	switch {
	case o.target == "":
		return Fault{Kind: TooLate, From: o.source, To: cell}, cell != o.source
	case cell == o.source:
		return Fault{Kind: TooEarly, From: o.source, To: o.target}, true
	default:
		return Fault{Kind: WrongCell, From: o.source, To: o.target, Better: cell}, cell != o.target
	}
}

func (c *Connection) note(fault Fault) {
	c.Log.Faults[fault.Kind]++
	if c.network.OnFault != nil {
		c.network.OnFault(fault)
	}
}
