package dataset

import (
	"bytes"
	"cmp"
	"io"
	"runtime"

	"github.com/parquet-go/parquet-go"
)

// maxEncoders is about as many as one reader can keep busy.
const maxEncoders = 4

// parallelEncoder encodes several row groups at once, each as a file in memory.
// The library then copies their pages into the one file as they are.
type parallelEncoder[T, S any] struct {
	format  format[T, S]
	options []parquet.WriterOption
	whole   *streamEncoder[T, S]

	parts   [][]T // of the next group
	count   int
	pending []chan encodedGroup // oldest first
}

type encodedGroup struct {
	file []byte
	err  error
}

func (f format[T, S]) createParallel(path string) (*Writer[T], error) {
	return newWriter(path, func(to io.Writer, first []T) encoder[T] {
		options := f.options(first)
		return &parallelEncoder[T, S]{format: f, options: options, whole: f.newEncoder(to, options)}
	})
}

func (e *parallelEncoder[T, S]) Write(values []T) error {
	for len(values) > 0 {
		count := min(len(values), rowsPerGroup-e.count)
		if e.parts, e.count, values = append(e.parts, values[:count]), e.count+count, values[count:]; e.count < rowsPerGroup {
			break
		}
		if err := e.join(min(runtime.GOMAXPROCS(0), maxEncoders) - 1); err != nil {
			return err
		}
		e.start()
	}
	return nil
}

func (e *parallelEncoder[T, S]) start() {
	parts, done := e.parts, make(chan encodedGroup, 1)
	e.parts, e.count, e.pending = nil, 0, append(e.pending, done)
	go func() {
		var file bytes.Buffer
		var err error
		group := e.format.newEncoder(&file, e.options)
		for i := range parts {
			err, parts[i] = cmp.Or(err, group.Write(parts[i])), nil
		}
		err = cmp.Or(err, group.Close())
		done <- encodedGroup{file.Bytes(), err}
	}()
}

// join writes the oldest groups, until no more than that many are pending.
func (e *parallelEncoder[T, S]) join(left int) error {
	for len(e.pending) > left {
		group := <-e.pending[0]
		if e.pending = e.pending[1:]; group.err != nil {
			return group.err
		}
		file, err := parquet.OpenFile(bytes.NewReader(group.file), int64(len(group.file)))
		if err != nil {
			return err
		}
		if _, err := e.whole.library.WriteRowGroup(file.RowGroups()[0]); err != nil {
			return err
		}
	}
	return nil
}

func (e *parallelEncoder[T, S]) Close() error {
	if e.count > 0 {
		e.start()
	}
	if err := e.join(0); err != nil {
		return err
	}
	return e.whole.Close()
}
