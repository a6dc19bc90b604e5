//go:build linux

package storage_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"eshop/internal/storage"
	"eshop/internal/testbed"
)

// anywhere holds what must be true of a disk and of a bucket alike.
var anywhere = map[string]func(*testing.T, string){
	"a file appears only when it is revealed": sealAndReveal,
	"a large file reads back in any order":    largeFile,
	"folders are listed and matched":          listAndMatch,
	"all get the first one's data":            firstWins,
	"a log keeps every writer's lines":        concurrentLog,
}

func TestOnDisk(t *testing.T) {
	for name, test := range anywhere {
		t.Run(name, func(t *testing.T) { test(t, t.TempDir()) })
	}
}

func TestInABucket(t *testing.T) {
	server := testbed.ServeS3(t)
	storage.ShrinkLimits(t)
	for name, test := range anywhere {
		t.Run(name, func(t *testing.T) { test(t, newBucket(t, server)+"/some data") })
	}
	for name, test := range map[string]func(*testing.T, *testbed.S3){
		"lost answers and broken downloads are made up for":          flakyServer,
		"a writer that wakes loses nobody's lines":                   frozenWriter,
		"an object that is replaced is not read in halves":           replacedObject,
		"a log that is copied to or from a disk goes on":             copiedLog,
		"a successor finishes committed files, and removes the rest": successor,
		"idle partitions share their requests":                       idlePartitions,
		"errors name their cause":                                    causes,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

func newBucket(t *testing.T, server *testbed.S3) string {
	bucket, err := server.NewBucket(t.Context())
	require.NoError(t, err)
	return bucket
}

func read(t *testing.T, path string) string {
	data, err := storage.ReadFile(path, math.MaxInt64)
	require.NoError(t, err)
	return string(data)
}

func names(t *testing.T, folder string) (all []string) {
	entries, err := storage.ReadDir(folder)
	require.NoError(t, err)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func sealed(t *testing.T, path string, data []byte) *storage.File {
	file, err := storage.Create(path)
	require.NoError(t, err)
	_, err = file.Write(data)
	require.NoError(t, err)
	require.NoError(t, file.Seal())
	return file
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func sealAndReveal(t *testing.T, folder string) {
	file := sealed(t, storage.Join(folder, "a+b%20é.parquet"), []byte("rows"))
	require.Regexp(t, `^\[\.a[^ ]*\.tmp\]$`, fmt.Sprint(names(t, folder)))
	path := storage.Join(folder, "date=2026-01-01", "a+b%20é.parquet")
	for range 2 {
		require.NoError(t, storage.Reveal(file.Hidden, path))
		require.Equal(t, "rows", read(t, path))
	}
	file.Abort()
	dropped := sealed(t, storage.Join(folder, "dropped"), nil)
	dropped.Abort()
	require.ErrorIs(t, storage.Reveal(dropped.Hidden, dropped.Path), fs.ErrNotExist)
	require.Equal(t, []string{"date=2026-01-01"}, names(t, folder))
}

func largeFile(t *testing.T, folder string) {
	data := noise(5<<20 + 1234)
	file := sealed(t, storage.Join(folder, "large"), data)
	require.NoError(t, storage.Reveal(file.Hidden, file.Path))
	require.True(t, string(data) == read(t, file.Path))
	reader, err := storage.Open(file.Path)
	require.NoError(t, err)
	defer reader.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		start, into := random.IntN(len(data)), make([]byte, random.IntN(2<<20))
		count, err := reader.ReadAt(into, int64(start))
		require.True(t, bytes.Equal(data[start:min(start+len(into), len(data))], into[:count]))
		require.Equal(t, count < len(into), err == io.EOF) //nolint:errorlint // Readers return io.EOF itself.
	}
}

func listAndMatch(t *testing.T, folder string) {
	require.Empty(t, names(t, folder))
	for _, name := range []string{"b/2.csv", "b/1.csv", "b/1.json", "a.csv", "b.csv", "c/1.csv"} {
		require.NoError(t, storage.Write(storage.Join(folder, name), nil))
	}
	require.Equal(t, []string{"a.csv", "b", "b.csv", "c"}, names(t, folder))
	for name, isFolder := range map[string]bool{"b": true, "b.csv": false} {
		info, err := storage.Stat(storage.Join(folder, name))
		require.NoError(t, err)
		require.Equal(t, isFolder, info.IsDir())
	}
	_, err := storage.Open(storage.Join(folder, "a"))
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.Empty(t, read(t, storage.Join(folder, "a.csv")))
	matches, err := storage.Glob(storage.Join(folder, "*/[12].csv"))
	require.NoError(t, err)
	require.Equal(t, []string{folder + "/b/1.csv", folder + "/b/2.csv", folder + "/c/1.csv"}, matches)
}

func firstWins(t *testing.T, folder string) {
	var group errgroup.Group
	got := make([][]byte, 2)
	for i := range got {
		group.Go(func() (err error) {
			got[i], err = storage.LoadOrStore(storage.Join(folder, "id"), []byte{byte(i)})
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, slices.CompactFunc(got, bytes.Equal), 1)
}

// firstSeen lists a log's words, each where it first appears.
func firstSeen(t *testing.T, log string, size int64) (words []string) {
	text, err := storage.TailLog(log, size)
	require.NoError(t, err)
	for _, word := range strings.Fields(string(text)) {
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

func concurrentLog(t *testing.T, folder string) {
	log := storage.Join(folder, "log")
	require.Empty(t, firstSeen(t, log, math.MaxInt64))
	var group errgroup.Group
	written := map[string][]string{}
	for _, writer := range []string{"aaaaaa", "bbbbbbbbbb"} {
		var words []string
		for i := range 6 {
			words = append(words, fmt.Sprint(writer, i))
		}
		written[writer] = words
		group.Go(func() (err error) {
			for i := 0; i < len(words) && err == nil; i++ {
				err = storage.AppendLog(log, []byte("\n"+words[i]))
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	all := firstSeen(t, log, math.MaxInt64)
	for writer, words := range written {
		require.Equal(t, words, slices.DeleteFunc(slices.Clone(all), func(word string) bool { return !strings.HasPrefix(word, writer) }))
	}
	require.NoError(t, storage.AppendLog(log, []byte("\nlast")))
	tail := firstSeen(t, log, 5)
	require.Equal(t, "last", tail[len(tail)-1])
	require.Less(t, len(tail), len(all))
}

func flakyServer(t *testing.T, server *testbed.S3) {
	var count atomic.Int64
	server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch count.Add(1) % 5 {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 3:
			// The server does the work, and at most half of its answer arrives.
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, r)
			if answer.Body.Len() > 0 {
				w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
				w.WriteHeader(answer.Code)
				_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
			}
			panic(http.ErrAbortHandler)
		default:
			server.ServeHTTP(w, r)
		}
	})
	folder, data := newBucket(t, server), noise(1<<20)
	sealAndReveal(t, folder+"/sealed")
	require.NoError(t, storage.Write(folder+"/file", data))
	for i := range 5 {
		count.Store(int64(i))
		require.True(t, string(data) == read(t, folder+"/file"))
		require.NoError(t, storage.AppendLog(folder+"/log", []byte(fmt.Sprint("\n", i))))
	}
	require.Equal(t, []string{"0", "1", "2", "3", "4"}, firstSeen(t, folder+"/log", math.MaxInt64))
}

func frozenWriter(t *testing.T, server *testbed.S3) {
	var freezesNext atomic.Bool
	frozen, wake := make(chan struct{}), make(chan struct{})
	server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut && freezesNext.Swap(false) {
			close(frozen)
			<-wake
		}
		server.ServeHTTP(w, r)
	})
	log := newBucket(t, server) + "/log"
	require.NoError(t, storage.AppendLog(log, []byte("\n1")))
	freezesNext.Store(true)
	var sleeper errgroup.Group
	sleeper.Go(func() error { return storage.AppendLog(log, []byte("\n2")) })
	wakeUp := sync.OnceFunc(func() { close(wake) })
	defer wakeUp()
	<-frozen
	// The successor records the sleeper's commit again, and goes on.
	require.NoError(t, storage.AppendLog(log, []byte("\n2")))
	require.NoError(t, storage.AppendLog(log, []byte("\n3")))
	wakeUp()
	require.NoError(t, sleeper.Wait())
	require.NoError(t, storage.AppendLog(log, []byte("\n4")))
	require.Equal(t, []string{"1", "2", "3", "4"}, firstSeen(t, log, math.MaxInt64))
}

func replacedObject(t *testing.T, server *testbed.S3) {
	path := newBucket(t, server) + "/file"
	require.NoError(t, storage.Write(path, []byte("old")))
	reader, err := storage.Open(path)
	require.NoError(t, err)
	defer reader.Close()
	require.NoError(t, storage.Write(path, []byte("new")))
	_, err = reader.ReadAt(make([]byte, 3), 0)
	require.ErrorContains(t, err, "replaced while it was being read")
}

func copiedLog(t *testing.T, server *testbed.S3) {
	log := newBucket(t, server) + "/log"
	require.NoError(t, storage.Write(log, []byte("\n1")))
	require.NoError(t, storage.AppendLog(log, []byte("\n2")))
	require.Equal(t, []string{"1", "2"}, firstSeen(t, log, math.MaxInt64))

	log, local := storage.Dir(log)+"/other", t.TempDir()
	require.NoError(t, storage.AppendLog(log, []byte("\n1")))
	segment := "other.segments/" + names(t, log+".segments")[0]
	require.NoError(t, storage.Write(storage.Join(local, segment), []byte(read(t, storage.Join(storage.Dir(log), segment)))))
	require.NoError(t, storage.AppendLog(local+"/other", []byte("\n2")))
	require.Equal(t, []string{"1", "2"}, firstSeen(t, local+"/other", math.MaxInt64))
}

func causes(t *testing.T, server *testbed.S3) {
	nobody, err := testbed.FreeAddress(t.Context())
	require.NoError(t, err)
	for cause, prepare := range map[string]func(*testing.T) string{
		"has no bucket mistyped": func(*testing.T) string { return "s3://mistyped" },
		"does not accept the AWS keys (SignatureDoesNotMatch)": func(t *testing.T) string {
			testbed.Setenv(t, "AWS_SECRET_ACCESS_KEY", "wrong-secret")
			return newBucket(t, server)
		},
		"answered 404": func(t *testing.T) string {
			// A gateway that has lost its server must not pass for an empty bucket.
			server.Intercept(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
			return "s3://behind-a-gateway"
		},
		"at " + nobody + " does not answer: connection refused": func(t *testing.T) string {
			testbed.Setenv(t, "AWS_ENDPOINT_URL_S3", "http://me:secret@"+nobody)
			return "s3://unreachable"
		},
	} {
		t.Run(cause, func(t *testing.T) {
			path := prepare(t) + "/imsi-1234.csv"
			_, reading := storage.Open(path)
			_, writing := storage.Create(path)
			for _, err := range []error{reading, writing} {
				require.True(t, storage.IsStoreFault(err), err)
				var failure *fs.PathError
				require.ErrorAs(t, err, &failure)
				require.ErrorContains(t, failure.Err, cause)
				require.NotRegexp(t, "imsi|secret", failure.Err.Error())
			}
		})
	}
}
