// Package atomicfile writes files that appear whole or not at all. Sealing and revealing are
// separate steps, unlike in the usual libraries, because the bus commits between the two.
// It imports nothing of eshop.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Suffix ends the name of every unfinished file.
const Suffix = ".tmp"

// File is written under a hidden name beside its final path.
type File struct {
	*os.File
	Path string
}

// Create begins the file for path, making its folder if need be.
func Create(path string) (*File, error) {
	folder, name := filepath.Split(path)
	if err := os.MkdirAll(filepath.Join(folder, "."), 0o777); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s exists and is not a plain file", path)
	}
	hidden := filepath.Join(folder, "."+name+"."+rand.Text()[:8]+Suffix)
	file, err := os.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &File{File: file, Path: path}, nil
}

// Seal puts the file on disk, still under its hidden name.
func (f *File) Seal() error {
	if err := f.Sync(); err != nil {
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	// Writing to a file that somebody has deleted succeeds.
	if _, err := os.Stat(f.Name()); err != nil {
		return fmt.Errorf("an unfinished file was removed: %w", err)
	}
	return syncFolder(f.Path)
}

// Commit seals and reveals the file.
func (f *File) Commit() error {
	if err := f.Seal(); err != nil {
		return err
	}
	return Reveal(f.Name(), f.Path)
}

// Abort removes the hidden file. After Commit it does nothing.
func (f *File) Abort() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// Reveal gives a sealed file its final path. Doing so twice is harmless.
func Reveal(hidden, path string) error {
	folder := filepath.Dir(path)
	if _, err := os.Stat(folder); err != nil {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		if err := syncFolder(folder); err != nil {
			return err
		}
	}
	err := os.Rename(hidden, path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(path)
	}
	if err != nil {
		return err
	}
	return syncFolder(path)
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

// syncFolder makes a new name survive a power cut. Windows cannot sync a folder.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
