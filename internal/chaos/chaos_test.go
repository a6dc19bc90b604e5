//go:build linux

// Package chaos_test is the fault suite: real workers on a three-node cluster, under seeded faults, must
// give the very rows and triggers of an undisturbed run. A seed fixes the layout, the faults, their order and the pauses.
package chaos_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/fixture"
	"eshop/internal/testbed"
	"eshop/processors/dataset"
	"eshop/schemas"
)

var (
	runs       = flag.Uint64("runs", 0, "how many runs")
	perRun     = flag.Int("faults", 6, "how many faults a run takes")
	only       = flag.String("only", "", "a pattern for the names of the faults to take")
	layoutName = flag.String("layout", "", "'default' or 'wide', in place of the seed's choice")
	storeName  = flag.String("store", "", "'disk' or 's3', in place of the seed's choice")
	firstSeed  = flag.Uint64("seed", 1, "the first run's seed")
	server     = flag.String("server", "", "the version of NATS, in place of the embedded one's; 'oldest' is the oldest that eshop takes")
	isLone     = flag.Bool("lone", false, "one server, in place of the cluster")
	programs   string
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *runs == 0 {
		fmt.Println("skipped: 'make chaos' runs it")
		return
	}
	var err error
	if programs, err = os.MkdirTemp("", "eshop-programs-"); err == nil {
		defer func() { _ = os.RemoveAll(programs) }()
		err = testbed.Build(context.Background(), programs, "-tags", "chaos")
	}
	if version := strings.Replace(*server, "oldest", bus.OldestServer(!*isLone), 1); err == nil && version != "" {
		install := exec.CommandContext(context.Background(), "go", "install", "github.com/nats-io/nats-server/v2@v"+version)
		install.Env, install.Stderr = append(os.Environ(), "GOBIN="+programs), os.Stderr
		err = cmp.Or(os.Remove(filepath.Join(programs, testbed.NATS)), install.Run())
	}
	if err != nil {
		panic(err)
	}
	if anyIsOnS3() {
		stop, err := startObjectStore()
		if err != nil {
			panic(fmt.Errorf("%w; to go without, add -store=disk", err))
		}
		defer stop()
	}
	m.Run()
}

func TestNothingIsLostOrDoubled(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := newRun(t, newPlan(t, seed, *only))
			r.play()
			want, got := r.results()
			require.Empty(t, stored[schemas.Reject](r, schemas.Rejects))
			fixture.RequireSame(t, want.rows, got.rows)
			fixture.RequireSame(t, want.triggers, got.triggers)
			fixture.RequireSame(t, inOneOrder(got.triggers), inOneOrder(r.triggersIn(r.folder("sent"))))
			r.requireGuarded(got.triggers)

			files, err := dataset.Files(r.folder("rows"))
			require.NoError(t, err)
			require.Len(t, stored[schemas.Announcement](r, schemas.Datasets), len(files))
			t.Logf("%d rows in %d files, and %d triggers", len(got.rows), len(files), len(got.triggers))
		})
	}
}

func TestTheSuiteFailsWithoutFencing(t *testing.T) {
	t.Parallel()
	p := newPlan(t, *firstSeed, "SIGSTOP between a commit and its triggers")
	p.isBrief, p.isOnS3 = true, false
	r := newRun(t, p, "CHAOS_UNFENCED=1")
	r.play()
	want, got := r.results()
	require.Greater(t, len(got.triggers), len(want.triggers))
	t.Logf("%d triggers, where %d are right", len(got.triggers), len(want.triggers))
}
