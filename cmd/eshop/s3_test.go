//go:build linux

package main

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/storage"
	"eshop/internal/testbed"
	"eshop/processors/dataset"
	"eshop/schemas"
)

func TestS3(t *testing.T) {
	server := testbed.ServeS3(t)
	for name, test := range map[string]func(s *shell, server *testbed.S3, bucket string){
		"commands give what they give on a disk": filesInS3,
		"workers write each row once":            workersInS3,
		"a worker waits for an outage to pass":   outageOfS3,
		"mistakes are refused by name":           mistakesInS3,
	} {
		t.Run(name, func(t *testing.T) {
			bucket, err := server.NewBucket(t.Context())
			require.NoError(t, err)
			test(newShell(t), server, bucket)
		})
	}
}

// in puts the place where a line has @.
func in(place, line string) string { return strings.ReplaceAll(line, "@", place) }

func (s *shell) rowsIn(folder string) (rows []schemas.Row) {
	files, err := dataset.Files(folder)
	require.NoError(s, err)
	for _, file := range files {
		require.NoError(s, dataset.ReadRows(file, func(row schemas.Row) { rows = append(rows, row) }))
	}
	return rows
}

// requireOnce fails unless the folder has that many rows, and none twice.
func (s *shell) requireOnce(folder string, count int) {
	rows, seen := s.rowsIn(folder), map[[2]any]bool{}
	for _, row := range rows {
		seen[[2]any{row.UE, row.Time}] = true
	}
	require.Equal(s, []int{count, count}, []int{len(rows), len(seen)})
}

func filesInS3(s *shell, _ *testbed.S3, bucket string) {
	results := func(place string) (all []any) {
		require.NoError(s, storage.Write(place+"/cells.csv", []byte("cell,offset_db\n1,3\n")))
		for _, line := range []string{
			"simulate --ues 20 --duration 12s --out @/feed/site=a/drives.parquet",
			"simulate --ues 1 --duration 1s --out @/text/drives.csv",
			"process --in @/feed --settings @/cells.csv --out @/rows",
			"train --data @/rows --preset trees --steps 2 --out @/model",
			"predict --model @/model --in @/f*/*/*.parquet --out @/predicted",
			"evaluate --triggers @/predicted --in @/rows --report @/report.html",
			"inspect @/text --rejects @/rejects.jsonl",
		} {
			s.run(in(place, line))
		}
		for _, name := range []string{"text/drives.csv", "predicted/predictions.parquet", "rejects.jsonl"} {
			content, err := storage.ReadFile(place+"/"+name, 1<<30)
			require.NoError(s, err)
			all = append(all, len(content))
		}
		return append(all, s.rowsIn(place+"/rows"), s.run(in(place, "evaluate --triggers @/predicted --in @/feed")))
	}
	require.Equal(s, results(s.folder), results(bucket))
}

func workersInS3(s *shell, server *testbed.S3, bucket string) {
	s.run("simulate --ues 5 --duration 12s --store store")
	require.NoError(s, os.CopyFS(s.path("synced"), os.DirFS(s.path("store"))))
	s.run(in(bucket, "process --drain --out @/rows --store store"))
	// A power cut takes every commit.
	_, log, _ := s.try(in(bucket, "process --drain --out @/rows --store synced"))
	require.Contains(s, log, "their files are kept")
	s.requireOnce(bucket+"/rows", 5*12*25)

	s.startBus()
	s.run("predict --drain")
	s.run(in(bucket, "archive --drain --out @/raw --triggers @/sent"))
	s.refuses(in(bucket, "archive --drain --triggers @/other"), "in another folder")
	s.run(in(bucket, "replay --archive @/raw --into again"))
	s.run(in(bucket, "process --drain --namespace again --out @/again"))
	s.requireOnce(bucket+"/again", 5*12*25)
	require.Regexp(s, `not training: [1-9]\d* fresh handovers`, s.log("train --follow --drain"))

	keys, err := server.Keys(s.Context(), bucket)
	require.NoError(s, err)
	require.NotContains(s, strings.Join(keys, " "), storage.Suffix)
	files, err := dataset.Files(bucket + "/raw")
	require.NoError(s, err)
	require.NoError(s, storage.Remove(files[0]))
	s.refuses(in(bucket, "replay --archive @/raw --into third"), "the archive lacks 1 of its files")
}

func outageOfS3(s *shell, server *testbed.S3, bucket string) {
	var isOver atomic.Bool
	server.Intercept(s.T, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		// The outage falls between a commit and its reveal.
		if r.Header.Get("X-Amz-Copy-Source") != "" && !isOver.Load() {
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	s.run("simulate --ues 3 --duration 2s")
	worker := s.start("process --drain --out " + bucket)
	s.await(worker.stderr, "does not answer.*trying again")
	isOver.Store(true)
	s.await(worker.stderr, "wrote 150 rows")
	s.requireOnce(bucket, 150)
}

func mistakesInS3(s *shell, _ *testbed.S3, bucket string) {
	require.NoError(s, storage.Write(bucket+"/feed/a.csv", []byte(twoUEs)))
	s.run(in(bucket, "process --in @/feed --out @/rows"))
	for line, cause := range map[string]string{
		"inspect @/feed/a.csv --rejects @/feed/../feed//a.csv": "would overwrite",
		"inspect @/feed --rejects @/feed/a.csv":                "would overwrite",
		"estimate @/feed/*.csv --out @/feed/a.csv":             "would overwrite",
		"simulate --out @/x.csv --report @//x.csv":             "two outputs are the same",
		"archive --drain --out @/raw --triggers @/raw/sent":    "neither inside the other",
		"model features --data @/rows --out @/rows/features":   "lies within --data",
		"process --drain --out @/rows":                         "from other input",
		"process --in @/feed/a.csv @/feed/a.csv --out @/rows":  "from other input",
		"inspect @/feed/b.csv":                                 "does not exist",
		"train --data @/rows --out @/models/":                  "names a folder",
		"process --in @/feed --out s3://mistyped/rows":         "has no bucket mistyped",
		"ingest --follow @/feed/a.csv":                         "--follow takes a local file",
		"run --out @/demo":                                     "--out must be a local folder",
	} {
		_, log, code := s.try(in(bucket, line))
		require.NotZero(s, code, line)
		require.Contains(s, log, cause, line)
	}
	content, err := storage.ReadFile(bucket+"/feed/a.csv", 1<<10)
	require.NoError(s, err)
	require.Equal(s, twoUEs, string(content))
	require.NoDirExists(s, s.path("s3:"))
}
