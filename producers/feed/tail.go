package feed

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"eshop/internal/stage"
)

// block is what a tail has read. After replaced, the blocks are those of a new file.
type block struct {
	data     []byte
	replaced bool
	err      error
}

// tail sends a file's bytes as they are written, through truncation and rotation. A pipe ends with io.EOF.
func tail(ctx context.Context, s source, blocks chan<- block) {
	var err error
	for err == nil {
		var file *os.File
		if file, err = s.open(); err != nil {
			break
		}
		if err = tailOne(ctx, file, s.path, blocks); s.path != Stdin {
			_ = file.Close() // it was only read
		}
	}
	_ = stage.Send(ctx, blocks, block{err: err}) // if ctx has ended, nobody waits for it
}

// tailOne returns nil once another file has taken the path, or this one has been emptied.
func tailOne(ctx context.Context, file *os.File, path string, blocks chan<- block) error {
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	buffer := make([]byte, headBytes)
	for offset, gone := int64(0), false; ; {
		count, err := file.Read(buffer)
		if offset += int64(count); count > 0 {
			err = stage.Send(ctx, blocks, block{data: append([]byte(nil), buffer[:count]...)})
		}
		switch {
		case err == nil:
			continue
		case !errors.Is(err, io.EOF) || path == Stdin || !opened.Mode().IsRegular():
			return err
		case gone: // and its last lines have been read since
			return stage.Send(ctx, blocks, block{replaced: true})
		}
		select {
		case <-time.After(pollPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if now, err := os.Stat(path); err == nil {
			gone = !os.SameFile(opened, now) || now.Size() < offset
		}
	}
}
