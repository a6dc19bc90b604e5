package processors

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"eshop/internal/atomicfile"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// rowsPerFile closes a file ahead of the next checkpoint, at a few tens of megabytes.
const rowsPerFile = 1 << 20

// FileSink writes one partition's rows into Parquet files, and announces each. It is a stage.Sink.
type FileSink struct {
	observe        func(Summary)
	folder, prefix string
	partition      int
	writer         *dataset.Writer[schemas.Row]
	summary        Summary  // of the open or last sealed file
	sealed         string   // that file's hidden path, once sealed
	leftovers      []string // earlier workers' unfinished files
}

// receipt is what the commit stores about a file.
type receipt struct {
	Hidden string `json:"hidden"`
	schemas.Announcement
}

// NewFileSink returns the sink for one partition of a stream, whose id starts its files' names.
// It tells observe of each file that it has both written and revealed.
func NewFileSink(folder, streamID string, partition int, observe func(Summary)) (*FileSink, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	sink := &FileSink{observe: observe, folder: folder, prefix: fmt.Sprintf("%s.p%02d.", streamID, partition), partition: partition}
	for _, entry := range entries {
		if isFromFeed, _ := filepath.Match(FeedFile("*"), entry.Name()); isFromFeed {
			return nil, occupied(folder, entry.Name())
		}
		if name := entry.Name(); strings.HasPrefix(name, "."+sink.prefix) && strings.HasSuffix(name, atomicfile.Suffix) {
			sink.leftovers = append(sink.leftovers, filepath.Join(folder, name))
		}
	}
	return sink, err
}

// Add appends rows to the open file, beginning one if need be.
func (s *FileSink) Add(rows []schemas.Row) (err error) {
	if len(rows) == 0 {
		return nil
	}
	if s.writer == nil {
		name := s.prefix + strings.ToLower(rand.Text()[:12]) + ".parquet"
		if s.writer, err = dataset.CreateRows(filepath.Join(s.folder, name)); err != nil {
			return err
		}
		s.summary = Summary{}
	}
	s.summary.Count(rows)
	return s.writer.Write(rows)
}

// Due is true once the file is large.
func (s *FileSink) Due() bool { return s.writer != nil && s.summary.Rows >= rowsPerFile }

// Seal finishes the open file under its hidden name.
func (s *FileSink) Seal() ([]byte, error) {
	if s.writer == nil {
		return nil, nil
	}
	if err := s.writer.Seal(); err != nil {
		return nil, err
	}
	file := s.writer.File
	s.writer, s.sealed = nil, file.Name()
	return json.Marshal(receipt{s.sealed, schemas.Announcement{
		Version: schemas.Version, Path: file.Path, Partition: s.partition, Rows: s.summary.Rows, Labelled: s.summary.Labelled, Handovers: s.summary.Handovers,
	}})
}

// Reveal renames a committed file and returns its announcement.
func (s *FileSink) Reveal(committed []byte) ([][]byte, error) {
	var file receipt
	if err := json.Unmarshal(committed, &file); err != nil {
		return nil, err
	}
	// The receipt comes from the bus, which must not be able to move any file that it likes.
	folder, name := filepath.Split(file.Path)
	if !strings.HasPrefix(name, s.prefix) || filepath.Dir(file.Hidden) != filepath.Clean(folder) || !strings.HasPrefix(filepath.Base(file.Hidden), "."+name) {
		return nil, fmt.Errorf("the last commit names %q, which is not one of this partition's files", file.Path)
	}
	if err := atomicfile.Reveal(file.Hidden, file.Path); err != nil {
		return nil, fmt.Errorf("cannot finish a committed file (%w); mount its folder, or to go on without its rows create an empty file there and delete it afterwards", err)
	}
	if file.Hidden == s.sealed {
		s.won()
	}
	announcement, err := json.Marshal(file.Announcement)
	return [][]byte{announcement}, err
}

// won follows this sink's own commit. The runner makes a sink before it reads the last commit, so
// each leftover has by now been revealed, or belongs to a worker that the fence will refuse.
func (s *FileSink) won() {
	for _, leftover := range s.leftovers {
		_ = os.Remove(leftover)
	}
	s.leftovers = nil
	s.observe(s.summary)
}

// Discard removes the open file.
func (s *FileSink) Discard() {
	if s.writer != nil {
		s.writer.Abort()
		s.writer = nil
	}
}
