package input

import (
	"context"
	"io"
)

// Interruptible returns a reader of the file that fails once the context has ended, and what releases it.
func Interruptible(ctx context.Context, file io.Reader, isRegular bool) (reader io.Reader, release func()) {
	if isRegular {
		return ContextReader{ctx, file}, func() {}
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
		_ = output.Close() // Closing a pipe cannot fail.
	}
}

// ContextReader fails once its context has ended.
type ContextReader struct {
	Ctx    context.Context
	Reader io.Reader
}

func (r ContextReader) Read(into []byte) (int, error) {
	if r.Ctx.Err() != nil {
		return 0, context.Cause(r.Ctx)
	}
	return r.Reader.Read(into)
}
