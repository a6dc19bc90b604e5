package bus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/producer"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/producers"
	"eshop/schemas"
)

const smallStream = 4 << 20

// flood publishes on its own connection. It sends each warning, and its end.
func (r *rig) flood() (warnings chan string, ended chan error) {
	warnings, ended = make(chan string, 100), make(chan error, 1)
	log := zerolog.Nop().Level(zerolog.WarnLevel).Hook(zerolog.HookFunc(func(_ *zerolog.Event, _ zerolog.Level, message string) { warnings <- message }))
	connection := r.connect(0, log)
	r.drives = fixture.Drives(r, 120, 30*time.Second)
	go func() {
		_, err := producers.Publish(r.Context(), fixture.Cut(r.drives, 1000), producer.New(r.Context(), connection))
		ended <- err
	}()
	return warnings, ended
}

func TestAFullStreamWaitsForTheStageThatLags(t *testing.T) {
	r := newRigOf(t, smallStream)
	r.drain()
	predictor := launch(r, r.predictor())
	warnings, ended := r.flood()
	require.Regexp(t, "the report stream is full: the (processor|predictor) lags", <-warnings)
	require.Empty(t, ended)

	processor := launch(r, r.processor())
	require.NoError(t, <-ended)
	r.drain()
	r.requireExactlyOnce()
	require.NoError(t, predictor.stop())
	require.NoError(t, processor.stop())
	state := r.stream(schemas.Reports).CachedInfo().State
	require.Greater(t, state.FirstSeq, uint64(1))
	require.Greater(t, state.Bytes, uint64(smallStream/2), "history stays until its room is needed")
	require.Empty(t, messages[schemas.Reject](r, schemas.Rejects))
}

func TestNothingIsPurgedBeforeAStageHasRun(t *testing.T) {
	r := newRigOf(t, smallStream)
	warnings, ended := r.flood()
	require.Contains(t, <-warnings, "no stage has read it")
	r.connect(1<<30, zerolog.Nop())
	require.NoError(t, <-ended)
	r.drain()
	r.requireExactlyOnce()

	_, err := bus.Connect(t.Context(), bus.Config{URL: r.broker.URL(), Namespace: "test", Retention: smallStream}, zerolog.Nop())
	require.ErrorContains(t, err, "more than that retention")
}

func TestARetiredStageHoldsNothingBackAndIsToldWhatItMissed(t *testing.T) {
	r := newRigOf(t, smallStream)
	r.drain()
	predictor := launch(r, r.predictor())
	r.until(func(status *admin.Status) bool { return len(status.Stages[0].Workers) == 1 })
	require.ErrorContains(t, admin.Retire(t.Context(), r.Bus, "predictor"), "still runs")
	require.ErrorContains(t, admin.Retire(t.Context(), r.Bus, "procesor"), `those that do are ["predictor" "processor"]`)
	require.NoError(t, admin.Retire(t.Context(), r.Bus, "processor"))
	_, ended := r.flood()
	require.NoError(t, <-ended)
	require.NoError(t, predictor.stop())

	counts, err := runner.Run(t.Context(), r.Bus, r.processor())
	require.NoError(t, err)
	require.Positive(t, counts.Gaps)
	require.Positive(t, counts.Reports)
	r.drain() // it is told once
}

// gaps runs the processor, and returns what it says of lost input.
func (r *rig) gaps() (details []string) {
	counts, err := runner.Run(r.Context(), r.Bus, r.processor())
	require.NoError(r, err)
	for _, reject := range messages[schemas.Reject](r, schemas.Rejects) {
		require.Equal(r, "gap", reject.Reason)
		details = append(details, reject.Detail)
	}
	require.Equal(r, counts.Gaps > 0, len(details) > 0)
	return slices.Compact(slices.Sorted(slices.Values(details)))
}

func TestLostInputIsReported(t *testing.T) {
	for want, damage := range map[string]func(context.Context, jetstream.Stream) error{
		"1 of a producer's messages are missing before message 4": func(ctx context.Context, s jetstream.Stream) error { return s.DeleteMsg(ctx, 3) },
		"messages 2 to 3 of eshop-test-reports were removed": func(ctx context.Context, s jetstream.Stream) error {
			return s.Purge(ctx, jetstream.WithPurgeSequence(4))
		},
		"messages 2 to 6 of eshop-test-reports were removed": func(ctx context.Context, s jetstream.Stream) error { return s.Purge(ctx) },
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			r.drives = fixture.Drives(t, 1, 21*time.Second)
			r.publish(r.drives.Records[:100])
			require.Empty(t, r.gaps())
			r.publish(r.drives.Records[100:])
			require.NoError(t, damage(t.Context(), r.stream(schemas.Reports)))
			require.Contains(t, strings.Join(r.gaps(), "\n"), want)
		})
	}
}

