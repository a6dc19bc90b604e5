package processors

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"eshop/internal/atomicfile"
	"eshop/processors/dataset"
	"eshop/schemas"
)

const (
	// rowsPerFile closes a file ahead of the next checkpoint, at a few tens of megabytes.
	rowsPerFile = 1 << 20
	// openDates bounds a sink's memory on a feed whose UEs are on different days.
	openDates = 4
	day       = schemas.Time(24 * time.Hour / time.Microsecond)
)

// Destination is where one partition's files go.
type Destination struct {
	Folder    string
	StreamID  string // starts the files' names
	Partition int
	// Observe is told of each file that the sink has both written and revealed.
	Observe func(Summary)
}

// FileSink writes one partition's output into Parquet files, in a folder for each date. It is a stage.Sink.
// Unfinished files are hidden at the top, so that finding what a dead worker left takes one listing.
type FileSink[T any] struct {
	Destination
	content   content[T]
	prefix    string
	open      []*openFile[T] // the last written to is the last
	sealed    []sealedFile   // since the last Reveal
	leftovers []string       // earlier workers' unfinished files
}

// content is what differs between the kinds of file.
type content[T any] struct {
	create func(path string) (*dataset.Writer[T], error)
	dateOf func(*T) schemas.Time
	order  func(*T) string // in a file's name, from its first row
	count  func(*Summary, []T)
}

type openFile[T any] struct {
	*dataset.Writer[T]
	day     schemas.Time
	summary Summary
}

// sealedFile is what the commit stores about a file. Workers may have the folder at different paths.
type sealedFile struct {
	Hidden  string  `json:"hidden"`
	Path    string  `json:"path"`
	Summary Summary `json:"summary"`
}

// NewRowSink returns the sink for labelled rows, which go by their own date.
func NewRowSink(to Destination) (*FileSink[schemas.Row], error) {
	return newFileSink(to, content[schemas.Row]{
		dataset.CreateRows, func(row *schemas.Row) schemas.Time { return row.Time }, func(*schemas.Row) string { return "" }, (*Summary).Count,
	})
}

// NewArchiveSink returns the sink for raw records. They go by the date of their storing, so a partition's files follow one another.
func NewArchiveSink(to Destination) (*FileSink[dataset.Archived], error) {
	to.StreamID = "raw." + to.StreamID // or in one folder, each stage would take the other's files for leftovers
	return newFileSink(to, content[dataset.Archived]{
		dataset.CreateArchive, func(a *dataset.Archived) schemas.Time { return a.Stored },
		func(a *dataset.Archived) string { return fmt.Sprintf("%016d.", a.Sequence) }, func(s *Summary, all []dataset.Archived) { s.Rows += len(all) },
	})
}

func newFileSink[T any](to Destination, content content[T]) (_ *FileSink[T], err error) {
	if to.Folder, err = filepath.Abs(to.Folder); err != nil {
		return nil, err
	} else if err := os.MkdirAll(to.Folder, 0o777); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(to.Folder)
	sink := &FileSink[T]{Destination: to, content: content, prefix: to.StreamID + dataset.PartitionTag(to.Partition)}
	for _, entry := range entries {
		if isFromFeed, _ := filepath.Match(FeedFile("*"), entry.Name()); isFromFeed {
			return nil, occupied(to.Folder, entry.Name())
		}
		if name := entry.Name(); strings.HasPrefix(name, "."+sink.prefix) && strings.HasSuffix(name, atomicfile.Suffix) {
			sink.leftovers = append(sink.leftovers, name)
		}
	}
	return sink, err
}

// Add appends rows to their dates' files.
func (s *FileSink[T]) Add(rows []T) error {
	for len(rows) > 0 {
		date, count := s.content.dateOf(&rows[0])/day, 1
		for count < len(rows) && s.content.dateOf(&rows[count])/day == date {
			count++
		}
		file, err := s.fileFor(date, &rows[0])
		if err == nil {
			s.content.count(&file.summary, rows[:count])
			err = file.Write(rows[:count])
		}
		if rows = rows[count:]; err != nil {
			return err
		}
	}
	return nil
}

