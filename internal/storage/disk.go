package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

// disk is the backend of local paths.
type disk struct{}

func (disk) open(path string) (Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (disk) stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

func (disk) readDir(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (disk) glob(pattern string) ([]string, error) {
	matches, _ := filepath.Glob(pattern) // It fails only for a malformed pattern.
	return matches, nil
}

func (disk) remove(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (disk) create(hidden, path string) (draft, error) {
	if err := os.MkdirAll(filepath.Dir(hidden), 0o777); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s exists and is not a plain file", path)
	}
	file, err := os.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return diskDraft{file}, err
}

// diskDraft is open under its hidden name.
type diskDraft struct{ *os.File }

func (d diskDraft) seal() error {
	if err := d.Sync(); err != nil {
		return err
	}
	if err := d.Close(); err != nil {
		return err
	}
	// Writing to a file that somebody has deleted succeeds.
	if _, err := os.Stat(d.Name()); err != nil {
		return fmt.Errorf("an unfinished file was removed: %w", err)
	}
	return syncFolder(d.Name())
}

func (d diskDraft) commit(path string) error {
	if err := d.seal(); err != nil {
		return err
	}
	return disk{}.rename(d.Name(), path)
}

func (d diskDraft) abort() {
	_ = d.Close()
	_ = os.Remove(d.Name())
}

func (disk) rename(from, to string) error {
	folder := filepath.Dir(to)
	if _, err := os.Stat(folder); err != nil {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		if err := syncFolder(folder); err != nil {
			return err
		}
	}
	err := os.Rename(from, to)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Whoever has renamed the file already may have died before the sync.
	return errors.Join(err, syncFolder(to))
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

func (disk) writeIfAbsent(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	err := lock.Lock()
	// Some network volumes have no locks, and can do without.
	if err == nil {
		defer func() { _ = lock.Unlock() }()
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return Write(path, data)
}

func (disk) appendLog(path string, lines []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Sync(), file.Close())
}

func (d disk) list(path string) ([]fs.DirEntry, error) { return d.readDir(path) }

func (disk) load(path string) ([]byte, error) { return os.ReadFile(path) }
