package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"eshop/internal/storage"
	"eshop/processors/dataset"
	"eshop/producers/feed"
)

// What 'eshop run' leaves in its folder.
const (
	storeFolder = "bus"
	dataFolder  = "data"
	modelFile   = "model.safetensors"
	scoresFile  = "scores.json"
	reportName  = "report.html"

	// markerFile lists what the last run made, which alone may be replaced.
	markerFile    = ".eshop-run"
	lockFile      = ".eshop-run.lock"
	workingFolder = ".eshop-unfinished"
)

var runOutputs = []string{storeFolder, dataFolder, modelFile, dataset.PredictionsFile, dataset.TriggersFile, dataset.PreparationsFile, scoresFile, reportName, feed.RejectsFile}

// runFolder keeps a run's work aside until it is done, so that one that fails leaves the last one's results.
type runFolder struct {
	root string
	lock *flock.Flock
}

func beginRun(root string) (*runFolder, error) {
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, err
	}
	folder := &runFolder{root, flock.New(filepath.Join(root, lockFile))}
	locked, err := folder.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another 'eshop run' is using %s", root)
	}
	err = folder.checkOwnership()
	if err == nil {
		err = os.RemoveAll(folder.path(""))
	}
	if err != nil {
		folder.close()
		return nil, err
	}
	return folder, nil
}

func (f *runFolder) path(name string) string { return filepath.Join(f.root, workingFolder, name) }

// LastingPath is where a file will be once its run is done.
func LastingPath(path string) string {
	return strings.Replace(path, workingFolder+string(os.PathSeparator), "", 1)
}

// inventory describes every file that a commit under root would replace, one a line. The broker's
// store changes whenever it is opened, so it counts as a whole.
func inventory(root string) (lines []string) {
	for _, name := range runOutputs {
		_ = filepath.Walk(filepath.Join(root, name), func(path string, info fs.FileInfo, err error) error {
			relative, _ := filepath.Rel(root, path)
			switch {
			case err != nil:
				// A missing output, or an unreadable folder, must not hide the other files.
				return filepath.SkipDir
			case info.IsDir() && name == storeFolder:
				lines = append(lines, relative)
				return filepath.SkipDir
			case !info.IsDir():
				lines = append(lines, fmt.Sprintf("%s (%d bytes)", relative, info.Size()))
			}
			return nil
		})
	}
	return lines
}

func (f *runFolder) checkOwnership() error {
	// Without a marker file, no file counts as made by an earlier run.
	marker, _ := os.ReadFile(filepath.Join(f.root, markerFile))
	made := strings.Split(string(marker), "\n")
	for _, line := range inventory(f.root) {
		if !slices.Contains(made, line) {
			return fmt.Errorf("%s holds %s, which 'eshop run' did not make and would replace; choose another --out", f.root, line)
		}
	}
	return nil
}

func (f *runFolder) commit() error {
	if err := f.checkOwnership(); err != nil {
		return err
	}
	// Both runs' files are listed, in case the moves are cut short.
	marker := strings.Join(slices.Concat(inventory(f.root), inventory(f.path(""))), "\n")
	if err := storage.Write(filepath.Join(f.root, markerFile), []byte(marker)); err != nil {
		return err
	}
	for _, name := range runOutputs {
		if err := os.RemoveAll(filepath.Join(f.root, name)); err != nil {
			return err
		}
		err := os.Rename(f.path(name), filepath.Join(f.root, name))
		if err != nil && (name != feed.RejectsFile || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

func (f *runFolder) close() {
	_ = os.RemoveAll(f.path(""))
	_ = f.lock.Unlock()
}
