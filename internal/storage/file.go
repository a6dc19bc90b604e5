package storage

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// Suffix ends the name of every unfinished file. With the dot that begins the name, it hides the file from DuckDB and Spark.
const Suffix = ".tmp"

// draft is a file that is being written.
type draft interface {
	io.Writer
	// seal makes it durable under its hidden name.
	seal() error
	// commit makes it durable at path, with no seal before.
	commit(path string) error
	abort()
}

// File is written under a hidden name beside its final path.
type File struct {
	Path, Hidden string
	draft        draft
}

// Create begins the file for path, making its folder if need be. It fails if nothing can be written there.
func Create(path string) (*File, error) {
	hidden := Join(Dir(path), "."+filepath.Base(path)+"."+rand.Text()[:8]+Suffix)
	draft, err := backendOf(path).create(hidden, path)
	if err != nil {
		return nil, err
	}
	return &File{Path: path, Hidden: hidden, draft: draft}, nil
}

func (f *File) Write(data []byte) (int, error) { return f.draft.Write(data) }

// Seal makes the file durable, still under its hidden name. Reveal follows it.
func (f *File) Seal() error { return f.draft.seal() }

// Commit makes the file durable at its path, in place of Seal and Reveal.
func (f *File) Commit() error { return f.draft.commit(f.Path) }

// Abort removes the hidden file. After Commit or Reveal it does nothing.
func (f *File) Abort() { f.draft.abort() }

// Reveal gives a sealed file its final path. Doing so twice is harmless.
func Reveal(hidden, path string) error {
	err := backendOf(path).rename(hidden, path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = Stat(path)
	}
	return err
}

// Write stores data at path.
func Write(path string, data []byte) error {
	file, err := Create(path)
	if err != nil {
		return err
	}
	defer file.Abort()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Commit()
}

// LoadOrStore returns the content of a small file, which it first writes if there is none. Of several processes that
// come together, all get the first one's data.
func LoadOrStore(path string, data []byte) ([]byte, error) {
	stored, err := backendOf(path).load(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}
	if err := backendOf(path).writeIfAbsent(path, data); err != nil {
		return nil, err
	}
	return backendOf(path).load(path)
}
