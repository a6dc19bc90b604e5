package dataset

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"golang.org/x/sync/errgroup"

	"eshop/internal/storage"
)

// MetadataFolder is at the top of a folder that workers write to. Its name hides it from DuckDB and Spark.
const MetadataFolder = ".eshop"

const (
	journalSuffix  = "journal"
	journalReaders = 256
)

// Journal is the path of a log that lists one partition's Parquet files, in the order of their commits.
// A worker learns from it what a power cut has made the server forget, and a replay which files there should be.
type Journal string

// JournalOf takes what the names of the partition's files begin with.
func JournalOf(folder, prefix string) Journal {
	return Journal(storage.Join(folder, MetadataFolder, prefix+journalSuffix))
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

// Append returns once the entry is durable.
func (j Journal) Append(entry JournalEntry) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	// The newline comes first, so that a line that a crash has cut short cannot spoil the next.
	return storage.AppendLog(string(j), append([]byte("\n"), line...))
}

// Tail returns the entries in the journal's last bytes. It passes over a line that is cut short, as the files of such a line never appeared.
func (j Journal) Tail(size int64) (entries []JournalEntry, err error) {
	text, err := storage.TailLog(string(j), size)
	for line := range bytes.Lines(text) {
		var entry JournalEntry
		if json.Unmarshal(line, &entry) == nil && len(entry.Files) > 0 {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// readJournals returns the entries of each journal in a folder whose name has the prefix.
func readJournals(folder, prefix string) ([][]JournalEntry, error) {
	entries, err := storage.ReadDir(storage.Join(folder, MetadataFolder))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name := storage.LogName(entry)
		if strings.HasPrefix(name, prefix) && strings.HasSuffix(name, journalSuffix) {
			names = append(names, name)
		}
	}
	// A bucket answers each request slowly, and there may be a thousand journals.
	var readers errgroup.Group
	readers.SetLimit(journalReaders)
	journals := make([][]JournalEntry, len(names))
	for i, name := range names {
		readers.Go(func() (err error) {
			journals[i], err = Journal(storage.Join(folder, MetadataFolder, name)).Tail(math.MaxInt64)
			return err
		})
	}
	return journals, readers.Wait()
}
