package bus_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/copier"
	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/processors"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// sendTriggers stores those of the UEs from first to last, on two dates.
func (r *rig) sendTriggers(first, last int) (sent []schemas.Trigger) {
	for ue := first; ue <= last; ue++ {
		at := fixture.At(ue % 2 * 24 * 3600_000)
		trigger := schemas.Trigger{Version: schemas.Version, UE: strconv.Itoa(ue), Time: at, Action: schemas.Prepare, Target: "b", Expires: at + 1, Model: schemas.RuleID}
		data, err := json.Marshal(trigger)
		require.NoError(r, err)
		_, err = r.JetStream.Publish(r.Context(), r.Namespace.Subject(bus.Outbox(schemas.Triggers), schemas.PartitionOf(trigger.UE)), data)
		require.NoError(r, err)
		sent = append(sent, trigger)
	}
	return sent
}

// hookedSink calls a hook at each moment of a commit. Once that has failed, it cleans up as little as a killed worker does.
type hookedSink struct {
	*processors.FileSink[schemas.Trigger]
	hook   func(moment string) error
	added  int
	isDead bool
}

func (s *hookedSink) reach(moment string, err error) error {
	if err == nil {
		err = s.hook(moment)
		s.isDead = err != nil
	}
	return err
}

func (s *hookedSink) Add(triggers []schemas.Trigger) error {
	s.added++
	return s.reach("added", s.FileSink.Add(triggers))
}

func (s *hookedSink) Due() bool { return s.added >= 20 }

func (s *hookedSink) Seal() ([]byte, error) {
	receipt, err := s.FileSink.Seal()
	return receipt, s.reach("sealed", err)
}

func (s *hookedSink) Record(number uint64, receipt []byte) error {
	if err := s.reach("committed", nil); err != nil {
		return err
	}
	return s.reach("recorded", s.FileSink.Record(number, receipt))
}

func (s *hookedSink) Reveal(receipt []byte) ([][]byte, error) {
	messages, err := s.FileSink.Reveal(receipt)
	return messages, s.reach("revealed", err)
}

func (s *hookedSink) Discard(isRefused bool) {
	if !s.isDead {
		s.FileSink.Discard(isRefused)
	}
}

var commitMoments = []string{"added", "sealed", "committed", "recorded", "revealed"}

func unhooked(string) error { return nil }

func (r *rig) copier(hook func(moment string) error) copier.Copier[schemas.Trigger] {
	return copier.Copier[schemas.Trigger]{
		Bus: r.Bus, Topic: schemas.Triggers, Name: "trigger-archive", FolderID: "folder", Decode: schemas.UnmarshalTrigger, Drain: true,
		Lost: func(lost stage.Counts) { r.Errorf("lost %+v", lost) },
		Open: func() (copier.Sink[schemas.Trigger], error) {
			sink, err := processors.NewTriggerSink(processors.Destination{Folder: r.folder, StreamID: r.ID(), Observe: func(processors.Summary) {}})
			return &hookedSink{FileSink: sink, hook: hook}, err
		},
	}
}

func (r *rig) copyTriggers() (lost stage.Counts) {
	worker := r.copier(unhooked)
	worker.Lost = lost.Add
	require.NoError(r, worker.Join(r.Context(), false))
	require.NoError(r, worker.Run(r.Context()))
	return lost
}

func (r *rig) requireArchived(want []schemas.Trigger) {
	r.Helper()
	files, err := dataset.Files(r.folder)
	require.NoError(r, err)
	var got []schemas.Trigger
	for _, file := range files {
		require.NoError(r, dataset.ReadTriggers(file, func(trigger schemas.Trigger) {
			require.Equal(r, "date="+trigger.Time.String()[:10], filepath.Base(filepath.Dir(file)))
			got = append(got, trigger)
		}))
	}
	require.ElementsMatch(r, want, got)
	hidden, err := filepath.Glob(filepath.Join(r.folder, "*.tmp"))
	require.NoError(r, err)
	require.Empty(r, hidden)
}

func TestTriggersAreCopiedOnceWhereverAWorkerDies(t *testing.T) {
	for _, fatal := range commitMoments {
		t.Run(fatal, func(t *testing.T) {
			r, killed := newRig(t), errors.New("killed")
			want := r.sendTriggers(1, 50)
			worker := r.copier(func(moment string) error { return map[string]error{fatal: killed}[moment] })
			require.NoError(t, worker.Join(t.Context(), false))
			require.ErrorIs(t, worker.Run(t.Context()), killed)
			require.Zero(t, r.copyTriggers())
			r.requireArchived(want)
		})
	}
}

