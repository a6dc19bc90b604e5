package group

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"strings"

	"github.com/nats-io/nats.go"

	"eshop/internal/bus"
	"eshop/schemas"
)

// Member is a worker's heartbeat. It lists only the units that concern the worker, as there may be a thousand.
type Member struct {
	Version int    `json:"version"`
	Stage   string `json:"stage"`
	ID      string `json:"id"`
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Leaving bool   `json:"leaving,omitempty"`
	// Started is when the worker started, in nanoseconds.
	Started int64 `json:"started,omitempty"`
	Options
	// Claims are the revisions with which it took the units that it serves. Ready marks those that it could take at once.
	Claims map[int]uint64 `json:"claimed,omitempty"`
	Ready  map[int]bool   `json:"ready_for,omitempty"`
	// Needs asks for a checkpoint of all that each report stream has up to a sequence. With no stage, it asks every stage.
	Needs map[int]uint64 `json:"needs_by_stream,omitempty"`

	// The rest is for people.
	Positions map[int]uint64 `json:"handled,omitempty"`
	Rate      float64        `json:"reports_per_s"`
	Model     string         `json:"model,omitempty"`
}

// newMember describes this process.
func newMember(stage string) Member {
	host, _ := os.Hostname() // It is only shown.
	return Member{Stage: stage, ID: strings.ToLower(rand.Text()[:8]), Host: host, PID: os.Getpid()}
}

// hasLeft is true of a worker's last heartbeat.
func (m Member) hasLeft() bool { return m.Leaving && len(m.Claims) == 0 }

// leadsToSamePlan reports whether two heartbeats of a worker agree in all that Assign reads.
func (m *Member) leadsToSamePlan(other *Member) bool {
	return m.ID == other.ID && m.Leaving == other.Leaving && maps.Equal(m.Claims, other.Claims) && maps.Equal(m.Ready, other.Ready)
}

// These headers spare a worker the decoding of its own heartbeats, and those of other stages.
const stageHeader, idHeader = "Eshop-Stage", "Eshop-Worker"

// Announce drops a heartbeat that cannot be sent now. The client would keep it, and send it stale.
func Announce(conn *bus.Bus, subject string, member *Member) {
	member.Version = schemas.Version
	data, err := json.Marshal(member)
	if err == nil && conn.Conn.IsConnected() {
		_ = conn.Conn.PublishMsg(&nats.Msg{Subject: subject, Data: data, Header: nats.Header{stageHeader: {member.Stage}, idHeader: {member.ID}}})
	}
}
