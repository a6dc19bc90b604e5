package bus_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/processors/dataset"
	"eshop/producers"
	"eshop/producers/replay"
	"eshop/schemas"
)

func timeToTrigger(ms float32) schemas.Record {
	return schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{TimeToTriggerMS: &ms}}
}

// replayed plays the origin into a new namespace, and returns a rig for that.
func (r *rig) replayed(name schemas.Namespace, origin replay.Origin) *rig {
	connection, err := bus.Connect(r.Context(), bus.Config{URL: r.broker.URL(), Namespace: name}, zerolog.Nop())
	require.NoError(r, err)
	r.Cleanup(connection.Close)
	_, err = producers.Publish(r.Context(), &replay.Replay{Origin: origin}, producer.New(r.Context(), connection))
	require.NoError(r, err)
	return &rig{T: r.T, Bus: connection, folder: r.TempDir(), drives: r.drives}
}

func (r *rig) archived() replay.Origin {
	folder := r.TempDir()
	_, err := runner.Run(r.Context(), r.Bus, r.archiver(folder))
	require.NoError(r, err)
	archive, err := dataset.OpenArchive([]string{folder})
	require.NoError(r, err)
	return replay.Archive(archive)
}

func TestAChangeOfSettingsKeepsItsPlaceThroughRestartsAndReplays(t *testing.T) {
	r := newRig(t)
	r.drives.Records = slices.Insert(r.drives.Records, len(r.drives.Records)/2, timeToTrigger(320))
	r.drives.Records = slices.Insert(r.drives.Records, 0, timeToTrigger(80))
	for _, part := range fixture.Cut(r.drives, 900) {
		r.publish(part.Records)
		r.drain()
	}
	for _, run := range []*rig{r, r.replayed("stream", replay.Stream(r.Bus, zerolog.Nop())), r.replayed("archive", r.archived())} {
		run.drain()
		run.requireExactlyOnce()
	}
}

func TestSettingsOutlastThePurgeOfTheirMessages(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 3, 10*time.Second)
	own := timeToTrigger(80)
	own.UE = r.drives.Records[0].UE
	r.publish([]schemas.Record{timeToTrigger(320), own})
	last, err := r.Last(t.Context(), schemas.Reports)
	require.NoError(t, err)
	r.publish(r.drives.Records)
	require.NoError(t, r.stream(schemas.Reports).Purge(t.Context(), jetstream.WithPurgeSequence(last.Sequence+1)))
	r.drives.Records = slices.Insert(r.drives.Records, 0, timeToTrigger(320), own)
	for _, run := range []*rig{r, r.replayed("stream", replay.Stream(r.Bus, zerolog.Nop())), r.replayed("archive", r.archived())} {
		run.drain()
		run.requireExactlyOnce()
	}
}
