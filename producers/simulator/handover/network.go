package handover

import (
	"container/heap"
	"time"

	"eshop/processors/events"
	"eshop/schemas"
)

// Network is all that the UEs of one run have in common.
type Network struct {
	Settings
	Scheme Scheme
	// Event is in force in every cell, unless there are Criteria. Its CellOffsets always are.
	Event events.Config
	// Criteria holds what is in force in each cell, by its number. It is nil if no cell has settings of its own.
	// A UE takes up a new entry at its next sample.
	Criteria []*schemas.Criteria
	// Cells maps each cell's id to the cell.
	Cells map[string]Cell
	// Burst is the time between two samples.
	Burst time.Duration
	// KeepAttempts makes each Log list its attempts. It is off in an endless run, whose list would grow without bound.
	KeepAttempts bool
	// OnFault, if set, is told of each fault as it is found.
	OnFault func(Fault)

	// reserved counts each cell's contexts that are in use. It is nil if every UE has the network to itself.
	reserved []int
	agenda   agenda
}

// Cell is what the procedure needs to know of a cell.
type Cell struct {
	// Number is the number by which Air knows the cell.
	Number int
	GNB    string
}

// LimitContexts makes the UEs compete for each cell's contexts. They must then all be run by one goroutine, through Network.Advance.
func (n *Network) LimitContexts() { n.reserved = make([]int, len(n.Cells)) }

// admit reserves one of the cell's contexts, if it has any left (TS 38.300 clause 9.2.3.2.1).
func (n *Network) admit(cell string) bool {
	if n.reserved == nil {
		return true
	}
	used := &n.reserved[n.Cells[cell].Number]
	if *used >= n.Contexts {
		return false
	}
	*used++
	return true
}

func (n *Network) free(cell string) {
	if n.reserved != nil {
		n.reserved[n.Cells[cell].Number]--
	}
}

// Advance is Connection.Advance for many UEs. It keeps to the order of time across them, as one UE's preparation can shut out another's.
func (n *Network) Advance(connections []*Connection, now schemas.Time) {
	for _, c := range connections {
		c.sample(now)
		due, _ := c.next(now - 1)
		if due <= now {
			heap.Push(&n.agenda, appointment{due, c})
		}
	}
	for len(n.agenda) > 0 {
		first := &n.agenda[0]
		first.connection.run(first.due, now-1)
		first.due, _ = first.connection.next(now - 1)
		if first.due > now {
			heap.Pop(&n.agenda)
		} else {
			heap.Fix(&n.agenda, 0)
		}
	}
}

type appointment struct {
	due        schemas.Time
	connection *Connection
}

// agenda is a heap.Interface, with the earliest appointment first.
type agenda []appointment

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].due < a[j].due }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(added any)    { *a = append(*a, added.(appointment)) }

func (a *agenda) Pop() any {
	*a = (*a)[:len(*a)-1]
	return nil // No caller needs the appointment.
}
