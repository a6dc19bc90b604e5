package input

import (
	"io"
	"os"

	"eshop/internal/atomicfile"
)

// WithCopy is for input that must be read out of order, or twice.
func WithCopy(reader io.Reader, use func(*os.File) error) error {
	scratch, err := atomicfile.NewScratch()
	if err != nil {
		return err
	}
	defer scratch.Discard()
	if _, err := io.Copy(scratch, reader); err != nil {
		return err
	}
	return use(scratch.File)
}
