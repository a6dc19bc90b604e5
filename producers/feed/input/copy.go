package input

import (
	"io"

	"eshop/internal/storage"
)

// WithCopy is for input that must be read out of order, or twice.
func WithCopy(reader io.Reader, use func(storage.Reader) error) error {
	scratch, err := storage.NewScratch()
	if err != nil {
		return err
	}
	defer scratch.Discard()
	if _, err := io.Copy(scratch, reader); err != nil {
		return err
	}
	return use(scratch.File)
}
