package feed_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/schemas"
)

// wire gives messages to a Live at times of its own, in ms.
type wire struct {
	*testing.T
	*feed.Live
	tally    *feed.Tally
	sequence uint64
	now      int
	batches  []*schemas.Batch // since the last release
	letters  []schemas.Reject
}

func newWire(t *testing.T, disorder time.Duration) *wire {
	return newWireWith(t, feed.Options{}, disorder)
}

func newWireWith(t *testing.T, options feed.Options, disorder time.Duration) *wire {
	tally := new(feed.Tally)
	live, err := feed.NewLive("router", options, feed.Timing{Disorder: disorder, Idle: 5 * time.Second}, tally)
	require.NoError(t, err)
	require.NoError(t, live.ExpectMessages())
	return &wire{T: t, Live: live, tally: tally}
}

func wall(ms int) time.Time { return time.UnixMicro(int64(fixture.At(ms))) }

// idle lets the time run up to now, as a reader does that is not stalled.
func (w *wire) idle(now int) {
	for ; w.now+1000 < now; w.now += 1000 {
		w.flush(w.now + 1000)
	}
	w.now = now
}

func (w *wire) flush(now int) {
	batches, letters := w.Release(wall(now), false)
	w.batches, w.letters = append(w.batches, batches...), append(w.letters, letters...)
}

func (w *wire) send(now int, message string) {
	w.idle(now)
	w.sequence++
	require.NoError(w, w.Message([]byte(message), schemas.Origin{Subject: "s", Sequence: w.sequence}, wall(now)))
}

func report(ue string, ms int, cell string) string {
	return fmt.Sprintf(`{"ue":%q,"time":%q,"serving":"a","cells":[{"cell":%q,"rsrp":-80}]}`, ue, fixture.At(ms), cell)
}

func (w *wire) release(now int) (records, reasons []string) {
	w.idle(now)
	w.flush(now)
	for _, batch := range w.batches {
		require.NoError(w, batch.Validate())
		records = append(records, brief(batch.Records)...)
	}
	for _, letter := range w.letters {
		reasons = append(reasons, fmt.Sprint(letter.Sequence, " ", letter.Reason))
	}
	w.batches, w.letters = nil, nil
	return records, reasons
}

func TestLiveReportsAreSortedWithinTheirWait(t *testing.T) {
	w := newWire(t, 100*time.Millisecond)
	w.send(0, report("u", 80, "a"))
	w.send(50, report("u", 40, "a"))
	w.send(60, "["+report("u", 80, "b")+","+report("u", 120, "a")+"]")
	records, _ := w.release(99)
	require.Empty(t, records)
	require.EqualValues(t, 1, w.Oldest())

	records, _ = w.release(100)
	require.Equal(t, []string{"u@40 report a a=-80", "u@80 report a a=-80 b=-80"}, records)
	require.EqualValues(t, 3, w.Oldest())

	w.send(110, report("u", 0, "a"))
	w.send(110, report("u", 48*3600_000, "a"))
	records, reasons := w.release(300)
	require.Equal(t, []string{"u@120 report a a=-80"}, records)
	require.Equal(t, []string{"4 late", "5 from the future"}, reasons)
	require.Zero(t, w.Oldest())
}

