package storage

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// On a disk a log is a file. S3 cannot append, so there a log is a folder of segments. An append stores a longer copy of the newest segment under a
// new name, and then deletes the one that it copied. No name is ever given other bytes, and no segment is deleted before
// another holds its lines. So a writer that wakes from a long pause can repeat lines, but cannot lose anybody's, and the
// server needs no conditional writes. An object for each line would be simpler, but reading the log would then take a
// request for each.

// segmentsSuffix makes a log's path that of its segments. Some servers cannot have an object and a folder of one name.
const segmentsSuffix = ".segments"

// AppendLog adds whole lines to the log at path, and returns once they are durable. Several processes may do so at once.
func AppendLog(path string, lines []byte) error { return backendOf(path).appendLog(path, lines) }

// LogName returns the name of the log that an entry of a folder would belong to.
func LogName(entry fs.DirEntry) string { return strings.TrimSuffix(entry.Name(), segmentsSuffix) }

// TailLog returns at least the last size bytes of a log, and nothing if there is no log. The first line may be cut
// short, and a line may be repeated. Each writer's lines first appear in the order in which it wrote them.
func TailLog(path string, size int64) (tail []byte, err error) {
	// A folder may have been copied from a bucket to a disk, or back. The lines in the other place's form come first.
	forms := []logForm{tailOfSegments, tailOfFile}
	if IsRemote(path) {
		forms, err = formsInBucket(path)
		if err != nil {
			return nil, err
		}
	}
	for _, read := range forms {
		data, err := read(path, size)
		if err != nil {
			return nil, err
		}
		tail = append(tail, data...)
	}
	return tail, nil
}

// logForm reads the end of a log in one of its two forms.
type logForm func(log string, size int64) ([]byte, error)

// formsInBucket goes by the parent's listing, which is shared, so that a partition with no log makes no request of its own.
func formsInBucket(log string) (forms []logForm, err error) {
	siblings, err := ReadDir(Dir(log))
	has := func(name string) bool {
		_, isFound := slices.BinarySearchFunc(siblings, path.Base(name), func(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) })
		return isFound
	}
	if has(log) {
		forms = append(forms, tailOfFile)
	}
	if has(log + segmentsSuffix) {
		forms = append(forms, tailOfSegments)
	}
	return forms, err
}

func tailOfFile(path string, size int64) ([]byte, error) {
	file, err := Open(path)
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
	return io.ReadAll(io.NewSectionReader(file, info.Size()-size, size))
}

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
	data, err := backendOf(s.path).load(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", s.path, errSuperseded)
	}
	return data, err
}

// withSegments gives use the log's segments, oldest first, and does so again if one of them is replaced meanwhile.
func withSegments(log string, use func([]segment) error) error {
	var before []segment
	for {
		entries, err := backendOf(log).list(log + segmentsSuffix)
		if err != nil {
			return err
		}
		var segments []segment
		for _, entry := range entries {
			found := segment{path: Join(log+segmentsSuffix, entry.Name())}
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
		err = putBytes(Join(log+segmentsSuffix, fmt.Sprintf(segmentName, newest.end+int64(len(lines)), hash[:8])), data, nil)
		if err != nil || len(kept) == 0 || len(lines) == 0 {
			return err
		}
		return store.remove(newest.path)
	})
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
