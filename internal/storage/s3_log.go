package storage

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// S3 cannot append, so there a log is a folder of segments. An append stores a longer copy of the newest segment under a
// new name, and then deletes the one that it copied. No name is ever given other bytes, and no segment is deleted before
// another holds its lines. So a writer that wakes from a long pause can repeat lines, but cannot lose anybody's, and the
// server needs no conditional writes. An object for each line would be simpler, but reading the log would then take a
// request for each.

// segmentBytes is the size from which a segment is left as it is. Tests lower it.
var segmentBytes = 256 << 10

// segmentName holds the log's length at the segment's end, by which segments sort, and a hash of its bytes.
const segmentName = "%016d.%x"

type segment struct {
	path string
	end  int64
}

// errSuperseded means that another writer has replaced a segment since it was listed.
var errSuperseded = errors.New("the segment was replaced")

func (s segment) read() ([]byte, error) {
	data, err := download(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", s.path, errSuperseded)
	}
	return data, err
}

// withSegments gives use the log's segments, oldest first, and does so again if one of them is replaced meanwhile.
func withSegments(log string, use func([]segment) error) error {
	var before []segment
	for {
		entries, err := list(log)
		if err != nil {
			return err
		}
		var segments []segment
		for _, entry := range entries {
			found := segment{path: Join(log, entry.Name())}
			if _, err := fmt.Sscanf(entry.Name(), segmentName, &found.end, new([]byte)); err == nil {
				segments = append(segments, found)
			}
		}
		err = use(segments)
		if !errors.Is(err, errSuperseded) || slices.Equal(segments, before) {
			return err
		}
		before = segments
	}
}

func (store objectStore) appendLog(log string, lines []byte) error {
	return withSegments(log, func(segments []segment) (err error) {
		var newest segment
		var kept []byte
		if len(segments) > 0 {
			newest = segments[len(segments)-1]
			kept, err = newest.read()
			if err != nil {
				return err
			}
		}
		if len(kept) >= segmentBytes {
			kept = nil
		}
		data := slices.Concat(kept, lines)
		hash := sha256.Sum256(data)
		err = putBytes(Join(log, fmt.Sprintf(segmentName, newest.end+int64(len(lines)), hash[:8])), data, nil)
		if err != nil || len(kept) == 0 || len(lines) == 0 {
			return err
		}
		return store.remove(newest.path)
	})
}

func (objectStore) tailLog(log string, size int64) (tail []byte, err error) {
	// The listing of the parent is shared, so a partition that has no log makes no request of its own.
	siblings, err := ReadDir(Dir(log))
	if err != nil {
		return nil, err
	}
	first, _ := slices.BinarySearchFunc(siblings, path.Base(log), func(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) })
	for _, entry := range siblings[first:] {
		if entry.Name() != path.Base(log) {
			break
		}
		read := tailOfSegments
		if !entry.IsDir() {
			// It has been copied from a disk, and comes before any segments.
			read = func(log string, _ int64) ([]byte, error) { return download(log) }
		}
		data, err := read(log, size)
		if err != nil {
			return nil, err
		}
		tail = append(tail, data...)
	}
	return tail, nil
}

func tailOfSegments(log string, size int64) (tail []byte, err error) {
	err = withSegments(log, func(segments []segment) error {
		tail = nil
		for _, s := range segments {
			if segments[len(segments)-1].end-s.end >= size {
				continue
			}
			data, err := s.read()
			if err != nil {
				return err
			}
			tail = append(tail, data...)
		}
		return nil
	})
	return tail, err
}
