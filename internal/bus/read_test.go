package bus_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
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

// lossyProxy passes connections on to the server. Once, in place of the line that holds the word, it hangs up.
func lossyProxy(t *testing.T, server, word string) (url string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", bus.AnyPort)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var lost atomic.Bool
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		upstream, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(server, "nats://"))
		if err != nil {
			return
		}
		defer func() { _ = upstream.Close() }()
		go func() { _, _ = io.Copy(upstream, client) }()
		for lines := bufio.NewReader(upstream); err == nil; {
			var line []byte
			if line, err = lines.ReadBytes('\n'); bytes.Contains(line, []byte(word)) && !lost.Swap(true) {
				return
			}
			_, _ = client.Write(line)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "nats://" + listener.Addr().String()
}

// No later message shows the gap, as happens when the server drops a slow client.
func TestAReaderNoticesThatTheLastMessagesWereLost(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Append(t.Context(), 0, []byte("first")))
	require.NoError(t, r.Append(t.Context(), 0, []byte("the-last-one")))
	connection, err := bus.Connect(t.Context(), lossyProxy(t, r.broker.URL(), "the-last-one"), "test", zerolog.Nop())
	require.NoError(t, err)
	defer connection.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var read []string
	require.NoError(t, connection.ReadAll(ctx, schemas.Reports, func(message bus.Message) error {
		read = append(read, string(message.Data))
		return nil
	}))
	require.Equal(t, []string{"first", "the-last-one"}, read)
}
