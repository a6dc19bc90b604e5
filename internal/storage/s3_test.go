//go:build linux

package storage_test

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/storage"
	"eshop/internal/testbed"
)

// serveBucket leads a new bucket's requests to the handler, and returns the bucket and the server's address.
func serveBucket(t *testing.T, handle http.HandlerFunc) (bucket, address string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	address = server.Listener.Addr().String()
	for _, variable := range testbed.S3Env(address) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return "s3://" + rand.Text(), address
}

func TestSmallObjectsAreFetchedTogether(t *testing.T) {
	const files, together = 100, 8
	var requests atomic.Int64
	gathered := make(chan struct{})
	bucket, _ := serveBucket(t, func(w http.ResponseWriter, r *http.Request) {
		// The first requests get no answer until several have come.
		if requests.Add(1) == together {
			close(gathered)
		}
		select {
		case <-gathered:
		case <-r.Context().Done():
		}
		switch {
		case r.URL.Query().Has("list-type"):
			_, _ = fmt.Fprint(w, "<ListBucketResult/>")
		case path.Base(r.URL.Path) == "gone":
			w.WriteHeader(http.StatusNotFound)
		default:
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(fmt.Sprintf("%3s", path.Base(r.URL.Path))))
		}
	})
	var paths, seen []string
	for i := range files {
		paths = append(paths, fmt.Sprint(bucket, "/", i))
	}
	for i, name := range storage.ReadAhead(paths) {
		file, err := storage.Open(name)
		require.NoError(t, err)
		content := make([]byte, 3)
		_, err = file.ReadAt(content, 0)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprintf("%3d", i), string(content))
		seen = append(seen, name)
	}
	require.Equal(t, paths, seen)
	require.EqualValues(t, 2*files, requests.Load(), "none is made twice")

	var failures []error
	for _, name := range storage.ReadAhead([]string{bucket + "/gone", t.TempDir() + "/gone"}) {
		_, err := storage.Open(name)
		require.ErrorIs(t, err, fs.ErrNotExist)
		failures = append(failures, err)
	}
	require.Len(t, failures, 2)
}

func TestAMalformedEndpointIsNotQuoted(t *testing.T) {
	for _, form := range []string{"me:secret@%s", "ftp://me:secret@%s", "http://%s?key=secret", "http://me:secret%%@%s"} {
		bucket, address := serveBucket(t, http.NotFound)
		t.Setenv("AWS_ENDPOINT_URL_S3", fmt.Sprintf(form, address))
		_, err := storage.Open(bucket + "/feed.csv")
		require.ErrorContains(t, err, "must be like https://HOST:PORT")
		require.NotContains(t, err.Error(), "secret")
	}
}
