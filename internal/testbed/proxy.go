package testbed

import (
	"context"
	"net"
	"sync"
	"time"
)

// Link is how a proxy passes data on. The zero value does so at once.
type Link struct {
	// Delay is added in each direction.
	Delay time.Duration
	// Rate, if set, is in bytes a second, for each connection and direction.
	Rate int
	// IsDeaf holds back all that goes to the client, and IsMute all that comes from it. As with TCP on a
	// network that drops packets, nobody is told, and it all arrives once the link works again.
	IsDeaf, IsMute bool
}

// Split is a link that passes nothing.
var Split = Link{IsDeaf: true, IsMute: true}

// Proxy stands between clients and one TCP server, on loopback.
type Proxy struct {
	// Address is where it listens.
	Address string

	lock sync.Mutex
	link Link
	// changed is closed when the link is next set.
	changed chan struct{}
}

// StartProxy passes connections on to the target until ctx ends.
func StartProxy(ctx context.Context, target string) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	p := &Proxy{Address: listener.Addr().String(), changed: make(chan struct{})}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(ctx, client, target)
		}
	}()
	return p, nil
}

// Set changes the link of every connection, old and new.
func (p *Proxy) Set(link Link) {
	p.lock.Lock()
	defer p.lock.Unlock()
	close(p.changed)
	p.link, p.changed = link, make(chan struct{})
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	ctx, end := context.WithCancel(ctx)
	defer end()
	go p.pass(ctx, end, client, server, func(link Link) bool { return link.IsMute })
	go p.pass(ctx, end, server, client, func(link Link) bool { return link.IsDeaf })
	<-ctx.Done()
}

// packet is what one read has brought, and when.
type packet struct {
	data []byte
	at   time.Time
}

// pass serves one direction, and calls end once all that was sent has been passed on.
func (p *Proxy) pass(ctx context.Context, end func(), from, to net.Conn, isHeld func(Link) bool) {
	defer end()
	const packetBytes, buffered = 16 << 10, 256
	packets := make(chan packet, buffered)
	go func() {
		defer close(packets)
		buffer := make([]byte, packetBytes)
		for ctx.Err() == nil {
			count, err := from.Read(buffer)
			select {
			case packets <- packet{append([]byte(nil), buffer[:count]...), time.Now()}:
			case <-ctx.Done():
			}
			if err != nil {
				return
			}
		}
	}()
	// sent is when the last packet had left, at the link's rate.
	var sent time.Time
	for next := range packets {
		link := p.awaitOpen(ctx, isHeld)
		if next.at.After(sent) {
			sent = next.at
		}
		if link.Rate > 0 {
			sent = sent.Add(time.Duration(len(next.data)) * time.Second / time.Duration(link.Rate))
		}
		time.Sleep(time.Until(sent.Add(link.Delay)))
		if _, err := to.Write(next.data); err != nil {
			return
		}
	}
}

func (p *Proxy) awaitOpen(ctx context.Context, isHeld func(Link) bool) Link {
	for {
		p.lock.Lock()
		link, changed := p.link, p.changed
		p.lock.Unlock()
		if !isHeld(link) {
			return link
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return link
		}
	}
}
