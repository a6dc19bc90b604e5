package processors

import (
	"crypto/rand"
	"fmt"
	"path/filepath"

	"eshop/internal/storage"
	"eshop/processors/dataset"
)

// PrepareFolder makes the folder for a worker's files, and fails if no file can be written there. It returns an id
// that is kept in the folder, so that workers can tell whether they share it, whatever path each has it at.
func PrepareFolder(folder string) (id string, err error) {
	if _, err := listFolder(folder); err != nil {
		return "", err
	}
	probe, err := storage.Create(storage.Join(folder, "probe"))
	if err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", folder, err)
	}
	probe.Abort()

	stored, err := storage.LoadOrStore(storage.Join(folder, dataset.MetadataFolder, "id"), []byte(rand.Text()[:8]))
	return string(stored), err
}

// listFolder refuses a folder with the rows of a feed, which might be the same as the workers'.
func listFolder(folder string) (names []string, err error) {
	entries, err := storage.ReadDir(folder)
	for _, entry := range entries {
		isFromFeed, _ := filepath.Match(FeedFile("*"), entry.Name()) // The pattern is valid.
		if isFromFeed {
			return nil, occupied(folder, entry.Name())
		}
		names = append(names, entry.Name())
	}
	return names, err
}