func TestWhatComesAfterItsTimeWasPassedOn(t *testing.T) {
	const event = `{"kind":"a3","ue":"u","time":"2026-01-01T00:00:00.04Z","target":"b"}`
	late := []string{"2 late"}
	for name, c := range map[string]struct {
		now              int
		message          string
		records, reasons []string
		repeats          int
	}{
		"another cell":           {10, report("u", 40, "b"), nil, late, 0},
		"another level":          {10, strings.Replace(report("u", 40, "a"), "-80", "-81", 1), nil, late, 0},
		"a repeat":               {10, report("u", 40, "a"), nil, nil, 1},
		"an event":               {10, event, []string{"u@40 a3 >b"}, nil, 0},
		"a repeat with an event": {10, "[" + report("u", 40, "a") + "," + event + "]", []string{"u@40 a3 >b"}, nil, 1},
		"once closed, older":     {9000, report("u", 0, "a"), nil, late, 0},
		"once closed, an event":  {9000, event, nil, late, 0},
		"once closed, a repeat":  {9000, report("u", 40, "a"), nil, nil, 1},
		"once closed, newer":     {9000, report("u", 80, "a"), []string{"u@80 report a a=-80"}, nil, 0},
	} {
		w := newWire(t, 0)
		w.send(0, report("u", 40, "a"))
		w.release(0)
		w.release(c.now)
		w.send(c.now, c.message)
		records, reasons := w.release(c.now)
		require.Equal(t, []any{c.records, c.reasons, c.repeats}, []any{records, reasons, w.tally.Repeats}, name)
		if reasons != nil {
			require.Contains(t, w.tally.Example(), "--max-disorder")
		}
	}
}

func TestMessagesReadAgainAfterACrashAreNotLate(t *testing.T) {
	messages := []string{report("u", 80, "a"), report("u", 80, "b"), report("u", 40, "a")}
	w := newWire(t, 0)
	for _, message := range messages {
		w.send(0, message)
	}
	w.release(0)
	snapshot, err := w.Snapshot()
	require.NoError(t, err)
	for _, hasSnapshot := range []bool{true, false} {
		w = newWire(t, 0)
		if hasSnapshot {
			require.NoError(t, w.Restore(snapshot, nil))
		}
		for i, message := range messages {
			w.send(0, message)
			batches, letters := w.Release(wall(0), false)
			require.Empty(t, letters)
			if hasSnapshot || i > 0 {
				require.Empty(t, batches)
			} else {
				w.WasStored(&batches[0].Records[0])
			}
		}
		w.send(0, report("u", 120, "a"))
		w.release(0)
		w.send(0, report("u", 120, "b"))
		_, reasons := w.release(0)
		require.Equal(t, []string{"5 late"}, reasons)
	}
}

func TestEachUEOfAFollowedTableWaitsForMoreRows(t *testing.T) {
	live, err := feed.NewLive("ingest", feed.Options{}, feed.Timing{Disorder: 100 * time.Millisecond, Idle: time.Hour}, new(feed.Tally))
	require.NoError(t, err)
	w, follower := &wire{T: t, Live: live}, feed.Follower{Live: live}
	for _, step := range []struct {
		now  int
		rows string
		want []string
	}{
		{0, "time,ue,cell,rsrp\n1767225600,u,1,-80\n1767225600,v,1,-80\n", nil},
		{300, "", nil},
		{400, "1767225600,u,2,-70\n1767225600,v,2,-70\n1767225601,v,1,-81\n", nil},
		{500, "", []string{"v@0 report  1=-80 2=-70"}},
		{1000, "", []string{"u@0 report  1=-80 2=-70"}},
		{1400, "", []string{"v@1000 report  1=-81"}},
	} {
		require.NoError(t, follower.Grow(step.rows, wall(step.now)))
		records, reasons := w.release(step.now)
		require.Equal(t, step.want, records, step.now)
		require.Empty(t, reasons)
	}
}

