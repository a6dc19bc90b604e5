package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"eshop/internal/stage"
	"eshop/internal/storage"
)

// Block is what a tail has read. After replaced, the blocks are those of a new file.
type Block struct {
	Data     []byte
	Replaced bool
	Err      error
}

// Tail sends a file's bytes as they are written, through truncation and rotation. A pipe ends with io.EOF.
func Tail(ctx context.Context, s File, blocks chan<- Block) {
	var err error
	for err == nil {
		var file storage.Reader
		file, err = s.Open()
		if err != nil {
			break
		}
		err = tailOne(ctx, file, s.Path, blocks)
		if s.Path != Stdin {
			_ = file.Close() // The file was only read, so a failure to close it loses nothing.
		}
	}
	// The send fails only if ctx has ended, and then nobody waits for the block.
	_ = stage.Send(ctx, blocks, Block{Err: s.WithoutOwnPath(err)})
}

// tailOne returns nil once another file has taken the path, or this one has been emptied or overwritten.
func tailOne(ctx context.Context, file storage.Reader, path string, blocks chan<- Block) error {
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	grows, reader, buffer := path != Stdin && opened.Mode().IsRegular(), io.Reader(file), make([]byte, HeadBytes)
	if grows {
		reader = &sameFile{file: file}
	}
	for gone := false; ; {
		count, err := reader.Read(buffer)
		if count > 0 {
			err = stage.Send(ctx, blocks, Block{Data: slices.Clone(buffer[:count])})
		}
		switch {
		case err == nil:
			continue
		case errors.Is(err, errRewritten), gone && errors.Is(err, io.EOF):
			// A file that is gone has been read to its end once more, so its last lines are not lost.
			return stage.Send(ctx, blocks, Block{Replaced: true})
		case !errors.Is(err, io.EOF) || !grows:
			return err
		}
		select {
		case <-time.After(PollPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if now, err := os.Stat(path); err == nil {
			gone = !os.SameFile(opened, now)
		}
	}
}

var errRewritten = errors.New("the file no longer holds what was read")

// sameFile reads the last bytes again with the next, since a file's size does not show that it was overwritten.
type sameFile struct {
	file   io.ReaderAt
	offset int64
	last   []byte
}

func (f *sameFile) Read(into []byte) (int, error) {
	const compared = 4 << 10
	known := len(f.last)
	count, err := f.file.ReadAt(into, f.offset-int64(known))
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	} else if !bytes.HasPrefix(into[:count], f.last) {
		return 0, errRewritten
	}
	f.offset, f.last = f.offset+int64(count-known), append(f.last[:0], into[max(count-compared, 0):count]...)
	return copy(into, into[known:count]), err
}

// PollPause is how often a file that has ended is looked at again.
const PollPause = 10 * time.Millisecond
