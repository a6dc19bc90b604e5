package input

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"eshop/internal/storage"
	"eshop/producers/feed/table"
)

// Stdin is the path of standard input.
const Stdin = "-"

// RejectsFile ends the name of a file of dead letters, which is never taken for a feed.
const RejectsFile = "rejects.jsonl"

var (
	packedExtensions = []string{".gz", ".zst", ".zstd"}
	tableExtensions  = []string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}
	// A file like this in a folder may be a feed, or a licence.
	textExtensions = []string{".txt", ".log"}
)

// File is one file of a feed.
type File struct {
	Path string
	// Number is the file's place in the feed.
	Number int
	// Name is what $source stands for in a mapping.
	Name       string
	Partitions []partition
	DataSet    string
	// IsOptional means that the file is read only if it fits the mapping.
	IsOptional bool
	// Hold is the hold that the user chose, or else that of the mapping which the file fits.
	Hold time.Duration
	// StartsNextDay puts a first time of day on 1970-01-02, in a feed that passes midnight.
	StartsNextDay bool
	// OnCapture reads the file if it is a packet capture.
	OnCapture func(content io.Reader) error
}

// SplitName returns a file's name without its extension, and that extension. Compression counts for neither.
func SplitName(path string) (stem, extension string) {
	stem = filepath.Base(path)
	if slices.Contains(packedExtensions, strings.ToLower(filepath.Ext(stem))) {
		stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	}
	return strings.TrimSuffix(stem, filepath.Ext(stem)), strings.ToLower(filepath.Ext(stem))
}

// Value gives a name that stands for no column its value in this file.
func (s File) Value(name string) (string, bool) {
	switch name {
	case table.SourceName:
		return s.Name, true
	case table.FileName:
		stem, _ := SplitName(s.Path)
		return stem, true
	case table.FolderName:
		// Abs fails only without a working directory, and then the file would not have opened.
		absolute, _ := storage.Abs(s.Path)
		return filepath.Base(storage.Dir(absolute)), true
	}
	return strings.CutPrefix(name, table.ConstantPrefix)
}

// PathsOf lists the files' paths.
func PathsOf(sources []File) (paths []string) {
	for _, s := range sources {
		paths = append(paths, s.Path)
	}
	return paths
}

// Expand lists a feed's files: it matches the globs that the shell has not, and looks through folders.
func Expand(patterns []string) (sources []File, err error) {
	for _, pattern := range patterns {
		paths, err := matching(pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			found, err := filesAt(path)
			if err != nil {
				return nil, err
			}
			sources = append(sources, found...)
		}
	}
	// paths groups the files' paths by the stems of their names. A capture may share its stem with the log of the same phone.
	type group struct {
		stem      string
		isCapture bool
	}
	groupOf := func(s File) group { return group{s.Name, s.Series() != ""} }
	sources = gatherParts(sources)
	paths := map[group]map[string]bool{}
	for i := range sources {
		s := &sources[i]
		s.Number = i
		s.Partitions, s.DataSet = PartitionsOf(s.Path)
		stem, _ := SplitName(s.Path)
		s.Name = cmp.Or(partOf(s.Path).stem, stem)
		if s.Path == Stdin {
			s.Name = "stdin"
		}
		own := groupOf(*s)
		if paths[own] == nil {
			paths[own] = map[string]bool{}
		}
		paths[own][cmp.Or(s.Series(), storage.Clean(s.Path))] = true
	}
	for i, s := range sources {
		if len(paths[groupOf(s)]) > 1 {
			sources[i].Name = filepath.ToSlash(storage.Clean(s.Path))
		}
	}
	return sources, nil
}

// matching returns the pattern itself if a file has that name, or if none matches.
func matching(pattern string) ([]string, error) {
	_, err := storage.Stat(pattern)
	if storage.IsStoreFault(err) {
		return nil, err
	}
	if err == nil {
		return []string{pattern}, nil
	}
	matches, err := storage.Glob(pattern)
	if err == nil && len(matches) == 0 {
		matches = []string{pattern}
	}
	return matches, err
}

// filesAt lists a file, or the feed's files in a folder and in those below it. Why a file cannot be opened is left for its reader to say.
func filesAt(path string) ([]File, error) {
	info, err := storage.Stat(path)
	if storage.IsStoreFault(err) {
		return nil, err
	}
	isFolder := err == nil && info.IsDir()
	if !isFolder {
		return []File{{Path: path}}, nil
	}
	sources, err := walkBelow(path, nil)
	if err == nil && len(sources) == 0 {
		err = &fs.PathError{Op: "read", Path: path, Err: errors.New("it holds no CSV, TSV, JSON or Parquet file, and no capture")}
	}
	return sources, err
}

// walkBelow follows links, unlike the standard library's walks, but never into a folder that it is within.
func walkBelow(folder string, within []string) (sources []File, err error) {
	if slices.ContainsFunc(within, func(outer string) bool { return storage.SameFile(outer, folder) }) {
		return nil, nil
	}
	entries, err := storage.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := storage.Join(folder, entry.Name())
		_, extension := SplitName(path)
		isOptional := slices.Contains(textExtensions, extension)
		switch {
		case isHidden(path):
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isFolder(path):
			inner, err := walkBelow(path, append(within, folder))
			if err != nil {
				return nil, err
			}
			sources = append(sources, inner...)
		case isOptional || slices.Contains(tableExtensions, extension) || captureName.MatchString(entry.Name()):
			sources = append(sources, File{Path: path, IsOptional: isOptional})
		}
	}
	return sources, nil
}

// isHidden also holds for dead letters, and for the names that Spark passes over: those that begin with _ and are no partition's.
func isHidden(path string) bool {
	name := filepath.Base(path)
	isMarker := strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	return isMarker || strings.HasPrefix(name, ".") || strings.HasSuffix(name, RejectsFile)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Open leaves the path out of its error, as that may hold a subscriber's id.
func (s File) Open() (storage.Reader, error) {
	if s.Path == Stdin {
		return os.Stdin, nil
	}
	file, err := storage.Open(s.Path)
	return file, errors.Unwrap(err)
}

// WithoutPath returns the cause of a file system's error. The path that comes with it may hold a subscriber's id.
func WithoutPath(err error) error {
	failure, isAboutPath := errors.AsType[*fs.PathError](err)
	if isAboutPath {
		return failure.Err
	}
	return err
}

// WithoutOwnPath is for an error that will be given the name by which the file may be called.
func (s File) WithoutOwnPath(err error) error {
	failure, isAboutPath := errors.AsType[*fs.PathError](err)
	if isAboutPath && failure.Path == s.Path {
		return failure.Err
	}
	return err
}

// IsRegular reports whether the file can be read again, as a pipe cannot.
func (s File) IsRegular() bool {
	return s.Path != Stdin && storage.IsRegular(s.Path)
}

// Position is a line in one of a feed's files, by that file's number.
type Position struct{ File, Line int }