// The new stream gives the old one's sequences to new messages, as after a power cut.
func TestAStreamThatHasLostItsEndIsReadFromWhatIsNew(t *testing.T) {
	for _, after := range []int{50, 400} {
		t.Run(fmt.Sprint(after), func(t *testing.T) {
			r := newRig(t)
			r.drives = fixture.Drives(t, 1, 30*time.Second)
			r.publish(r.drives.Records[:300])
			r.drain()
			js, err := jetstream.New(r.client())
			require.NoError(t, err)
			require.NoError(t, js.DeleteStream(t.Context(), r.Namespace.Stream(schemas.Reports)))
			r.use(r.connect(0, zerolog.Nop()))
			r.publish(r.drives.Records[300:][:after])
			require.Contains(t, r.gaps()[0], "as in a power cut")
			r.publish(r.drives.Records[300+after:])
			_, err = runner.Run(t.Context(), r.Bus, r.predictor())
			require.NoError(t, err)
			r.drain()
			r.requireExactlyOnce()
		})
	}
}

func TestAReaderThatRetentionOvertakesFails(t *testing.T) {
	r := newRig(t)
	for range 60 { // more than a reader fetches ahead
		require.NoError(t, r.producer.Append(t.Context(), 0, make([]byte, 256<<10)))
	}
	stream := r.stream(schemas.Reports)
	err := r.ReadAll(t.Context(), schemas.Reports, func(bus.Message) error { return stream.Purge(t.Context(), jetstream.WithPurgeSequence(58)) })
	require.ErrorContains(t, err, " to 57 of eshop-test-reports were removed before they were read")
}

func TestADamagedSnapshotIsReportedAndPassedOver(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 10*time.Second)
	r.publish(r.drives.Records[:100])
	r.drain()
	require.NoError(t, r.stream(schemas.Snapshots).Purge(t.Context()))
	r.publish(r.drives.Records[100:])
	require.Contains(t, r.gaps()[0], "missing or damaged")
	counts, err := runner.Run(t.Context(), r.Bus, r.processor())
	require.NoError(t, err)
	require.Zero(t, counts)
}

func TestEmptyNamespacesSetLittleAsideAndGrowWhenUsed(t *testing.T) {
	r := newRig(t)
	js, err := jetstream.New(r.client())
	require.NoError(t, err)
	account, err := js.AccountInfo(t.Context())
	require.NoError(t, err)
	require.Less(t, account.ReservedStore, uint64(200<<20+bus.DefaultRetention/4), "only the stream that outsiders write has its whole size")

	for i := range 80 {
		require.NoError(t, r.producer.Append(t.Context(), 0, make([]byte, 1000<<10)))
		require.NoError(t, r.Reject(t.Context(), schemas.Reject{Stage: "test", Origin: schemas.Origin{Line: i}, Text: strings.Repeat("x", 1000<<10)}))
	}
	for _, topic := range []schemas.Topic{schemas.Reports, schemas.Rejects} {
		require.EqualValues(t, 80, r.stream(topic).CachedInfo().State.Msgs)
	}
}

func TestTheOldestDeadLettersMakeWay(t *testing.T) {
	r := newRigOf(t, smallStream)
	for i := range 10 {
		require.NoError(t, r.Reject(t.Context(), schemas.Reject{Stage: "test", Origin: schemas.Origin{Line: i}, Text: strings.Repeat("x", 1000<<10)}))
	}
	require.Equal(t, 6, messages[schemas.Reject](r, schemas.Rejects)[0].Line)
}

func TestUEsAreNotTakenForIdleWhileTheirProducerIsHeldUp(t *testing.T) {
	r := newRigOf(t, smallStream+100<<10)
	r.drain()
	closer := r.processor()
	closer.Idle = 500 * time.Millisecond
	warnings, ended := r.flood()
	<-warnings
	processor := launch(r, closer)
	for range 9 { // each takes a roll call's time, so the closer sweeps several times
		r.until(func(status *admin.Status) bool {
			return len(status.Stages[1].Workers) == 1 && status.Stages[1].LagS == 0
		})
	}
	require.NoError(t, processor.stop())
	predictor, processor := launch(r, r.predictor()), launch(r, r.processor())
	require.NoError(t, <-ended)
	r.drain()
	r.requireExactlyOnce()
	require.NoError(t, errors.Join(predictor.stop(), processor.stop()))
}

// A server whose disk is full answers questions, and refuses writes.
func TestADrainGivesUpOnAServerThatRefusesEveryCommit(t *testing.T) {
	r := newRig(t)
	r.publish(r.drives.Records)
	commits := r.stream(schemas.Commits).CachedInfo().Config
	commits.MaxBytes = 1
	js, err := jetstream.New(r.client())
	require.NoError(t, err)
	_, err = js.UpdateStream(t.Context(), commits)
	require.NoError(t, err)
	url := r.proxy(func(line []byte) []byte {
		return bytes.Replace(line, []byte("maximum bytes exceeded"), []byte("no space left on drive"), 1)
	})
	connection, err := bus.Connect(t.Context(), bus.Config{URL: url, Namespace: "test"}, zerolog.Nop())
	require.NoError(t, err)
	defer connection.Close()
	connection.RetryTimeout = 300 * time.Millisecond
	_, err = runner.Run(t.Context(), connection, r.processor())
	require.ErrorContains(t, err, "has refused for 300ms")
}
