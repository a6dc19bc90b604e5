// Package storage reads and writes files by path, where a path is local or s3://BUCKET/KEY. A file that it writes appears
// whole or not at all. Sealing and revealing are separate steps, unlike in the usual libraries, because the bus commits
// between the two. Its errors are *fs.PathError, as the standard library's are. It imports nothing of eshop.
package storage

import (
	"io"
	"io/fs"
)

// backend is what differs between a disk and a bucket. The functions of this package describe its methods.
type backend interface {
	open(path string) (Reader, error)
	stat(path string) (fs.FileInfo, error)
	readDir(path string) ([]fs.DirEntry, error)
	glob(pattern string) ([]string, error)
	remove(path string) error

	// create begins the file that will be sealed as hidden, on its way to path.
	create(hidden, path string) (draft, error)
	// rename is durable once it returns, and replaces whatever is at its target.
	rename(from, to string) error
	// writeIfAbsent leaves a file that is there as it is, and that is no error.
	writeIfAbsent(path string, data []byte) error

	appendLog(path string, lines []byte) error
	// list is readDir for a folder that no other goroutine lists, and load reads a small file whole.
	list(path string) ([]fs.DirEntry, error)
	load(path string) ([]byte, error)
}

func backendOf(path string) backend {
	if IsRemote(path) {
		return objectStore{}
	}
	return disk{}
}

// Reader is an open file. An *os.File is one.
type Reader interface {
	io.Reader
	io.ReaderAt
	Stat() (fs.FileInfo, error)
	Close() error
}

// Open opens a file for reading. Reading an object fails if it is replaced meanwhile.
func Open(path string) (Reader, error) { return backendOf(path).open(path) }

// ReadFile returns a file's first bytes, up to the limit.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Stat describes a file or a folder, and follows links. In a bucket, a folder exists while it holds something.
func Stat(path string) (fs.FileInfo, error) { return backendOf(path).stat(path) }

// ReadDir lists a folder by name, with all that was in it at the call. The caller must not change the list.
// A folder that does not exist is empty, as it is in a bucket.
func ReadDir(path string) ([]fs.DirEntry, error) { return backendOf(path).readDir(path) }

// Glob lists the paths that match a shell's pattern. One that is malformed matches nothing.
func Glob(pattern string) ([]string, error) { return backendOf(pattern).glob(pattern) }

// Remove deletes a file, if it is there.
func Remove(path string) error { return backendOf(path).remove(path) }
