package group

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"strings"
	"time"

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
	Condition
	// IsDeaf means that nothing reaches it from the server. Its peers then take it for dead.
	IsDeaf bool `json:"deaf,omitempty"`
	// Peers is how many of its stage's other workers it hears.
	Peers int `json:"peers,omitempty"`
	// sent is when the heartbeat left, by its worker's own count.
	sent time.Duration

	// The rest is for people.
	Positions map[int]uint64 `json:"handled,omitempty"`
	Model     string         `json:"model,omitempty"`
}

// newMember describes this process.
func newMember(stage string) Member {
	host, _ := os.Hostname() // It is only shown.
	return Member{Stage: stage, ID: strings.ToLower(rand.Text()[:8]), Host: host, PID: os.Getpid()}
}

// hasLeft is true of a worker's last heartbeat.
func (m Member) hasLeft() bool { return m.Leaving && len(m.Claims) == 0 }

// takesPartitions is false for a worker that should have none while any other can.
func (m *Member) takesPartitions() bool { return !m.Leaving && m.GivesWay == "" }

// Trouble says why a worker is passed over, or nothing.
func (m *Member) Trouble() string {
	if m.IsDeaf {
		return "nothing reaches it from the server"
	}
	return m.GivesWay
}

// leadsToSamePlan reports whether two heartbeats of a worker agree in all that Assign reads.
func (m *Member) leadsToSamePlan(other *Member) bool {
	return m.ID == other.ID && m.Leaving == other.Leaving && m.GivesWay == other.GivesWay && maps.Equal(m.Claims, other.Claims) && maps.Equal(m.Ready, other.Ready)
}

// These headers spare a worker the decoding of its own heartbeats, and those of other stages.
const stageHeader, idHeader, sentHeader = "Eshop-Stage", "Eshop-Worker", "Eshop-Sent"

// Announce drops a heartbeat that cannot be sent now. The client would keep it, and send it stale.
func Announce(conn *bus.Bus, subject string, member *Member) {
	member.Version = schemas.Version
	data, err := json.Marshal(member)
	if err == nil && conn.Conn.IsConnected() {
		header := nats.Header{stageHeader: {member.Stage}, idHeader: {member.ID}, sentHeader: {member.sent.String()}}
		whole := &nats.Msg{Subject: subject, Data: data, Header: header}
		for _, chunk := range chunksOf(whole, conn.MessageBytes()) {
			_ = conn.Conn.PublishMsg(chunk)
		}
	}
}
