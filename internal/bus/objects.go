package bus

import (
	"bytes"
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// transfer bounds the move of an object by its size, at a slow 4 MB a second. It cannot be cancelled:
// nats.go answers a cancelled read by blocking until the deadline.
func transfer(ctx context.Context, size int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 3*requestTimeout+time.Duration(size)*time.Microsecond/4)
}

func putObject(ctx context.Context, store jetstream.ObjectStore, meta jetstream.ObjectMeta, data []byte) error {
	ctx, cancel := transfer(ctx, len(data))
	defer cancel()
	_, err := store.Put(ctx, meta, bytes.NewReader(data))
	if IsFull(err) || hasCode(err, accountFull) {
		// The object's small entry may have found room where its chunks did not, and would pass for the whole.
		_ = store.Delete(ctx, meta.Name)
	}
	return err
}

func getObject(ctx context.Context, store jetstream.ObjectStore, name string) ([]byte, error) {
	info, err := store.GetInfo(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := transfer(ctx, int(info.Size))
	defer cancel()
	return store.GetBytes(ctx, name)
}
