package storage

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
	// The file is removed while it is open, where the system allows that, so that not even a crash leaves it behind.
	_ = os.Remove(file.Name())
	return Scratch{file}, nil
}

// Discard removes it. The zero Scratch has nothing to remove.
func (s Scratch) Discard() {
	if s.File != nil {
		_ = s.Close()
		_ = os.Remove(s.Name())
	}
}
