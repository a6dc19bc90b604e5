package tshark

import (
	"context"
	"io"
	"runtime"
)

// mostAhead bounds the memory of the processes that wait, which take about 150 MB each.
const mostAhead = 3

// Pool decodes captures in turn. tshark takes far longer to start than to decode a phone's capture, so the processes
// for the next captures start meanwhile, on other cores. The zero value is ready.
type Pool struct {
	started []*process
}

// Decode is the package's Decode, for a capture that about that many others follow. Every call must have the same context.
func (p *Pool) Decode(ctx context.Context, capture io.Reader, following int, each func(layers *Node) error) error {
	ahead := min(following, runtime.GOMAXPROCS(0)-1, mostAhead)
	for len(p.started) <= ahead {
		next, err := start(ctx)
		if err != nil {
			return err
		}
		p.started = append(p.started, next)
	}
	oldest := p.started[0]
	p.started = p.started[1:]
	return oldest.decode(ctx, capture, each)
}

// Close ends the processes that no capture came for.
func (p *Pool) Close() {
	for _, unused := range p.started {
		unused.stop()
		// If the program is a script, only the end of its input stops the tshark that it has started.
		_ = unused.input.Close()
		_ = unused.command.Wait() // It only says that the process was killed.
	}
	p.started = nil
}
