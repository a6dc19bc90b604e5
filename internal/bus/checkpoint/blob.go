package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/schemas"
)

// Blob is where a snapshot or a large receipt is, in the snapshots stream. NATS's object store would keep
// a tombstone for each, and what a crash left half written; here one purge clears all that is older.
type Blob struct {
	ID    string `json:"id"`
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Size  int    `json:"size"`
	CRC   uint32 `json:"crc32"`
}

func (s *Store) blobSubject(id string) string {
	return s.conn.Namespace.StageSubject(s.conn.Part(schemas.Snapshots, s.partition), s.stage, s.partition) + "." + id
}

// Put reads nothing of the Store that a commit changes, so it can run beside one.
func (s *Store) Put(ctx context.Context, data []byte) (*Blob, error) {
	stored := &Blob{ID: rand.Text(), Size: len(data), CRC: crc32.ChecksumIEEE(data)}
	for chunk := range slices.Chunk(data, s.conn.ChunkBytes()) {
		if err := s.withRoom(ctx, schemas.Snapshots, func() error { return s.putChunk(ctx, stored, chunk) }); err != nil {
			s.abandon(ctx, stored, err)
			return nil, err
		}
	}
	return stored, nil
}

func (s *Store) putChunk(ctx context.Context, stored *Blob, chunk []byte) error {
	ack, err := s.conn.JetStream.Publish(ctx, s.blobSubject(stored.ID), chunk)
	if err == nil {
		stored.First, stored.Last = cmp.Or(stored.First, ack.Sequence), ack.Sequence
	}
	return err
}

// abandon frees the room of a blob that the server has refused in part. Otherwise only a later snapshot would, for which there might then be none.
func (s *Store) abandon(ctx context.Context, stored *Blob, failure error) {
	if stored.First > 0 && !bus.IsPassing(failure) {
		_ = s.stream(schemas.Snapshots).Purge(ctx, jetstream.WithPurgeSubject(s.blobSubject(stored.ID)))
	}
}

func (s *Store) Get(ctx context.Context, stored *Blob) ([]byte, error) {
	data := make([]byte, 0, min(max(stored.Size, 0), 1<<28))
	chunks := bus.Reader{Bus: s.conn, Stream: s.stream(schemas.Snapshots), Subject: s.blobSubject(stored.ID), After: bus.Offset{Sequence: max(stored.First, 1) - 1}, End: stored.Last, FromOldest: true}
	err := chunks.Each(ctx, func(chunk bus.Message) error {
		data = append(data, chunk.Data...)
		return nil
	})
	if err == nil && (len(data) != stored.Size || crc32.ChecksumIEEE(data) != stored.CRC) {
		err = s.FencedOr(ctx, fmt.Errorf("%s: %w", s.blobSubject(stored.ID), ErrDamaged))
	}
	return data, err
}

var ErrDamaged = errors.New("the stored state is missing or damaged")

// DeleteBlobsBefore deletes all blobs from before a committed snapshot. A failure only leaves them for the next time.
func (s *Store) DeleteBlobsBefore(ctx context.Context, committed *Blob) {
	if committed.First > 1 {
		_ = s.stream(schemas.Snapshots).Purge(ctx, jetstream.WithPurgeSubject(s.blobSubject("*")), jetstream.WithPurgeSequence(committed.First))
	}
}

// Checkpoint commits a snapshot together with the input that it has seen.
func (s *Store) Checkpoint(ctx context.Context, input bus.Offset, snapshot []byte) error {
	stored, err := s.Put(ctx, snapshot)
	if err == nil {
		err = s.Update(ctx, func(next *Commit) { next.Input, next.Snapshot, next.SnapshotInput = input, stored, input })
	}
	if err == nil {
		s.DeleteBlobsBefore(ctx, stored)
	}
	return err
}
