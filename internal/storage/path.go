package storage

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// Scheme begins the path of everything that is in a bucket.
const Scheme = "s3://"

// bucketName also admits the capitals and underscores of old buckets and of other vendors' servers.
var bucketName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)

// IsRemote reports whether the path is in a bucket.
func IsRemote(name string) bool { return strings.HasPrefix(name, Scheme) }

// Check refuses a remote path that names no bucket. The error leaves the path out, as it may hold a password.
func Check(name string) error {
	bucket, _ := split(name)
	if IsRemote(name) && !bucketName.MatchString(bucket) {
		return errors.New("an S3 path is s3://BUCKET/PREFIX; the server and the keys come from AWS_ENDPOINT_URL and the other AWS variables")
	}
	return nil
}

// split gives a remote path's bucket and its clean key, which is empty for the bucket itself.
func split(name string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(name, Scheme), "/")
	return bucket, path.Clean("/" + key)[1:]
}

// Clean is filepath.Clean for any path. That one would make s3:// into s3:/, as would filepath's Join, Dir and Abs.
func Clean(name string) string {
	if !IsRemote(name) {
		return filepath.Clean(name)
	}
	bucket, key := split(name)
	return Scheme + path.Join(bucket, key)
}

// Join is filepath.Join for any folder.
func Join(folder string, names ...string) string {
	if !IsRemote(folder) {
		return filepath.Join(folder, filepath.Join(names...))
	}
	return Clean(folder + "/" + path.Join(names...))
}

// Dir is filepath.Dir for any path. A bucket is its own parent.
func Dir(name string) string {
	if !IsRemote(name) {
		return filepath.Dir(name)
	}
	return Join(name, "..")
}

// Abs is filepath.Abs for any path.
func Abs(name string) (string, error) {
	if !IsRemote(name) {
		return filepath.Abs(name)
	}
	return Clean(name), nil
}

// EvalSymlinks is filepath.EvalSymlinks for any path. A bucket has no links, so a remote path need not exist.
func EvalSymlinks(name string) (string, error) {
	if !IsRemote(name) {
		return filepath.EvalSymlinks(name)
	}
	return Clean(name), nil
}

// SameFile reports whether two paths lead to one file or folder. A local path that does not exist is the same as no other.
func SameFile(a, b string) bool {
	if IsRemote(a) || IsRemote(b) {
		return Clean(a) == Clean(b)
	}
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// IsRegular reports whether a file can be read again, as a pipe cannot. Every object can, so that takes no request.
func IsRegular(name string) bool {
	if IsRemote(name) {
		return true
	}
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
