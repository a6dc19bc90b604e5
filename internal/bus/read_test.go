package bus_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/schemas"
)

// through connects by way of a proxy that passes each line, either way, through change. For nil it hangs up.
func (r *rig) through(change func(line []byte) []byte) *bus.Bus {
	listener, err := new(net.ListenConfig).Listen(r.Context(), "tcp", bus.AnyPort)
	require.NoError(r, err)
	r.Cleanup(func() { _ = listener.Close() })
	relay := func(from, to net.Conn) {
		defer func() { _ = errors.Join(from.Close(), to.Close()) }()
		for lines := bufio.NewReader(from); ; {
			line, err := lines.ReadBytes('\n')
			if line = change(line); err != nil || line == nil {
				return
			}
			_, _ = to.Write(line)
		}
	}
	server := strings.TrimPrefix(r.broker.URL(), "nats://")
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := new(net.Dialer).DialContext(r.Context(), "tcp", server); err == nil {
				go relay(client, upstream)
				go relay(upstream, client)
			}
		}
	}()
	connection, err := bus.Connect(r.Context(), bus.Config{URL: "nats://" + listener.Addr().String(), Namespace: "test"}, zerolog.Nop())
	require.NoError(r, err)
	r.Cleanup(connection.Close)
	return connection
}

// No later message shows the gap, as happens when the server drops a slow client.
func TestAReaderNoticesThatTheLastMessagesWereLost(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Append(t.Context(), 0, []byte("first")))
	require.NoError(t, r.Append(t.Context(), 0, []byte("the-last-one")))
	var lost atomic.Bool
	connection := r.through(func(line []byte) []byte {
		if bytes.Contains(line, []byte("the-last-one")) && !lost.Swap(true) {
			return nil
		}
		return line
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var read []string
	require.NoError(t, connection.ReadAll(ctx, schemas.Reports, func(message bus.Message) error {
		read = append(read, string(message.Data))
		return nil
	}))
	require.Equal(t, []string{"first", "the-last-one"}, read)
	require.True(t, lost.Load())
}
