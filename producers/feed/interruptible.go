package feed

import (
	"context"
	"io"
	"os"
)

// interruptible returns a reader of the file that fails once the context has ended, and what releases it.
func interruptible(ctx context.Context, file *os.File, isRegular bool) (reader io.Reader, release func()) {
	if isRegular {
		return contextReader{ctx, file}, func() {}
	}
	// A pipe may stay silent for ever, and a read of standard input cannot be cancelled, so a goroutine waits on it.
	output, input := io.Pipe()
	go func() {
		_, err := io.Copy(input, file)
		input.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { input.CloseWithError(context.Cause(ctx)) })
	return output, func() {
		stop()
		_ = output.Close() // it cannot fail
	}
}

type contextReader struct {
	ctx    context.Context
	reader io.Reader
}

func (r contextReader) Read(into []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.reader.Read(into)
}
