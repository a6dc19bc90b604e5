package bus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// putObject lets each chunk arrive before it sends the next. nats.go would send them all at once, under one deadline.
func (b *Bus) putObject(ctx context.Context, store jetstream.ObjectStore, meta jetstream.ObjectMeta, data []byte) error {
	const patience = 3 * requestTimeout
	putting, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(patience, cancel)
	defer timer.Stop()
	_, err := store.Put(withoutDefaultTimeout{putting}, meta, &pacedReader{bytes.NewReader(data), func() error {
		timer.Stop()
		defer timer.Reset(patience)
		return b.Flush(putting)
	}})
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return context.DeadlineExceeded
	}
	if IsFull(err) || hasCode(err, accountFull) {
		// The object's small entry may have found room where its chunks did not, and would pass for the whole.
		_ = store.Delete(ctx, meta.Name)
	}
	return err
}

// pacedReader calls wait before each read.
type pacedReader struct {
	io.Reader
	wait func() error
}

func (r *pacedReader) Read(buffer []byte) (int, error) {
	if err := r.wait(); err != nil {
		return 0, err
	}
	return r.Reader.Read(buffer)
}

var errWhole = errors.New("the object is whole")

// getObject reads the chunks from the store's stream, as a Reader does not flood a slow link, and outlasts a lost server.
func (b *Bus) getObject(ctx context.Context, store jetstream.ObjectStore, name string) ([]byte, error) {
	info, err := b.objectInfo(ctx, store, name)
	if err != nil {
		return nil, err
	}
	stream, err := b.JetStream.Stream(ctx, b.modelStream())
	if err != nil {
		return nil, err
	}
	var data []byte
	chunks := Reader{Bus: b, Stream: stream, Subject: "$O." + info.Bucket + ".C." + info.NUID, End: stream.CachedInfo().State.LastSeq, FromOldest: true}
	err = chunks.Each(ctx, func(chunk Message) error {
		data = append(data, chunk.Data...)
		if uint64(len(data)) >= info.Size {
			return errWhole
		}
		return nil
	})
	if err != nil && !errors.Is(err, errWhole) {
		return nil, err
	}
	digest := sha256.New()
	digest.Write(data)
	if jetstream.GetObjectDigestValue(digest) != info.Digest {
		return nil, jetstream.ErrDigestMismatch
	}
	return data, nil
}

func (b *Bus) objectInfo(ctx context.Context, store jetstream.ObjectStore, name string) (*jetstream.ObjectInfo, error) {
	return ask(ctx, b, requestTimeout, func(ctx context.Context) (*jetstream.ObjectInfo, error) { return store.GetInfo(ctx, name) })
}