func TestNoMessageIsLostWithoutALetter(t *testing.T) {
	w := newWire(t, 0)
	for message, want := range map[string]string{
		``: "not JSON", `{"ue":`: "not JSON", `7`: "not JSON", `{}`: "no value",
		`{"ue":"u","time":"2026-01-01T00:00:00Z","serving":"a","celss":[{"cell":"a","rsrp":-80}]}`:                "no value",
		`{"ue":"u","time":"2026-01-01T00:00:00Z","cells":[{"rsrp":-80}]}`:                                         "no value",
		`{"ue":"u","time":"02/01/2026 00:00:00","cells":[{"cell":"a","rsrp":-80}]}`:                               "ambiguous time",
		`{"ue":"u","time":"2026-01-01T00:00:00Z","version":2,"cells":[{"cell":"a","rsrp":-80}]}`:                  "unknown version",
		`{"ue":"u","time":"2026-01-01T00:00:00Z","kind":"b1","target":"a"}`:                                       "unknown event",
		`{"ue":"u","time":"2026-01-01T00:00:00Z","cells":[{"cell":"a","beams":[1],"beam_rsrp":[-80,-81]}]}`:       "lists of unequal length",
		`{"ue":"u","time":"2026-01-01T00:00:00Z","cells":[{"cell":"a","beam_rsrp":[-80,-81]}]}`:                   "not a beam",
		`{"ue":"u","time":"2026-01-01T00:00:00Z","cells":[{"cell":"a","rsrp":-80},{"cell":"b","rsrp":"strong"}]}`: "not a number",
		`{"ue":{"imsi":1},"time":"2026-01-01T00:00:00Z","cells":[{"cell":"a","rsrp":-80}]}`:                       "bad value",
	} {
		w.send(0, message)
		records, reasons := w.release(0)
		require.Empty(t, records, message)
		require.Equal(t, []string{fmt.Sprint(w.sequence, " ", want)}, reasons, message)
	}
}

func TestIdleUEsAreClosedEvenAfterARestart(t *testing.T) {
	w := newWire(t, 0)
	w.send(0, report("gone", 0, "a"))
	w.send(0, `{"kind":"a3","ue":"gone","time":"2026-01-01T00:00:00.01Z","target":"b"}`)
	w.release(0)
	snapshot, err := w.Snapshot()
	require.NoError(t, err)

	w = newWire(t, 0)
	require.NoError(t, w.Restore(snapshot, nil))
	w.send(3000, report("here", 3000, "a"))
	w.release(3000)
	w.idle(7000)
	w.flush(7000)
	require.Equal(t, []*schemas.Batch{fixture.Batch(schemas.FromA3, fixture.Event(schemas.KindClose, "gone", 10, ""))}, w.batches)
}

func TestAStalledReaderTakesNobodyForSilent(t *testing.T) {
	w := newWire(t, 100*time.Millisecond)
	w.send(0, report("u", 0, "a"))
	w.send(0, report("v", 0, "a"))
	w.release(100)
	w.send(100, report("u", 40, "a"))
	w.now = 60_000 // with no call in between
	records, _ := w.release(60_000)
	require.Empty(t, records, "neither is closed, and the report still waits for the rest of itself")
	w.send(60_000, report("u", 40, "b"))
	records, reasons := w.release(60_100)
	require.Equal(t, []string{"u@40 report a a=-80 b=-80"}, records)
	require.Empty(t, reasons)
}

func TestEachLiveUEIsLabelledFromItsOwnRecordsSoFar(t *testing.T) {
	event := func(kind, ue string, ms int) string {
		return fmt.Sprintf(`{"kind":%q,"ue":%q,"time":%q,"target":"b"}`, kind, ue, fixture.At(ms))
	}
	sources := func(w *wire) (all []string) {
		w.flush(0)
		for _, batch := range w.batches {
			for _, record := range batch.Records {
				all = append(all, fmt.Sprint(record.UE, " ", record.Kind, " ", batch.Labelling.Source, " ", batch.Labelling.Event))
			}
		}
		return all
	}
	w := newWire(t, 0)
	for _, message := range []string{
		report("u", 0, "a"), event("a3", "u", 10), event("a5", "v", 10), report("w", 40, "a"), report("u", 40, "a"),
		strings.Replace(report("x", 40, "a"), `"serving":"a",`, "", 1),
	} {
		w.send(0, message)
	}
	require.Equal(t, []string{"u report serving A3", "w report serving A3", "u a3 a3 A3", "u report a3 A3", "v a5 a3 A5", "x report machine A3"}, sources(w))

	snapshot, err := w.Snapshot()
	require.NoError(t, err)
	w = newWire(t, 0)
	require.NoError(t, w.Restore(snapshot, nil))
	for _, ue := range []string{"u", "v", "w", "new"} {
		w.send(0, report(ue, 80, "a"))
	}
	require.Equal(t, []string{"u report a3 A3", "v report a3 A5", "w report serving A3", "new report serving A3"}, sources(w))
}

