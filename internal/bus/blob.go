package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// chunkBytes is small enough not to hold up a trigger on the same connection.
const chunkBytes = 128 << 10

// blob is where a snapshot or a large receipt is, in the snapshots stream. NATS's object store would keep
// a tombstone for each, and what a crash left half written; here one purge clears all that is older.
type blob struct {
	ID    string `json:"id"`
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Size  int    `json:"size"`
	CRC   uint32 `json:"crc32"`
}

func (f *fence) blobSubject(id string) string {
	return f.bus.Namespace.StageSubject(schemas.Snapshots, f.stage, f.partition) + "." + id
}

// put reads nothing of the fence that a commit changes, so it can run beside one.
func (f *fence) put(ctx context.Context, data []byte) (*blob, error) {
	stored := &blob{ID: rand.Text(), Size: len(data), CRC: crc32.ChecksumIEEE(data)}
	for chunk := range slices.Chunk(data, chunkBytes) {
		ack, err := f.bus.js.Publish(ctx, f.blobSubject(stored.ID), chunk)
		if err != nil {
			return nil, err
		} else if stored.Last = ack.Sequence; stored.First == 0 {
			stored.First = ack.Sequence
		}
	}
	return stored, nil
}

func (f *fence) get(ctx context.Context, stored *blob) ([]byte, error) {
	data := make([]byte, 0, min(max(stored.Size, 0), 1<<28))
	chunks := reading{f.bus, f.bus.streams[schemas.Snapshots], f.blobSubject(stored.ID), mark{Sequence: max(stored.First, 1) - 1}, stored.Last, true}
	err := chunks.each(ctx, func(chunk Message) error {
		data = append(data, chunk.Data...)
		return nil
	})
	if err == nil && (len(data) != stored.Size || crc32.ChecksumIEEE(data) != stored.CRC) {
		err = f.blame(ctx, fmt.Errorf("%s: %w", f.blobSubject(stored.ID), errDamaged))
	}
	return data, err
}

var errDamaged = errors.New("the stored state is missing or damaged")

// tidy deletes all blobs from before a committed snapshot. A failure only leaves them for the next time.
func (f *fence) tidy(ctx context.Context, committed *blob) {
	if committed.First > 1 {
		_ = f.bus.streams[schemas.Snapshots].Purge(ctx, jetstream.WithPurgeSubject(f.blobSubject("*")), jetstream.WithPurgeSequence(committed.First))
	}
}

// checkpoint commits a snapshot together with the input that it has seen.
func (f *fence) checkpoint(ctx context.Context, input mark, snapshot []byte) error {
	stored, err := f.put(ctx, snapshot)
	if err == nil {
		err = f.advance(ctx, func(next *commit) { next.Input, next.Snapshot, next.SnapshotInput = input, stored, input })
	}
	if err == nil {
		f.tidy(ctx, stored)
	}
	return err
}

// snapshot is nil if none has been committed.
func (f *fence) snapshot(ctx context.Context) ([]byte, error) {
	if f.Snapshot == nil || f.Snapshot.Size == 0 {
		return nil, nil
	}
	return f.get(ctx, f.Snapshot)
}
