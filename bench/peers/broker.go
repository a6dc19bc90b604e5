//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"eshop/internal/testbed"
)

// broker is a running 'eshop bus'. Only internal/bus may import the NATS client, so request speaks the protocol itself.
type broker struct {
	*testbed.Process
	url string
}

func (b *bench) startBroker(ctx context.Context) (*broker, error) {
	process := b.bed.Start(b.Eshop, strings.Fields("bus --listen 127.0.0.1:0 --store broker"))
	url, err := process.Await(ctx, `nats://[\d.]+:\d+\s`)
	return &broker{process, strings.TrimSpace(url)}, err
}

// answer has the fields of JetStream's answers that are used here.
type answer struct {
	Error          *struct{ Description string }
	Sequence       int `json:"seq"`
	Pending        int `json:"num_pending"`
	Unacknowledged int `json:"num_ack_pending"`
}

// request publishes the messages, and returns the answer to the last.
func (b *broker) request(ctx context.Context, subject string, messages ...string) (result answer, err error) {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(b.url, "nats://"))
	if err != nil {
		return result, err
	}
	defer func() { err = cmp.Or(err, connection.Close()) }()
	text := []byte("CONNECT {\"verbose\":false}\r\nSUB answer 1\r\n")
	for i, message := range messages {
		if i == len(messages)-1 {
			subject += " answer"
		}
		text = fmt.Appendf(text, "PUB %s %d\r\n%s\r\n", subject, len(message), message)
	}
	if _, err := connection.Write(text); err != nil {
		return result, err
	}
	if err := connection.SetReadDeadline(time.Now().Add(30 * time.Second)); err != nil {
		return result, err
	}
	lines := bufio.NewScanner(connection)
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "{") {
			return result, json.Unmarshal(lines.Bytes(), &result)
		}
	}
	return result, fmt.Errorf("no answer on %s: %w", subject, cmp.Or(lines.Err(), io.EOF))
}

// cpuSeconds returns the CPU time that the broker has used so far.
func (b *broker) cpuSeconds() (float64, error) {
	var clock unix.Timespec
	// The id of the process's CPU clock is computed as clock_getcpuclockid(3) computes it.
	err := unix.ClockGettime(int32(^b.Process.Process.Pid<<3|2), &clock)
	return float64(clock.Nano()) / 1e9, err
}