func TestTriggersAreCopiedOnceWhereverAWorkerIsOvertaken(t *testing.T) {
	for _, frozen := range commitMoments {
		t.Run(frozen, func(t *testing.T) {
			r := newRig(t)
			want := r.sendTriggers(1, 50)
			worker := r.copier(func(moment string) error {
				if moment == frozen && len(want) == 50 {
					want = append(want, r.sendTriggers(51, 60)...)
					require.Zero(t, r.copyTriggers())
				}
				return nil
			})
			require.NoError(t, worker.Join(t.Context(), false))
			require.NoError(t, worker.Run(t.Context()))
			require.Len(t, want, 60)
			r.requireArchived(want)
		})
	}
}

func TestSeveralCopiersShareLiveTriggersAndFinishOnStopping(t *testing.T) {
	r := newRig(t)
	ctx, stop := context.WithCancel(t.Context())
	var workers errgroup.Group
	for range 3 {
		worker := r.copier(unhooked)
		worker.Drain, worker.Checkpoint = false, time.Millisecond
		require.NoError(t, worker.Join(ctx, false))
		workers.Go(func() error {
			err := worker.Run(ctx)
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		})
	}
	want := r.sendTriggers(1, 300)
	stop()
	require.NoError(t, workers.Wait())
	r.requireArchived(want)

	status, err := admin.GetStatus(t.Context(), r.Bus)
	require.NoError(t, err)
	require.Empty(t, status.Stages)
	require.ErrorContains(t, admin.Retire(t.Context(), r.Bus, "trigger-archive"), "no stage")
	require.NoError(t, admin.Delete(t.Context(), r.Bus, true))
}

func TestACopierDoesNotWaitForItsCheckpointWhileTheStreamFills(t *testing.T) {
	r := newRig(t)
	config := r.Stream(schemas.Triggers, 0).CachedInfo().Config
	config.MaxMsgs = 40
	_, err := r.JetStream.UpdateStream(t.Context(), config)
	require.NoError(t, err)
	want := r.sendTriggers(1, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	worker := r.copier(func(moment string) error {
		switch {
		case moment == "revealed" && len(want) == 1:
			want = append(want, r.sendTriggers(2, 12)...)
		case moment == "revealed":
			stop()
		}
		return nil
	})
	worker.Drain, worker.Checkpoint = false, time.Hour
	require.NoError(t, worker.Join(ctx, false))
	require.ErrorIs(t, worker.Run(ctx), context.Canceled)
	r.requireArchived(want)
}

func TestACopierReportsWhatItCouldNotCopy(t *testing.T) {
	r := newRig(t)
	purgeBefore := func(sequence uint64) {
		require.NoError(t, r.Stream(schemas.Triggers, 0).Purge(t.Context(), jetstream.WithPurgeSequence(sequence)))
	}
	sent := r.sendTriggers(1, 4)
	purgeBefore(3)
	require.Zero(t, r.copyTriggers(), "the archive begins with what the stream has")

	sent = append(sent, r.sendTriggers(5, 10)...)
	purgeBefore(7)
	require.NoError(t, r.Stream(schemas.Triggers, 0).DeleteMsg(t.Context(), 9))
	_, err := r.JetStream.Publish(t.Context(), r.Namespace.Subject(bus.Outbox(schemas.Triggers), 0), []byte("{"))
	require.NoError(t, err)
	require.Equal(t, stage.Counts{Gaps: 2, Broken: 1}, r.copyTriggers())
	require.Zero(t, r.copyTriggers())
	r.requireArchived([]schemas.Trigger{sent[2], sent[3], sent[6], sent[7], sent[9]})
	var letters string
	require.NoError(t, r.ReadAll(t.Context(), schemas.Rejects, func(letter bus.Message) error {
		letters += string(letter.Data)
		return nil
	}))
	require.Regexp(t, "messages 5 to 6 .*messages 9 to 9 .*not a JSON trigger", letters)
}

func TestNoTriggerIsCopiedTwiceOrSkippedAfterAPowerCut(t *testing.T) {
	for name, lost := range map[string][]schemas.Topic{
		"commits": {schemas.Commits}, "triggers": {schemas.Triggers}, "both": {schemas.Commits, schemas.Triggers},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			want := r.sendTriggers(1, 10)
			r.copyTriggers()
			cut := r.sync()
			want = append(want, r.sendTriggers(11, 40)...)
			r.copyTriggers()
			cut(lost...)
			want = append(want, r.sendTriggers(41, 45)...)
			require.Equal(t, stage.Counts{Gaps: 1}, r.copyTriggers())
			require.Zero(t, r.copyTriggers())
			r.requireArchived(want)
		})
	}
}

func TestCopiedTriggersCanBeMovedAway(t *testing.T) {
	r := newRig(t)
	r.sendTriggers(1, 5)
	r.copyTriggers()
	files, err := dataset.Files(r.folder)
	require.NoError(t, err)
	for _, file := range files {
		require.NoError(t, os.Remove(file))
	}
	want := r.sendTriggers(6, 10)
	require.Zero(t, r.copyTriggers())
	r.requireArchived(want)
}
