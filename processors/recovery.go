package processors

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"eshop/internal/storage"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// A power cut can take the server's last commits while their files stay. The input since the last surviving commit
// is then handled again, so the sink must leave out the rows that those files hold. This file makes it a stage.Journal.

// recoveredBytes is how much of the journal is searched for lost commits. It holds some thousands.
const recoveredBytes = 1 << 20

// highWater holds, for each key, the time of the last row that an adopted file has. Each key's rows are written in time order.
type highWater map[string]schemas.Time

func (s *FileSink[T]) highWaterPath() string {
	return storage.Join(s.Folder, dataset.MetadataFolder, s.prefix+"adopted")
}

// Record implements stage.Journal.
func (s *FileSink[T]) Record(number uint64, receipt []byte) error {
	files, err := s.parse(receipt)
	if err != nil {
		return err
	}
	return dataset.JournalOf(s.Folder, s.prefix).Append(dataset.JournalEntry{Number: number, Files: files})
}

// Recover implements stage.Journal.
func (s *FileSink[T]) Recover(after uint64) (receipts [][]byte, last uint64, err error) {
	entries, err := dataset.JournalOf(s.Folder, s.prefix).Tail(recoveredBytes)
	// A partition that has no journal has adopted nothing.
	if err != nil || len(entries) == 0 {
		return nil, 0, err
	}
	for _, entry := range entries {
		if entry.Number > max(after, last) {
			receipt, _ := json.Marshal(entry.Files) // It is plain data.
			receipts = append(receipts, receipt)
		}
		last = max(last, entry.Number)
	}
	text, err := storage.ReadFile(s.highWaterPath(), math.MaxInt64)
	if errors.Is(err, fs.ErrNotExist) {
		return receipts, last, nil
	} else if err != nil {
		return nil, 0, err
	}
	if err := json.Unmarshal(text, &s.adopted); err != nil {
		return nil, 0, fmt.Errorf("%s: %w", s.highWaterPath(), err)
	}
	return receipts, last, nil
}

// Adopt implements stage.Journal.
func (s *FileSink[T]) Adopt(receipts [][]byte) (announcements [][]byte, missing []string, err error) {
	for _, receipt := range receipts {
		files, err := s.parse(receipt)
		if err != nil {
			return nil, nil, err
		}
		for _, file := range files {
			err := s.adopt(file)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				missing = append(missing, file.Path)
			case err != nil:
				return nil, nil, err
			default:
				announcements = append(announcements, s.announcement(file))
			}
		}
	}
	text, _ := json.Marshal(s.adopted) // It is plain data.
	return announcements, missing, storage.Write(s.highWaterPath(), text)
}

func (s *FileSink[T]) adopt(file dataset.SealedFile) error {
	path := storage.Join(s.Folder, file.Path)
	if err := storage.Reveal(storage.Join(s.Folder, file.Hidden), path); err != nil {
		return err
	}
	return s.content.read(path, func(row *T) error {
		key, at := s.content.position(row)
		s.adopted[key] = max(s.adopted[key], at)
		return nil
	})
}

// withoutAdopted leaves the rows themselves as they are.
func (s *FileSink[T]) withoutAdopted(rows []T) []T {
	if len(s.adopted) == 0 {
		return rows
	}
	isAdopted := func(row T) bool {
		key, at := s.content.position(&row)
		last, isKnown := s.adopted[key]
		return isKnown && at <= last
	}
	if !slices.ContainsFunc(rows, isAdopted) {
		return rows
	}
	return slices.DeleteFunc(slices.Clone(rows), isAdopted)
}
