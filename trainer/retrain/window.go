package retrain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"eshop/internal/bus"
	"eshop/internal/storage"
	"eshop/predictor/model"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// maxFiles keeps the trainer's command line within what systems allow.
const maxFiles = 4000

// window is the newest announced files.
type window struct {
	lock   sync.Mutex
	files  []announced
	isFull bool
}

type announced struct {
	schemas.Announcement
	sequence                  uint64
	stored                    schemas.Time
	isFound, checked, damaged bool
}

func (f *Follower) add(message bus.Message) error {
	file := announced{sequence: message.Sequence, stored: schemas.TimeOf(message.Stored)}
	err := json.Unmarshal(message.Data, &file.Announcement)
	if err != nil || file.Version != schemas.Version {
		f.Log.Error().Msgf("announcement %d was left out: %v", message.Sequence, cmp.Or(err, schemas.CheckVersion("it", file.Version)))
		return nil
	}
	if f.Folder != "" {
		// Under Folder, the file is still in the subfolder of its date.
		file.Path = storage.Join(f.Folder, filepath.Base(storage.Dir(file.Path)), filepath.Base(file.Path))
	}
	w := &f.window
	w.lock.Lock()
	defer w.lock.Unlock()
	w.files = append(w.files, file)
	first, rows := len(w.files), 0
	for ; first > 0 && rows < f.Window && len(w.files)-first < maxFiles; first-- {
		rows += w.files[first-1].Rows
	}
	w.files, w.isFull = w.files[first:], w.isFull || first > 0
	return nil
}

// storedAt is when the newest announcement up to that sequence was stored. It is zero if the window has none.
func (w *window) storedAt(sequence uint64) (stored schemas.Time) {
	w.lock.Lock()
	defer w.lock.Unlock()
	for _, file := range w.files {
		if file.sequence <= sequence {
			stored = file.stored
		}
	}
	return stored
}

// selection is what a round would work on.
type selection struct {
	paths []string
	// fresh holds the names of the fresh files.
	fresh map[string]bool
	// handovers counts those in the fresh files.
	handovers int
	// last is the sequence of the newest announcement.
	last uint64
	// isFull means that the window is full of fresh files, so that waiting would gain nothing.
	isFull bool
}

// choose returns the window's usable files. A fresh one was announced after judged and after any new trip of the guard,
// and holder was not trained on it. Without recheck, a file that has been found once is taken to be there still.
func (f *Follower) choose(judged uint64, holder *model.Model, alarm alarm, recheck bool) (selection, error) {
	w := &f.window
	w.lock.Lock()
	defer w.lock.Unlock()
	chosen, isOnHost := selection{fresh: map[string]bool{}}, false
	for i := range w.files {
		file := &w.files[i]
		if recheck || !file.isFound {
			if err := f.look(file); err != nil {
				return chosen, err
			}
		}
		if !file.isFound {
			continue // The operator decides how long files are kept, so a missing one is no error.
		}
		isOnHost = true
		if file.damaged || file.stored < alarm.changed {
			continue
		}
		chosen.paths, chosen.last = append(chosen.paths, file.Path), file.sequence
		name := filepath.Base(file.Path)
		isNew := file.sequence > judged && file.stored >= alarm.tripped
		if isNew && (holder == nil || !slices.Contains(holder.Files, name)) {
			chosen.fresh[name] = true
			chosen.handovers += file.Handovers
		}
	}
	if !isOnHost && len(w.files) > 0 {
		return chosen, fmt.Errorf("none of the announced files, such as %s, is on this host; --data names their folder", w.files[0].Path)
	}
	chosen.isFull = w.isFull && len(chosen.fresh) == len(chosen.paths) && w.files[0].stored >= alarm.changed
	return chosen, nil
}

// look finds out whether the file is there, and the first time whether it is whole. An outage shows neither.
func (f *Follower) look(file *announced) error {
	_, err := storage.Stat(file.Path)
	if storage.IsStoreFault(err) {
		return err
	}
	isThere := err == nil
	if !isThere || file.checked {
		file.isFound = isThere
		return nil
	}
	err = dataset.CheckRows(file.Path)
	if storage.IsStoreFault(err) {
		return err
	}
	file.isFound, file.checked, file.damaged = true, true, err != nil
	if file.damaged {
		f.Log.Error().Msgf("leaving out %v", err)
	}
	return nil
}
