package processors

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"eshop/internal/atomicfile"
	"eshop/processors/dataset"
)

// PrepareFolder makes the folder for a worker's files, and fails if no file can be written there. It returns an id
// that is kept in the folder, so that workers can tell whether they share it, whatever path each has it at.
func PrepareFolder(folder string) (id string, err error) {
	if _, err := listFolder(folder); err != nil {
		return "", err
	}
	probe, err := atomicfile.Create(filepath.Join(folder, "probe"))
	if err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", folder, err)
	}
	probe.Abort()

	metadata := filepath.Join(folder, dataset.MetadataFolder)
	if err := os.MkdirAll(metadata, 0o777); err != nil {
		return "", err
	}
	path := filepath.Join(metadata, "id")
	stored, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(stored), err
	}
	// Of two workers that start together, the second must take the first one's id.
	lock := flock.New(path + ".lock")
	err = lock.Lock()
	// Some network volumes have no locks, and can do without.
	if err == nil {
		defer func() { _ = lock.Unlock() }()
	}
	stored, err = os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(stored), err
	}
	id = rand.Text()[:8]
	return id, atomicfile.Write(path, []byte(id))
}

// listFolder makes the folder if need be. It refuses one with the rows of a feed, which might be the same as the workers'.
func listFolder(folder string) (names []string, err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		isFromFeed, _ := filepath.Match(FeedFile("*"), entry.Name()) // The pattern is valid.
		if isFromFeed {
			return nil, occupied(folder, entry.Name())
		}
		names = append(names, entry.Name())
	}
	return names, err
}