func TestOneWrongTimeCostsOnlyItsOwnReport(t *testing.T) {
	const hour = 3600_000
	for name, c := range map[string]struct{ clock, wrong int }{
		"tomorrow": {0, 23 * hour}, "in a minute": {0, 60_000}, "later in a recorded feed": {100 * hour, hour},
	} {
		w := newWire(t, 0)
		w.now = c.clock
		w.send(c.clock, report("u", 0, "a"))
		w.send(c.clock, report("u", c.wrong, "a"))
		records, _ := w.release(c.clock)
		require.Equal(t, []string{"u@0 report a a=-80"}, records, name)
		require.EqualValues(t, 2, w.Oldest(), "a crash must not lose what is held")
		w.send(c.clock+40, report("u", 40, "a"))
		records, reasons := w.release(c.clock + 40)
		require.Equal(t, []string{"u@40 report a a=-80"}, records, name)
		require.Equal(t, []string{"2 clock jumped ahead"}, reasons, name)
		require.Zero(t, w.Oldest())
	}
}

func newFollowed(t *testing.T) *feed.Live {
	live, err := feed.NewLive("ingest", feed.Options{}, feed.Timing{Idle: time.Hour}, new(feed.Tally))
	require.NoError(t, err)
	return live
}

func TestFollowingAFileThroughRotation(t *testing.T) {
	path, live := fixture.File(t, "feed.csv", ""), newFollowed(t)
	ctx, stop := context.WithCancel(t.Context())
	seen, ended := make(chan string, 100), make(chan error)
	follower := feed.Follower{Live: live, Path: path, Reject: func(letter schemas.Reject) error {
		seen <- fmt.Sprint("line ", letter.Line, ": ", letter.Reason)
		return nil
	}}
	go func() {
		ended <- follower.Produce(ctx, func(batch *schemas.Batch) error {
			for _, line := range brief(batch.Records) {
				seen <- line
			}
			return nil
		})
	}()
	write := func(text string) {
		file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o600)
		require.NoError(t, err)
		defer file.Close()
		_, err = file.WriteString(text)
		require.NoError(t, err)
	}
	write("\ufeffA title\n")
	write("time,ue,cell,rsrp\n1767225600,u,a,-80\n1767225601,u,a,-81\n1767225601,u,b,-9")
	require.Equal(t, "u@0 report  a=-80", <-seen)
	write("1\n1767225601,u,c,bad\n")
	require.Equal(t, "line 6: not a number", <-seen)
	require.Equal(t, "u@1000 report  a=-81 b=-91", <-seen, "once no more of it comes")

	require.NoError(t, os.Rename(path, path+".1"))
	write(report("u", 2000, "a") + "\n")
	require.Equal(t, "u@2000 report a a=-80", <-seen)

	file, err := os.OpenFile(path, os.O_WRONLY, 0) // so that it is never seen shorter
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString(report("u", 3000, "a") + "\n" + report("u", 4000, "a") + "\n")
	require.NoError(t, err)
	require.Equal(t, []string{"u@3000 report a a=-80", "u@4000 report a a=-80"}, []string{<-seen, <-seen})
	stop()
	require.ErrorIs(t, <-ended, context.Canceled)
}

