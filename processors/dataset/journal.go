package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// MetadataFolder is at the top of a folder that workers write to. Its name hides it from DuckDB and Spark.
const MetadataFolder = ".eshop"

const journalSuffix = "journal"

// Journal is the path of a file that lists one partition's Parquet files, in the order of their commits.
// A worker learns from it what a power cut has made the server forget, and a replay which files there should be.
type Journal string

// JournalOf takes what the names of the partition's files begin with.
func JournalOf(folder, prefix string) Journal {
	return Journal(filepath.Join(folder, MetadataFolder, prefix+journalSuffix))
}

// JournalEntry is one line of a journal. It may be there twice, as a commit's delivery may be repeated.
type JournalEntry struct {
	Number uint64       `json:"number"`
	Files  []SealedFile `json:"files"`
}

// SealedFile is what a commit stores about a file. Its paths are relative, as workers may have the folder at different places.
type SealedFile struct {
	Hidden  string      `json:"hidden"`
	Path    string      `json:"path"`
	Summary FileSummary `json:"summary"`
}

// FileSummary counts what a file holds.
type FileSummary struct {
	Rows, Labelled, Handovers int
}

// Append returns once the entry is on disk.
func (j Journal) Append(entry JournalEntry) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(j)), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	// The newline comes first, so that a line that a crash has cut short cannot spoil the next.
	_, err = file.Write(append([]byte("\n"), line...))
	return errors.Join(err, file.Sync(), file.Close())
}

// Tail returns the entries in the journal's last bytes. It passes over a line that is cut short, as the files of such a line never appeared.
func (j Journal) Tail(size int64) (entries []JournalEntry, err error) {
	file, err := os.Open(string(j))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size = min(size, info.Size())
	text, err := io.ReadAll(io.NewSectionReader(file, info.Size()-size, size))
	for line := range bytes.Lines(text) {
		var entry JournalEntry
		if json.Unmarshal(line, &entry) == nil && len(entry.Files) > 0 {
			entries = append(entries, entry)
		}
	}
	return entries, err
}
