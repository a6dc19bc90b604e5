package bus

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	pingInterval = 2 * time.Second
	// silentSeconds is how long a connection may carry nothing from the server before it is given up.
	silentSeconds = 8
	// slowestRate, in bytes a second, is that of the slowest link on which a large message is given the time to arrive.
	slowestRate = 4 << 10
)

var errSilent = errors.New("nothing has come from it for some seconds")

// link is the path to the server. All messages share it in order, so on a slow one a small answer waits behind every large message.
// The link therefore limits how much is on its way, and holds no time that it has itself taken against the server.
type link struct {
	conn *nats.Conn
	// socket is the newest.
	socket     atomic.Pointer[socket]
	reconnects atomic.Int64
	// reads counts the times that anything has come from the server.
	reads atomic.Uint64
	// wasSilent means that a socket has been given up.
	wasSilent atomic.Bool
	// quickest is the shortest round trip so far, in nanoseconds.
	quickest atomic.Int64

	uploads, downloads *window
}

func newLink() *link {
	l := new(link)
	l.uploads, l.downloads = newWindow(l.latency), newWindow(l.latency)
	return l
}

// socket is one TCP connection. Its context ends when it is closed.
type socket struct {
	net.Conn
	link *link
	ctx  context.Context
	end  context.CancelCauseFunc
}

// Dial makes the link a nats.CustomDialer.
func (l *link) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: nats.DefaultTimeout}).Dial(network, address)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, link: l}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	l.socket.Store(s)
	go s.closeWhenSilent()
	return s, nil
}

func (s *socket) Read(buffer []byte) (int, error) {
	count, err := s.Conn.Read(buffer)
	if count > 0 {
		s.link.reads.Add(1)
	}
	if err != nil && errors.Is(context.Cause(s.ctx), errSilent) {
		return count, errSilent
	}
	return count, err
}

func (s *socket) Close() error {
	s.end(nil)
	return s.Conn.Close()
}

// closeWhenSilent stands in for nats.go's count of unanswered pings, which also ends a connection whose pongs only wait behind data.
// It counts ticks, so that a process that was frozen does not blame the server.
func (s *socket) closeWhenSilent() {
	reads, silent := s.link.reads.Load(), 0
	for Pause(s.ctx, time.Second) == nil {
		last := reads
		reads = s.link.reads.Load()
		silent++
		if reads != last {
			silent = 0
		}
		if silent >= s.link.silenceAllowed() {
			s.link.wasSilent.Store(true)
			s.end(errSilent)
			_ = s.Conn.Close() // The reader reports it.
		}
	}
}

// silenceAllowed is in seconds. The server says nothing while a message is on its way to it. That is allowed for only once
// it may have cost a connection, so that a server that hangs is left soon.
func (l *link) silenceAllowed() int {
	if !l.wasSilent.Load() {
		return silentSeconds
	}
	return silentSeconds + l.uploads.largestInFlight()/slowestRate
}

// latency is the round trip of the link when nothing else is on it.
func (l *link) latency() time.Duration { return time.Duration(l.quickest.Load()) }

func (l *link) noteRoundTrip(took time.Duration) {
	quickest := l.latency()
	if quickest == 0 || took < quickest {
		l.quickest.Store(int64(took))
	}
}

// ping returns once the server has all that was sent before, and all that it had sent by then has come. It waits for as long as the socket lasts.
func (l *link) ping(ctx context.Context) error {
	current := l.socket.Load()
	if !l.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(current.ctx, cancel)()
	err := l.conn.FlushWithContext(withoutDefaultTimeout{waiting})
	if err != nil && ctx.Err() == nil && !l.conn.IsClosed() {
		return nats.ErrDisconnected
	}
	return err
}

// withoutDefaultTimeout has a distant deadline, because nats.go gives a context with none a short one.
type withoutDefaultTimeout struct{ context.Context }

func (withoutDefaultTimeout) Deadline() (time.Time, bool) {
	return time.Now().Add(24 * time.Hour), true
}

// exchange runs one request, and gives the server that long to answer, not counting the time that the request and the answer
// spend on the link. If there is no prompt answer, it calls arrived once the server is known to have the request.
func exchange[T any](ctx context.Context, l *link, timeout time.Duration, arrived func(), request func(context.Context) (T, error)) (T, error) {
	asking, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(timeout/3, func() {
		// The first pong shows that the server has the request. Any answer that it then gives in time comes before the second.
		// A failed ping needs no handling, as the time simply runs on.
		_ = l.ping(asking)
		arrived()
		_ = Pause(asking, timeout/3)
		if asking.Err() == nil {
			_ = l.ping(asking)
		}
		_ = Pause(asking, timeout/3)
		cancel(context.DeadlineExceeded)
	})
	defer timer.Stop()
	began := time.Now()
	answer, err := request(withoutDefaultTimeout{asking})
	if err == nil {
		l.noteRoundTrip(time.Since(began))
	} else if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = context.DeadlineExceeded
	}
	return answer, err
}

// Receptions counts the times that anything has come from the server. It stands still on a link that works only towards the server.
func (b *Bus) Receptions() uint64 { return b.link.reads.Load() }

// Flush returns once the server has all that was sent before.
func (b *Bus) Flush(ctx context.Context) error {
	if b.Conn.IsConnected() {
		return b.link.ping(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return b.Conn.FlushWithContext(ctx)
}
