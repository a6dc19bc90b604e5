package checkpoint

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
)

// Recovery is what a consumer needs to go on from its last commit.
type Recovery struct {
	// Input is the state of the input stream.
	Input *jetstream.StreamInfo
	// IsRewound means that the stream no longer has the commit's message, as after a power cut.
	IsRewound bool
	// Snapshot is nil if none has been committed, or if Damage says why it cannot be read.
	Snapshot []byte
	Damage   error
}

// Recover checks the commit against the input stream, and loads its snapshot. A loss is no error, as every retry would meet it again.
func (s *Store) Recover(ctx context.Context, input jetstream.Stream) (r Recovery, err error) {
	r.Input, err = s.conn.State(ctx, input)
	if err != nil {
		return r, err
	}
	err = s.conn.CheckOffset(ctx, input, r.Input, s.Input)
	r.IsRewound = errors.Is(err, bus.ErrRewound)
	if err != nil && !r.IsRewound {
		return r, err
	}
	if s.Snapshot == nil || s.Snapshot.Size == 0 {
		return r, nil
	}
	r.Snapshot, err = s.Get(ctx, s.Snapshot)
	if errors.Is(err, ErrDamaged) {
		r.Snapshot, r.Damage, err = nil, err, nil
	}
	return r, err
}
