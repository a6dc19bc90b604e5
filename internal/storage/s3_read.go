package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	lru "github.com/hashicorp/golang-lru/v2"
)

// A Parquet reader makes a small read for each column of each row group. Those are served from blocks, of which
// the process keeps the latest, however many files it has open.
const (
	blockBytes   = 1 << 20
	cachedBlocks = 64
)

type blockKey struct {
	path, etag string
	start      int64
}

var blocks = sync.OnceValue(func() *lru.Cache[blockKey, []byte] {
	cache, _ := lru.New[blockKey, []byte](cachedBlocks) // It fails only for a size below 1.
	return cache
})

// object is one version of an object, open for reading.
type object struct {
	path string
	info objectInfo
	// stream is nil, or the rest of the object from offset.
	stream io.ReadCloser
	offset int64
}

func (objectStore) open(path string) (Reader, error) {
	known, isInHand := inHand.Load(path)
	if isInHand {
		return &object{path: path, info: known.(objectInfo)}, nil
	}
	info, err := describe(path)
	if err != nil {
		return nil, err
	}
	return &object{path: path, info: info}, nil
}

func (o *object) Stat() (fs.FileInfo, error) { return o.info, nil }

// Read streams the object. Where the connection breaks, it goes on from the same byte.
func (o *object) Read(into []byte) (count int, err error) {
	if o.info.isFolder {
		return 0, &fs.PathError{Op: "read", Path: o.path, Err: errors.New("is a folder")}
	}
	if o.offset >= o.info.size {
		return 0, io.EOF
	}
	if len(into) == 0 {
		return 0, nil
	}
	err = o.request(func(ctx context.Context, b *bucket, key *string) (err error) {
		if o.stream == nil {
			o.stream, err = o.get(ctx, b, key, o.offset, o.info.size)
			if err != nil {
				return err
			}
		}
		count, err = io.ReadAtLeast(o.stream, into, 1)
		if err != nil {
			_ = o.Close()
		}
		return err
	})
	o.offset += int64(count)
	return count, err
}

func (o *object) Close() error {
	if o.stream != nil {
		_ = o.stream.Close() // It was only read.
		o.stream = nil
	}
	return nil
}

func (o *object) ReadAt(into []byte, offset int64) (count int, err error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	for count < len(into) {
		at := offset + int64(count)
		if at >= o.info.size {
			return count, io.EOF
		}
		block, err := o.block(at - at%blockBytes)
		if err != nil {
			return count, err
		}
		count += copy(into[count:], block[at%blockBytes:])
	}
	return count, nil
}

func (o *object) block(start int64) ([]byte, error) {
	name := blockKey{o.path, aws.ToString(o.info.etag), start}
	block, isCached := blocks().Get(name)
	if isCached {
		return block, nil
	}
	block = make([]byte, min(blockBytes, o.info.size-start))
	err := o.request(func(ctx context.Context, b *bucket, key *string) error {
		body, err := o.get(ctx, b, key, start, start+int64(len(block)))
		if err != nil {
			return err
		}
		defer body.Close() //nolint:errcheck // It is only read.
		_, err = io.ReadFull(body, block)
		return err
	})
	if err != nil {
		return nil, err
	}
	blocks().Add(name, block)
	return block, nil
}

func (o *object) get(ctx context.Context, b *bucket, key *string, start, end int64) (io.ReadCloser, error) {
	found, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: key, IfMatch: o.info.etag, Range: new(fmt.Sprintf("bytes=%d-%d", start, end-1))})
	if err != nil {
		return nil, err
	}
	return found.Body, nil
}

func (o *object) request(attempt func(context.Context, *bucket, *string) error) error {
	err := request("read", o.path, attempt)
	if hasStatus(err, http.StatusPreconditionFailed) {
		return &fs.PathError{Op: "read", Path: o.path, Err: errReplaced}
	}
	return err
}

func (objectStore) load(path string) (data []byte, err error) {
	err = request("read", path, func(ctx context.Context, b *bucket, key *string) error {
		found, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: key})
		if err != nil {
			return err
		}
		defer found.Body.Close() //nolint:errcheck // It is only read.
		data, err = io.ReadAll(found.Body)
		return err
	})
	return data, err
}
