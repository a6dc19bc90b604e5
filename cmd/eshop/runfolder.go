package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"eshop/processors/dataset"
)

// What 'eshop run' leaves in its folder.
const (
	storeFolder = "bus"
	dataFolder  = "data"
	modelFile   = "model.safetensors"
	scoresFile  = "scores.json"

	// markerFile says that those names are an earlier run's, and so may be replaced. It is also the lock.
	markerFile    = ".eshop-run"
	workingFolder = ".unfinished"
)

var runOutputs = []string{storeFolder, dataFolder, modelFile, dataset.PredictionsFile, dataset.TriggersFile, scoresFile}

// runFolder keeps a run's work aside until it is done, so that one that fails leaves the last one's results.
type runFolder struct {
	root string
	lock *flock.Flock
}

func beginRun(root string) (*runFolder, error) {
	marker := filepath.Join(root, markerFile)
	if _, err := os.Stat(marker); err != nil {
		for _, name := range append([]string{workingFolder}, runOutputs...) {
			if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
				return nil, fmt.Errorf("%s already has %q, which 'eshop run' did not make and would replace; choose another --out", root, name)
			}
		}
	}
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, err
	}
	folder := &runFolder{root, flock.New(marker)}
	if locked, err := folder.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another 'eshop run' is using %s", root)
	}
	if err := os.RemoveAll(folder.path("")); err != nil {
		folder.close()
		return nil, err
	}
	return folder, nil
}

func (f *runFolder) path(name string) string { return filepath.Join(f.root, workingFolder, name) }

func (f *runFolder) commit() error {
	for _, name := range runOutputs {
		if err := os.RemoveAll(filepath.Join(f.root, name)); err != nil {
			return err
		}
		if err := os.Rename(f.path(name), filepath.Join(f.root, name)); err != nil {
			return err
		}
	}
	return nil
}

func (f *runFolder) close() {
	_ = os.RemoveAll(f.path(""))
	_ = f.lock.Unlock()
}
