package atomicfile

import (
	"fmt"
	"os"
)

// Scratch is a file that is never revealed, in the folder for temporary files.
type Scratch struct{ *os.File }

// NewScratch makes one, which must be discarded.
func NewScratch() (Scratch, error) {
	file, err := os.CreateTemp("", "eshop-")
	if err != nil {
		return Scratch{}, fmt.Errorf("%w; TMPDIR chooses the folder for temporary files", err)
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, not even a crash leaves it behind
	return Scratch{file}, nil
}

// Discard removes it. The zero Scratch has nothing to remove.
func (s Scratch) Discard() {
	if s.File != nil {
		_ = s.Close()
		_ = os.Remove(s.Name())
	}
}
