package processors

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"eshop/internal/storage"
	"eshop/processors/dataset"
	"eshop/schemas"
)

const (
	// rowsPerFile closes a file ahead of the next checkpoint, at a few tens of megabytes.
	rowsPerFile = 1 << 20
	// openDates bounds a sink's memory and open files on a feed whose UEs are on different days.
	openDates = 32
	day       = schemas.Time(24 * time.Hour / time.Microsecond)
)

// Destination is where one partition's files go.
type Destination struct {
	Folder string
	// StreamID begins each file's name.
	StreamID  string
	Partition int
	// Observe is told of each file that the sink has both written and revealed.
	Observe func(Summary)
}

// FileSink writes one partition's output into Parquet files, in a folder for each date. It is a stage.Sink.
// Unfinished files are hidden at the top, so that finding what a dead worker left takes one listing.
type FileSink[T any] struct {
	Destination
	content content[T]
	prefix  string
	open    []*openFile[T]
	// spill takes the rows of any further dates, until Seal.
	spill        *openFile[T]
	unsealedRows int
	// sealed lists the files that were sealed since the last Reveal.
	sealed  []dataset.SealedFile
	adopted highWater
	// leftovers names the files that earlier workers left unfinished.
	leftovers []string
}

type openFile[T any] struct {
	*dataset.Writer[T]
	day     schemas.Time
	summary dataset.FileSummary
}

func newFileSink[T any](to Destination, content content[T]) (_ *FileSink[T], err error) {
	to.Folder, err = storage.Abs(to.Folder)
	if err != nil {
		return nil, err
	}
	names, err := listFolder(to.Folder)
	if err != nil {
		return nil, err
	}
	sink := &FileSink[T]{Destination: to, content: content, prefix: to.StreamID + dataset.PartitionTag(to.Partition), adopted: highWater{}}
	for _, name := range names {
		if strings.HasPrefix(name, "."+sink.prefix) && strings.HasSuffix(name, storage.Suffix) {
			sink.leftovers = append(sink.leftovers, name)
		}
	}
	return sink, nil
}

// Add appends rows to their dates' files.
func (s *FileSink[T]) Add(rows []T) error {
	rows = s.withoutAdopted(rows)
	s.unsealedRows += len(rows)
	return s.write(rows)
}

func (s *FileSink[T]) write(rows []T) error {
	for len(rows) > 0 {
		date, count := s.content.dateOf(&rows[0])/day, 1
		for count < len(rows) && s.content.dateOf(&rows[count])/day == date {
			count++
		}
		file, err := s.fileFor(date, &rows[0])
		if err != nil {
			return err
		}
		s.content.count(&file.summary, rows[:count])
		if err := file.Write(rows[:count]); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

func (s *FileSink[T]) fileFor(date schemas.Time, first *T) (*openFile[T], error) {
	for _, file := range s.open {
		if file.day == date {
			return file, nil
		}
	}
	if s.spill != nil {
		return s.spill, nil
	}
	writer, err := s.content.create(storage.Join(s.Folder, s.prefix+s.content.order(first)+strings.ToLower(rand.Text()[:12])+".parquet"))
	if err != nil {
		return nil, err
	}
	file := &openFile[T]{Writer: writer, day: date}
	if len(s.open) < openDates {
		s.open = append(s.open, file)
	} else {
		s.spill = file
	}
	return file, nil
}

func (s *FileSink[T]) sealOpen() error {
	for ; len(s.open) > 0; s.open = s.open[1:] {
		file := s.open[0]
		if err := file.Seal(); err != nil {
			return err
		}
		date := datePrefix + time.UnixMicro(int64(file.day*day)).UTC().Format(time.DateOnly)
		s.sealed = append(s.sealed, dataset.SealedFile{Hidden: filepath.Base(file.File.Hidden), Path: date + "/" + filepath.Base(file.File.Path), Summary: file.summary})
	}
	return nil
}

// unspill moves the spilt rows into files of their dates. Those that find no room are spilt again.
func (s *FileSink[T]) unspill() error {
	spill := s.spill
	s.spill = nil
	defer spill.Abort()
	if err := spill.Seal(); err != nil {
		return err
	}
	return s.content.read(spill.File.Hidden, func(row *T) error { return s.write([]T{*row}) })
}

// datePrefix makes the date a column for DuckDB and Spark.
const datePrefix = "date="

// Due is true once there are rows enough for a large file.
func (s *FileSink[T]) Due() bool { return s.unsealedRows >= rowsPerFile }

// Seal finishes a file for each date, under a hidden name.
func (s *FileSink[T]) Seal() ([]byte, error) {
	for len(s.open) > 0 {
		if err := s.sealOpen(); err != nil {
			return nil, err
		}
		if s.spill == nil {
			break
		}
		if err := s.unspill(); err != nil {
			return nil, err
		}
	}
	s.unsealedRows = 0
	if len(s.sealed) == 0 {
		return nil, nil
	}
	return json.Marshal(s.sealed)
}

// parse checks the paths too. A receipt comes from the bus, which must not be able to move any file that it likes.
func (s *FileSink[T]) parse(receipt []byte) (files []dataset.SealedFile, err error) {
	if err := json.Unmarshal(receipt, &files); err != nil {
		return nil, err
	}
	for _, file := range files {
		date, name, _ := strings.Cut(file.Path, "/")
		_, err := time.Parse(datePrefix+time.DateOnly, date)
		if err != nil || !strings.HasPrefix(name, s.prefix) || !strings.HasPrefix(file.Hidden, "."+name) || filepath.Base(file.Hidden) != file.Hidden {
			return nil, fmt.Errorf("the last commit names %q, which is not one of this partition's files", file.Path)
		}
	}
	return files, nil
}

// Reveal moves committed files into place, and returns their announcements.
func (s *FileSink[T]) Reveal(receipt []byte) (announcements [][]byte, err error) {
	files, err := s.parse(receipt)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		err := storage.Reveal(storage.Join(s.Folder, file.Hidden), storage.Join(s.Folder, file.Path))
		if storage.IsStoreFault(err) {
			return nil, err
		}
		if err != nil {
			return nil, fmt.Errorf("cannot finish a committed file (%w); all workers need one --out, or to go on without its rows create an empty file there and delete it afterwards", err)
		}
		if len(s.sealed) > 0 {
			s.Observe(Summary{FileSummary: file.Summary})
		}
		announcements = append(announcements, s.announcement(file))
	}
	s.sealed = nil
	return announcements, nil
}

func (s *FileSink[T]) announcement(file dataset.SealedFile) []byte {
	announcement, _ := json.Marshal(schemas.Announcement{ // It is plain data.
		Version: schemas.Version, Path: storage.Join(s.Folder, file.Path), Partition: s.Partition,
		Rows: file.Summary.Rows, Labelled: file.Summary.Labelled, Handovers: file.Summary.Handovers,
	})
	return announcement
}

// Claimed removes the leftovers. Each has by now been revealed, or belongs to a worker that the fence will refuse.
func (s *FileSink[T]) Claimed() {
	for _, name := range s.leftovers {
		_ = storage.Remove(storage.Join(s.Folder, name))
	}
}

// Discard leaves sealed files that may have been committed, for the next worker to finish or remove.
func (s *FileSink[T]) Discard(isRefused bool) {
	for _, file := range s.open {
		file.Abort()
	}
	if s.spill != nil {
		s.spill.Abort()
	}
	for i := 0; isRefused && i < len(s.sealed); i++ {
		_ = storage.Remove(storage.Join(s.Folder, s.sealed[i].Hidden))
	}
}