func TestAFileThatCannotBeFollowedSaysSo(t *testing.T) {
	for text, want := range map[string]string{
		"time,ue,cell,level\n1767225600,u,1,-80\n": `no column "rsrp"`,
		"\x1f\x8b\x08": "only plain CSV", "t\x00i\x00": "only plain CSV", "time,ue,cell,rsrp\r1": "with newlines",
	} {
		follower := feed.Follower{Live: newFollowed(t), Path: fixture.File(t, "feed", text)}
		require.ErrorContains(t, follower.Produce(t.Context(), nil), want)
	}
	// Until it is stopped, these might yet be followed by something that fits.
	for _, text := range []string{"Date:,2026-01-01,Time:,12:00\ntime,ue,cell,level\n", `{"time":1767225600,"ue":"u","cell":1,"level":-80}` + "\n"} {
		follower := feed.Follower{Live: newFollowed(t), Path: fixture.File(t, "feed", "")}
		require.NoError(t, follower.Grow(text, wall(0)))
		ctx, stop := context.WithCancel(t.Context())
		stop()
		require.ErrorContains(t, follower.Produce(ctx, nil), `no column "rsrp"`)
	}
}

func TestNamesThatNoMessageHasAreTold(t *testing.T) {
	w := newWireWith(t, feed.Options{Mapping: parsed(t, "time: time\nue: ue\nserving: srv\nmeasurements: [{each: cells, cell: cell, rsrp: rsrp}, {each: nbz, cell: cell, rsrp: rsrp}]")}, 0)
	var warnings []string
	w.tally.Warn = func(text string) { warnings = append(warnings, text) }
	w.send(0, report("u", 0, "a"))
	for _, now := range []int{0, 5000, 10_000} {
		w.release(now)
	}
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], `["srv" "nbz"]`)
}

func TestUEsPastTheLimitAreRefusedUntilOthersLeave(t *testing.T) {
	w := newWire(t, 0)
	w.LimitUEs(2)
	for _, ue := range []string{"u", "v", "w"} {
		w.send(0, report(ue, 0, "a"))
	}
	records, reasons := w.release(0)
	require.Len(t, records, 2)
	require.Equal(t, []string{"3 past a limit"}, reasons)

	w.release(6000)
	w.send(6000, report("w", 6000, "a"))
	records, _ = w.release(6000)
	require.Equal(t, []string{"w@6000 report a a=-80"}, records)
}

func TestAFollowedTableStatesItsUEsEventAndTimeToTrigger(t *testing.T) {
	follower := feed.Follower{Live: newFollowed(t)}
	rows := "time,ue,serving,cell,rsrp,time_to_trigger_ms,configured_event\n1767225600,u,a,a,-80,320,A3\n1767225600,v,a,a,-80,320,\n"
	require.NoError(t, follower.Grow(rows, wall(0)))
	batches, _ := follower.Release(wall(0), true)
	var got []string
	for _, batch := range batches {
		got = append(got, fmt.Sprint(batch.Records[0].UE, " ", batch.Labelling.Source, " ", batch.Labelling.TimeToTrigger))
	}
	require.Equal(t, []string{"u a3 320ms", "v serving 320ms"}, got)
}

func TestARouterGoesOnFromASnapshotOfVersionOne(t *testing.T) {
	snapshot, err := os.ReadFile("../../testdata/v1/router.snapshot")
	require.NoError(t, err)
	w := newWire(t, 0)
	require.NoError(t, w.Restore(snapshot, nil))
	w.sequence = 2
	w.send(0, report("u", 5, "a"))
	w.send(0, report("u", 40, "a"))
	w.flush(0)
	require.Len(t, w.letters, 1, "the UE's last time is kept")
	require.Len(t, w.batches, 1)
	require.Equal(t, schemas.FromA3, w.batches[0].Labelling.Source)
	require.Equal(t, 160*time.Millisecond, w.batches[0].Labelling.TimeToTrigger)
}

func TestALiveUEThatHasStatedNothingTakesAnothersTimer(t *testing.T) {
	w := newWire(t, 0)
	w.send(0, `{"kind":"a3","ue":"u","time":"2026-01-01T00:00:00Z","target":"b","time_to_trigger_ms":320}`)
	w.send(0, report("v", 40, "a"))
	w.flush(0)
	require.Len(t, w.batches, 2)
	require.Equal(t, []any{schemas.FromServing, 320 * time.Millisecond}, []any{w.batches[1].Labelling.Source, w.batches[1].Labelling.TimeToTrigger})
}