func (s *FileSink[T]) fileFor(date schemas.Time, first *T) (*openFile[T], error) {
	if index := slices.IndexFunc(s.open, func(f *openFile[T]) bool { return f.day == date }); index >= 0 {
		file := s.open[index]
		s.open = append(slices.Delete(s.open, index, index+1), file)
		return file, nil
	} else if len(s.open) == openDates {
		if err := s.sealOldest(); err != nil {
			return nil, err
		}
	}
	writer, err := s.content.create(filepath.Join(s.Folder, s.prefix+s.content.order(first)+strings.ToLower(rand.Text()[:12])+".parquet"))
	if err != nil {
		return nil, err
	}
	s.open = append(s.open, &openFile[T]{Writer: writer, day: date})
	return s.open[len(s.open)-1], nil
}

func (s *FileSink[T]) sealOldest() error {
	file := s.open[0]
	if err := file.Seal(); err != nil {
		return err
	}
	path := datePrefix + time.UnixMicro(int64(file.day*day)).UTC().Format(time.DateOnly) + "/" + filepath.Base(file.File.Path)
	s.open, s.sealed = s.open[1:], append(s.sealed, sealedFile{filepath.Base(file.File.Name()), path, file.summary})
	return nil
}

// datePrefix makes the date a column for DuckDB and Spark.
const datePrefix = "date="

// Due is true once a file is large.
func (s *FileSink[T]) Due() bool {
	return len(s.sealed) > 0 || slices.ContainsFunc(s.open, func(f *openFile[T]) bool { return f.summary.Rows >= rowsPerFile })
}

// Seal finishes the open files under their hidden names.
func (s *FileSink[T]) Seal() ([]byte, error) {
	for len(s.open) > 0 {
		if err := s.sealOldest(); err != nil {
			return nil, err
		}
	}
	if len(s.sealed) == 0 {
		return nil, nil
	}
	return json.Marshal(s.sealed)
}

// Reveal moves committed files into place, and returns their announcements.
func (s *FileSink[T]) Reveal(receipt []byte) (announcements [][]byte, err error) {
	var files []sealedFile
	if err := json.Unmarshal(receipt, &files); err != nil {
		return nil, err
	}
	for _, file := range files {
		// The receipt comes from the bus, which must not be able to move any file that it likes.
		date, name, _ := strings.Cut(file.Path, "/")
		if _, err := time.Parse(datePrefix+time.DateOnly, date); err != nil || !strings.HasPrefix(name, s.prefix) ||
			!strings.HasPrefix(file.Hidden, "."+name) || filepath.Base(file.Hidden) != file.Hidden {
			return nil, fmt.Errorf("the last commit names %q, which is not one of this partition's files", file.Path)
		}
		path := filepath.Join(s.Folder, date, name)
		if err := atomicfile.Reveal(filepath.Join(s.Folder, file.Hidden), path); err != nil {
			return nil, fmt.Errorf("cannot finish a committed file (%w); all workers need one --out, or to go on without its rows create an empty file there and delete it afterwards", err)
		} else if len(s.sealed) > 0 {
			s.Observe(file.Summary)
		}
		announcement, _ := json.Marshal(schemas.Announcement{ // it is plain data
			Version: schemas.Version, Path: path, Partition: s.Partition, Rows: file.Summary.Rows, Labelled: file.Summary.Labelled, Handovers: file.Summary.Handovers,
		})
		announcements = append(announcements, announcement)
	}
	s.sealed = nil
	return announcements, nil
}

// Claimed removes the leftovers. Each has by now been revealed, or belongs to a worker that the fence will refuse.
func (s *FileSink[T]) Claimed() {
	for _, name := range s.leftovers {
		_ = os.Remove(filepath.Join(s.Folder, name))
	}
}

// Discard leaves sealed files that may have been committed, for the next worker to finish or remove.
func (s *FileSink[T]) Discard(isRefused bool) {
	for _, file := range s.open {
		file.Abort()
	}
	for i := 0; isRefused && i < len(s.sealed); i++ {
		_ = os.Remove(filepath.Join(s.Folder, s.sealed[i].Hidden))
	}
}
