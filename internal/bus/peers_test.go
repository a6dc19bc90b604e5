package bus_test

import (
	"bytes"
	"context"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus/admin"
	"eshop/internal/bus/runner"
	"eshop/schemas"
)

func (r *rig) awaitWorkers(count int) {
	r.until(func(status *admin.Status) bool {
		return len(status.Stages) > 0 && len(status.Stages[0].Workers) == count
	})
}

// A worker on a slow link answers a roll call too late. Here it never hears one.
func TestGuardsHearADistantWorker(t *testing.T) {
	r := newRig(t)
	r.drain()
	distant := r.through(func(line []byte) []byte {
		if fields := bytes.Fields(line); len(fields) == 5 && string(fields[0]) == "MSG" && string(fields[1]) == "eshop.test.crew" {
			return bytes.Join([][]byte{fields[0], fields[1], []byte("9999"), fields[3], fields[4], []byte("\r\n")}, []byte(" "))
		}
		return line
	})
	ctx, stop := context.WithCancel(t.Context())
	worker, ended := r.predictor(), make(chan error)
	worker.Drain = false
	go func() {
		_, err := runner.Run(ctx, distant, worker)
		ended <- err
	}()
	r.awaitWorkers(1)
	require.ErrorContains(t, admin.Retire(t.Context(), r.Bus, "predictor"), "the predictor still runs")
	require.ErrorContains(t, admin.Delete(t.Context(), r.Bus, true), "the predictor still runs")
	stop()
	<-ended
	require.NoError(t, admin.Delete(t.Context(), r.Bus, true))
}

func TestAWorkerWithOtherOptionsJoinsOnlyIfAsked(t *testing.T) {
	r := newRig(t)
	first, other := r.predictor(), r.predictor()
	first.Options.Values, other.Options.Values = map[string]string{"--model": "a"}, map[string]string{"--model": "b"}
	old := launch(r, first)
	r.awaitWorkers(1)
	_, err := runner.Run(t.Context(), r.Bus, other)
	require.ErrorContains(t, err, `runs with another --model: "a", where this one has "b"`)

	other.Options.IsRollingUpdate = true
	replacement := launch(r, other)
	r.awaitWorkers(2)
	require.NoError(t, old.stop())
	other.Options.IsRollingUpdate = false
	_, err = runner.Run(t.Context(), r.Bus, other)
	require.NoError(t, err)
	require.NoError(t, replacement.stop())
}

func TestOfTwoThatMissedEachOtherTheNewerLeaves(t *testing.T) {
	r := newRig(t)
	first, other := r.predictor(), r.predictor()
	first.Options.Values, other.Options.Values, other.Drain = map[string]string{"--model": "a"}, map[string]string{"--model": "b"}, false
	old := launch(r, first)
	r.awaitWorkers(1)
	var hasJoined atomic.Bool
	late := r.through(func(line []byte) []byte {
		if bytes.Contains(line, []byte(`"--model":"b"`)) {
			hasJoined.Store(true)
		} else if !hasJoined.Load() {
			return bytes.ReplaceAll(line, []byte(`"stage":"pr`), []byte(`"stage":"xx`))
		}
		return line
	})
	_, err := runner.Run(t.Context(), late, other)
	require.ErrorContains(t, err, "runs with another --model")
	require.True(t, hasJoined.Load())
	require.NoError(t, old.stop())
}

func TestAUsersOwnStreamGetsEveryLaterTrigger(t *testing.T) {
	for _, name := range []string{"a new namespace", "one of the first release"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			js, err := jetstream.New(r.client())
			require.NoError(t, err)
			public, half := r.Namespace.Wildcard(schemas.Triggers), len(r.drives.Records)/2
			r.publish(r.drives.Records[:half])
			r.drain()
			before := len(messages[schemas.Trigger](r, schemas.Triggers))
			require.Positive(t, before)
			if name != "a new namespace" {
				config := r.stream(schemas.Triggers).CachedInfo().Config
				config.RePublish = &jetstream.RePublish{Source: public, Destination: public}
				_, err = js.UpdateStream(t.Context(), config)
				require.NoError(t, err)
			}
			own, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "own", Subjects: []string{public}})
			require.NoError(t, err)
			r.publish(r.drives.Records[half:])
			r.drain()
			// The stream stores in order, so this one's sequence counts those before it.
			last, err := js.Publish(t.Context(), r.Namespace.Subject(schemas.Triggers, 0), nil)
			require.NoError(t, err)
			require.Equal(t, own.CachedInfo().Config.Name, last.Stream)
			require.EqualValues(t, len(messages[schemas.Trigger](r, schemas.Triggers))-before, last.Sequence-1)
		})
	}
}
