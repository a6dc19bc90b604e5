package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// partBytes is the most that one request uploads or copies. S3 takes 10,000 parts, of up to 5 GB. Tests lower it.
var partBytes int64 = 256 << 20

// objectDraft gathers an object in a temporary file, so that it takes no memory and its upload can be repeated.
type objectDraft struct {
	Scratch
	hidden string
	// mayBeSealed means that the hidden object may exist, as it may even after a failed upload.
	mayBeSealed bool
}

// writableFolders holds those in which this process has written and deleted an object.
var writableFolders sync.Map

func (store objectStore) create(hidden, path string) (draft, error) {
	if _, key := split(path); key == "" || strings.HasSuffix(path, "/") {
		return nil, fmt.Errorf("%s names a folder, and a file is needed here", path)
	}
	if _, isWritable := writableFolders.Load(Dir(path)); !isWritable {
		if err := store.probe(hidden); err != nil {
			return nil, &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
		}
		writableFolders.Store(Dir(path), true)
	}
	scratch, err := NewScratch()
	return &objectDraft{Scratch: scratch, hidden: hidden}, err
}

// probe finds out before the work whether its result can be stored.
func (store objectStore) probe(hidden string) error {
	// The listing comes first, as some servers make a mistyped bucket when it is written to.
	if _, err := holdsAnything(Dir(hidden)); err != nil {
		return err
	}
	if err := putBytes(hidden, nil, nil); err != nil {
		return err
	}
	return store.remove(hidden)
}

func (d *objectDraft) seal() error {
	d.mayBeSealed = true
	return d.commit(d.hidden)
}

// commit needs no hidden name, as an object appears whole or not at all.
func (d *objectDraft) commit(path string) error {
	defer d.Discard()
	size, err := d.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if size <= partBytes {
		return put(path, d, size, nil)
	}
	return inParts(path, size, func(ctx context.Context, b *bucket, p part) (*string, error) {
		stored, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: b.name, Key: p.key, UploadId: p.upload, PartNumber: p.number, Body: io.NewSectionReader(d, p.start, p.size),
		}, withoutChecksum)
		if err != nil {
			return nil, err
		}
		return stored.ETag, nil
	})
}

// withoutChecksum is for a part. With one, each part's would have to be declared at the upload's start and at its end.
func withoutChecksum(options *s3.Options) {
	options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
}

func (d *objectDraft) abort() {
	d.Discard()
	if d.mayBeSealed {
		_ = Remove(d.hidden)
	}
}

func putBytes(path string, data []byte, ifNoneMatch *string) error {
	return put(path, bytes.NewReader(data), int64(len(data)), ifNoneMatch)
}

func put(path string, content io.ReaderAt, size int64, ifNoneMatch *string) error {
	return request("write", path, func(ctx context.Context, b *bucket, key *string) error {
		// Each attempt has a reader of its own, as a failed one may still be reading.
		body := io.NewSectionReader(content, 0, size)
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.name, Key: key, Body: body, IfNoneMatch: ifNoneMatch})
		return err
	})
}

func (objectStore) writeIfAbsent(path string, data []byte) error {
	err := putBytes(path, data, new("*"))
	switch {
	case hasStatus(err, http.StatusPreconditionFailed):
		return nil
	case hasStatus(err, http.StatusNotImplemented):
		// A server without conditional writes does without, as a volume without locks does.
		return putBytes(path, data, nil)
	}
	return err
}

func (objectStore) remove(path string) error {
	err := request("remove", path, func(ctx context.Context, b *bucket, key *string) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: key})
		return err
	})
	// Amazon's answer is success, and some other servers' is that the key is missing.
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// rename copies within the server, and then deletes. A crash between the two leaves both, and doing it again copies the same bytes.
func (store objectStore) rename(from, to string) error {
	info, err := head(from)
	if err != nil {
		return err
	}
	if err := copyObject(from, to, info.size); err != nil {
		// Another worker may have renamed it since, and servers differ in how they refuse a missing source.
		_, absence := head(from)
		if errors.Is(absence, fs.ErrNotExist) {
			return absence
		}
		return err
	}
	return store.remove(from)
}

func copyObject(from, to string, size int64) error {
	// The library leaves the escaping to its caller, and S3 takes a plus sign for a space.
	source := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(strings.TrimPrefix(Clean(from), Scheme)))
	if size <= partBytes {
		return request("copy", to, func(ctx context.Context, b *bucket, key *string) error {
			_, err := b.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: b.name, Key: key, CopySource: &source})
			return err
		})
	}
	return inParts(to, size, func(ctx context.Context, b *bucket, p part) (*string, error) {
		copied, err := b.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: b.name, Key: p.key, UploadId: p.upload, PartNumber: p.number,
			CopySource: &source, CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", p.start, p.start+p.size-1)),
		})
		if err != nil {
			return nil, err
		}
		return copied.CopyPartResult.ETag, nil
	})
}

// part is one range of a multipart upload.
type part struct {
	key, upload *string
	number      *int32
	start, size int64
}

// inParts makes a large object. The function that stores a part returns its ETag.
func inParts(path string, size int64, store func(context.Context, *bucket, part) (*string, error)) error {
	var upload *string
	err := request("write", path, func(ctx context.Context, b *bucket, key *string) error {
		begun, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: b.name, Key: key})
		if err == nil {
			upload = begun.UploadId
		}
		return err
	})
	if err != nil {
		return err
	}
	var stored types.CompletedMultipartUpload
	for start := int64(0); start < size && err == nil; start += partBytes {
		done := types.CompletedPart{PartNumber: new(int32(len(stored.Parts) + 1))}
		err = request("write", path, func(ctx context.Context, b *bucket, key *string) (err error) {
			done.ETag, err = store(ctx, b, part{key, upload, done.PartNumber, start, min(partBytes, size-start)})
			return err
		})
		stored.Parts = append(stored.Parts, done)
	}
	if err == nil {
		err = request("write", path, func(ctx context.Context, b *bucket, key *string) error {
			_, err := b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: b.name, Key: key, UploadId: upload, MultipartUpload: &stored})
			return err
		})
	}
	if err != nil {
		// The parts would be kept, and paid for, unseen. The failure to report is the first.
		_ = request("write", path, func(ctx context.Context, b *bucket, key *string) error {
			_, err := b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: b.name, Key: key, UploadId: upload})
			return err
		})
	}
	return err
}
