package bus_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/schemas"
)

// proxy passes each line, either way, through change. For nil it hangs up.
func (r *rig) proxy(change func(line []byte) []byte) (url string) {
	listener, err := new(net.ListenConfig).Listen(r.Context(), "tcp", broker.AnyPort)
	require.NoError(r, err)
	r.Cleanup(func() { _ = listener.Close() })
	relay := func(from, to net.Conn) {
		defer func() { _ = errors.Join(from.Close(), to.Close()) }()
		for lines := bufio.NewReader(from); ; {
			line, err := lines.ReadBytes('\n')
			line = change(line)
			if err != nil || line == nil {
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
	return "nats://" + listener.Addr().String()
}

func (r *rig) through(change func(line []byte) []byte) *bus.Bus {
	connection, err := bus.Connect(r.Context(), bus.Config{URL: r.proxy(change), Namespace: "test"}, zerolog.Nop())
	require.NoError(r, err)
	r.Cleanup(connection.Close)
	return connection
}

// No later message shows the gap, as happens when the server drops a slow client.
func TestAReaderNoticesThatTheLastMessagesWereLost(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.producer.Append(t.Context(), 0, []byte("first")))
	require.NoError(t, r.producer.Append(t.Context(), 0, []byte("the-last-one")))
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

func TestAnOldServerIsRefused(t *testing.T) {
	r := newRig(t)
	// The server names a cluster in its greeting, as a lone leaf node does too.
	connect := func(version string, isCluster bool) error {
		url := r.proxy(func(line []byte) []byte {
			if isCluster {
				line = bytes.Replace(line, []byte(`"err_code":10010`), []byte(`"err_code":10059`), 1)
			}
			return regexp.MustCompile(`"version":"2[^"]*"`).ReplaceAll(line, []byte(`"version":"`+version+`","cluster":"east"`))
		})
		connection, err := bus.Connect(t.Context(), bus.Config{URL: url, Namespace: "test"}, zerolog.Nop())
		if err == nil {
			connection.Close()
		}
		return err
	}
	for version, isCluster := range map[string]bool{"2.9.30": false, "2.12.15": true} {
		require.ErrorContains(t, connect(version, isCluster), "the NATS server is version "+version+"; eshop needs 2.10.27 or later, and in a cluster 2.14.0")
	}
	require.NoError(t, connect("2.12.15", false))
}

func TestALeaderThatLagsItsReplicasHasLostNothing(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 10*time.Second)
	r.publish(r.drives.Records)
	r.drain()
	var staleAnswers atomic.Int32
	url := r.proxy(func(line []byte) []byte {
		if !bytes.Contains(line, []byte(`"name":"eshop-test-reports"`)) || staleAnswers.Add(-1) < 0 {
			return line
		}
		line = bytes.Replace(line, []byte(`"num_replicas":1`), []byte(`"num_replicas":3`), 1)
		return regexp.MustCompile(`"last_seq":\d,`).ReplaceAll(line, []byte(`"last_seq":1,`))
	})
	connection, err := bus.Connect(t.Context(), bus.Config{URL: url, Namespace: "test"}, zerolog.Nop())
	require.NoError(t, err)
	defer connection.Close()
	staleAnswers.Store(3 * schemas.Partitions)
	counts, err := runner.Run(t.Context(), connection, r.processor())
	require.NoError(t, err)
	require.Zero(t, counts)
}

func TestARequestThatIsLostIsRepeatedLongBeforeTheCallersDeadline(t *testing.T) {
	r := newRig(t)
	var lost atomic.Bool
	connection := r.through(func(line []byte) []byte {
		if bytes.HasPrefix(line, []byte("PUB $JS.API.STREAM.NAMES")) && !lost.Swap(true) {
			return nil
		}
		return line
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, connection.Retry(ctx, func(ctx context.Context) error {
		_, err := connection.Shadows(ctx)
		return err
	}))
	require.True(t, lost.Load())
}
