package storage

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// objectStore is the backend of s3:// paths.
type objectStore struct{}

// objectInfo describes an object, or the folder that some objects' keys imply.
type objectInfo struct {
	name     string
	size     int64
	modified time.Time
	isFolder bool
	// etag changes when the object is replaced.
	etag *string
}

func (o objectInfo) Name() string       { return o.name }
func (o objectInfo) Size() int64        { return o.size }
func (o objectInfo) ModTime() time.Time { return o.modified }
func (o objectInfo) IsDir() bool        { return o.isFolder }
func (o objectInfo) Sys() any           { return nil }

func (o objectInfo) Mode() fs.FileMode {
	if o.isFolder {
		return fs.ModeDir
	}
	return 0
}

func (objectStore) stat(name string) (fs.FileInfo, error) { return describe(name) }

func describe(name string) (objectInfo, error) {
	folder := objectInfo{name: path.Base(name), isFolder: true}
	if _, key := split(name); key == "" {
		_, err := holdsAnything(name)
		return folder, err
	}
	info, failure := head(name)
	// Some tools mark a folder by an empty object of its name.
	if failure == nil && info.size > 0 || hasStatus(failure, 0) {
		return info, failure
	}
	// The answer to a HEAD has no body, so it takes a listing to tell a missing bucket or bad keys too.
	isFolder, err := holdsAnything(name)
	switch {
	case isFolder:
		return folder, nil
	case failure != nil && err != nil:
		return info, err
	}
	return info, failure
}

func head(name string) (info objectInfo, err error) {
	err = request("stat", name, func(ctx context.Context, b *bucket, key *string) error {
		found, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: key})
		if err == nil {
			info = objectInfo{name: path.Base(*key), size: aws.ToInt64(found.ContentLength), modified: aws.ToTime(found.LastModified), etag: found.ETag}
		}
		return err
	})
	if hasStatus(err, http.StatusNotFound) {
		err = &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return info, err
}

// prefixOf is what the keys under a folder begin with.
func prefixOf(key string) string { return strings.TrimPrefix(key+"/", "/") }

func holdsAnything(folder string) (holds bool, err error) {
	err = request("list", folder, func(ctx context.Context, b *bucket, key *string) error {
		page, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: new(prefixOf(*key)), Delimiter: new("/"), MaxKeys: new(int32(1))})
		holds = err == nil && len(page.Contents)+len(page.CommonPrefixes) > 0
		return err
	})
	return holds, err
}

func (objectStore) list(folder string) (entries []fs.DirEntry, err error) {
	_, key := split(folder)
	prefix := prefixOf(key)
	for token, isDone := (*string)(nil), false; !isDone; {
		var page *s3.ListObjectsV2Output
		err := request("list", folder, func(ctx context.Context, b *bucket, _ *string) (err error) {
			page, err = b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix, Delimiter: new("/"), ContinuationToken: token})
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			name := strings.TrimPrefix(aws.ToString(object.Key), prefix)
			// An object without a name only marks the folder.
			if name != "" {
				entries = append(entries, fs.FileInfoToDirEntry(objectInfo{name: name, size: aws.ToInt64(object.Size), modified: aws.ToTime(object.LastModified)}))
			}
		}
		for _, inner := range page.CommonPrefixes {
			name := strings.TrimSuffix(strings.TrimPrefix(aws.ToString(inner.Prefix), prefix), "/")
			if name == "" || name == "." || name == ".." {
				return nil, &fs.PathError{Op: "list", Path: folder, Err: errors.New("it holds keys with //, /./ or /../, which no path can name")}
			}
			entries = append(entries, fs.FileInfoToDirEntry(objectInfo{name: name, isFolder: true}))
		}
		token, isDone = page.NextContinuationToken, page.NextContinuationToken == nil || !aws.ToBool(page.IsTruncated)
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// listingPause is the least time between two listings of one folder, in which callers gather for the next.
const listingPause = 100 * time.Millisecond

// listing is shared by all who asked for it before it began.
type listing struct {
	done    chan struct{}
	entries []fs.DirEntry
	err     error
}

// nextListings has a key for each folder that is being listed. Its value is nil until somebody waits for the next listing.
var nextListings = struct {
	sync.Mutex
	of map[string]*listing
}{of: map[string]*listing{}}

// readDir lets the partitions of a worker, which all start at once, share a few requests. Nobody gets a listing
// that began before the call, so it is as fresh as one's own.
func (objectStore) readDir(folder string) ([]fs.DirEntry, error) {
	folder = Clean(folder)
	nextListings.Lock()
	next, isRunning := nextListings.of[folder]
	if next == nil {
		next = &listing{done: make(chan struct{})}
		nextListings.of[folder] = next
	}
	nextListings.Unlock()
	if !isRunning {
		go serveListings(folder)
	}
	<-next.done
	return next.entries, next.err
}

func serveListings(folder string) {
	for {
		nextListings.Lock()
		next := nextListings.of[folder]
		if next == nil {
			delete(nextListings.of, folder)
			nextListings.Unlock()
			return
		}
		nextListings.of[folder] = nil
		nextListings.Unlock()
		next.entries, next.err = objectStore{}.list(folder)
		close(next.done)
		time.Sleep(listingPause)
	}
}

// glob is not fs.Glob, which would pass over a folder that an outage hides.
func (objectStore) glob(pattern string) ([]string, error) { return matching(Clean(pattern), false) }

func matching(pattern string, onlyFolders bool) (matches []string, err error) {
	if _, key := split(pattern); !strings.ContainsAny(key, `*?[`) {
		return []string{pattern}, nil
	}
	folders, err := matching(Dir(pattern), true)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		entries, err := ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			isMatch, _ := path.Match(path.Base(pattern), entry.Name()) // A malformed pattern matches nothing.
			if isMatch && (entry.IsDir() || !onlyFolders) {
				matches = append(matches, Join(folder, entry.Name()))
			}
		}
	}
	return matches, nil
}
