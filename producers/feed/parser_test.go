package feed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/schemas"
)

const (
	parserCount    = 3
	oneCellColumns = "time: t\nue: ue\nserving: srv\nmeasurements: [{cell: srv, rsrp: rsrp}]\n"
)

// outcome is all that a Live has made of some messages.
type outcome struct {
	Batches []*schemas.Batch
	Letters []schemas.Reject
	Tally   feed.Tally
}

// readThrough gives message i to the parser that choose names, or with a nil choose straight to the Live. It counts those that were parsed.
func readThrough(t *testing.T, options feed.Options, disorder time.Duration, messages []string, choose func(i int) int) (got outcome, parsedCount int) {
	w := newWireWith(t, options, disorder)
	var parsers [parserCount]*feed.Parser
	for i := range parsers {
		var err error
		parsers[i], err = feed.NewParser(options)
		require.NoError(t, err)
	}
	for i, message := range messages {
		origin, now := schemas.Origin{Subject: "s", Sequence: uint64(i + 1)}, 10*i
		var parsed []byte
		if choose != nil {
			parsed, _ = parsers[choose(i)].Parse([]byte(message), origin)
		}
		if parsed == nil {
			require.NoError(t, w.Message([]byte(message), origin, wall(now)))
		} else {
			_, err := w.ParsedMessage(parsed, origin, wall(now))
			require.NoError(t, err)
			parsedCount++
		}
		w.flush(now)
	}
	batches, letters := w.Release(wall(10*len(messages)), true)
	return outcome{append(w.batches, batches...), append(w.letters, letters...), *w.tally}, parsedCount
}

func TestParsersChangeNothingOfWhatALiveMakes(t *testing.T) {
	odd := []string{
		`{"ue":`, `{}`, `[]`, `{"kind":"settings","cell":"1","ofset_db":1}`,
		fmt.Sprintf(`{"kind":"a3","ue":"u","time":%q,"target":"2","time_to_trigger_ms":320}`, fixture.At(400)),
		fmt.Sprintf(`{"kind":"a3","ue":"w","time":%q,"target":"2","time_to_trigger_ms":80}`, fixture.At(800)),
		fmt.Sprintf(`{"ue":"w","time":%q,"colour":1,"serving":"1","cells":[{"cell":"1","rsrp":-80,"sinr":"x"},{"cell":"2","rsrp":7}]}`, fixture.At(40)),
		"[" + report("x", 0, "a") + "," + report("y", 3_600_000, "a") + "]",
	}
	parsedCount := 0
	fixture.Check(t, func(draws *rapid.T) {
		var messages []string
		for _, record := range fixture.NetworkStream(draws).Records {
			message, err := json.Marshal(record)
			require.NoError(draws, err)
			messages = append(messages, string(message))
			if rapid.IntRange(0, 7).Draw(draws, "is odd") == 7 {
				messages = append(messages, rapid.SampledFrom(odd).Draw(draws, "odd"))
			}
		}
		disorder := rapid.SampledFrom([]time.Duration{0, 50 * time.Millisecond}).Draw(draws, "disorder")
		want, _ := readThrough(t, feed.Options{}, disorder, messages, nil)
		got, count := readThrough(t, feed.Options{}, disorder, messages, func(int) int { return rapid.IntRange(0, parserCount-1).Draw(draws, "parser") })
		require.Equal(draws, want, got)
		parsedCount += count
	})
	require.Positive(t, parsedCount)
}

func TestParsersLeaveWhatDependsOnEarlierMessagesToTheLive(t *testing.T) {
	for name, c := range map[string]struct {
		mapping    string
		times      []string
		wantParsed int
	}{
		"plain times":    {"", []string{"2025-01-01T00:00:00Z", "2025-01-01T00:00:01Z", "2025-01-01T00:00:02Z", "2025-01-01T00:00:03Z"}, 2},
		"no dates":       {"", []string{"23:59:57", "23:59:58", "23:59:59", "00:00:00", "00:00:01"}, 0},
		"an open order":  {"", []string{"31/01/2025 23:59:58", "31/01/2025 23:59:59", "01/02/2025 00:00:00", "01/02/2025 00:00:01"}, 0},
		"a coarse clock": {"same_time: 1s", []string{"2025-01-01T00:00:00Z", "2025-01-01T00:00:01Z", "2025-01-01T00:00:02Z", "2025-01-01T00:00:03Z"}, 0},
		"a repeated hour": {
			"time_zone: Europe/Berlin",
			[]string{"2025-10-26 01:59:57", "2025-10-26 01:59:58", "2025-10-26 01:59:59", "2025-10-26 02:20:00", "2025-10-26 02:59:59", "2025-10-26 02:00:00", "2025-10-26 03:00:00"},
			2,
		},
		"settings on each row": {
			"settings: {for: ue, offset_db: offset}",
			[]string{"2025-01-01T00:00:00Z", "2025-01-01T00:00:01Z", "2025-01-01T00:00:02Z", "2025-01-01T00:00:03Z", "2025-01-01T00:00:04Z"},
			3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var messages []string
			for i, at := range c.times {
				messages = append(messages, fmt.Sprintf(`{"ue":"u","t":%q,"srv":"a","rsrp":%d,"offset":%d}`, at, -80-i, i/3))
			}
			options := feed.Options{Mapping: parsed(t, oneCellColumns+c.mapping)}
			want, _ := readThrough(t, options, 0, messages, nil)
			got, count := readThrough(t, options, 0, messages, func(i int) int { return i % 2 })
			require.Equal(t, want, got)
			require.Equal(t, c.wantParsed, count)
		})
	}
}

func TestWithAKeyAParserPassesOnNoRawID(t *testing.T) {
	key, err := feed.LoadKey(fixture.File(t, "key", "sixteen bytes or more"))
	require.NoError(t, err)
	options := feed.Options{Key: key, Mapping: parsed(t, oneCellColumns+"settings: {for: ue, offset_db: offset}")}
	var messages []string
	for i, ue := range []string{"phone 7", "phone 7", "phone 7", "2.6201E+14", "2.6201E+14"} {
		messages = append(messages, fmt.Sprintf(`{"ue":%q,"t":%q,"srv":"a","rsrp":-80,"offset":1}`, ue, fixture.At(40*i)))
	}
	want, _ := readThrough(t, options, 0, messages, nil)
	got, count := readThrough(t, options, 0, messages, func(int) int { return 0 })
	require.Equal(t, want, got)
	require.Equal(t, 3, count, "the first message is left to the Live, and so is the first id that has lost digits")

	parser, err := feed.NewParser(options)
	require.NoError(t, err)
	parser.Parse([]byte(messages[0]), schemas.Origin{Sequence: 1})
	forwarded, _ := parser.Parse([]byte(messages[1]), schemas.Origin{Sequence: 2})
	require.Contains(t, string(forwarded), key.Hash("phone 7"))
	require.NotContains(t, string(forwarded), "phone 7")
}

func TestARestartAtAnyMessageChangesNoReportThatDependsOnEarlierOnes(t *testing.T) {
	dated := func(ms int) string { return fixture.At(ms).String() }
	overMidnight := func(ms int) string { return wall(ms - 100).UTC().Format("15:04:05.000") }
	for name, c := range map[string]struct {
		mapping  string
		disorder time.Duration
		stamp    func(ms int) string
	}{
		"held levels":  {"hold: 200ms", 0, dated},
		"joined times": {"same_time: 50ms", 45 * time.Millisecond, dated},
		"no dates":     {"hold: 200ms", 0, overMidnight},
	} {
		options := feed.Options{Mapping: parsed(t, "time: t\nue: ue\nserving: srv\nmeasurements: [{cell: cell, rsrp: rsrp}]\n"+c.mapping)}
		times := []int{0, 20, 40, 60, 80, 100, 120, 140, 160, 180}
		send := func(w *wire, from, to int) {
			w.sequence = uint64(from)
			for i := from; i < to; i++ {
				w.send(times[i], fmt.Sprintf(`{"ue":"u","t":%q,"srv":"0","cell":"%d","rsrp":%d}`, c.stamp(times[i]), i%3, -80-i))
				w.flush(times[i])
			}
		}
		whole := newWireWith(t, options, c.disorder)
		send(whole, 0, len(times))
		want, _ := whole.release(1000)
		require.NotEmpty(t, want)
		for cut := 1; cut < len(times); cut++ {
			before, after := newWireWith(t, options, c.disorder), newWireWith(t, options, c.disorder)
			send(before, 0, cut/2)
			snapshot, err := before.Snapshot()
			require.NoError(t, err)
			send(before, cut/2, cut)
			changes, err := before.Changes()
			require.NoError(t, errors.Join(err, after.Restore(snapshot, changes)))
			resumed := cut
			if before.Oldest() > 0 {
				resumed = int(before.Oldest()) - 1
			}
			after.batches = before.batches
			send(after, resumed, len(times))
			got, reasons := after.release(1000)
			require.Equal(t, want, got, "%s, after %d messages", name, cut)
			require.Empty(t, reasons)
		}
	}
}

func TestARestartKeepsTheLabelsThatAUEHasShownSinceTheSnapshot(t *testing.T) {
	before, after := newWire(t, 0), newWire(t, 0)
	before.send(0, report("u", 0, "a"))
	before.send(0, report("v", 0, "a"))
	before.flush(0)
	snapshot, err := before.Snapshot()
	require.NoError(t, err)
	before.send(40, fmt.Sprintf(`{"kind":"a3","ue":"u","time":%q,"target":"b","time_to_trigger_ms":320}`, fixture.At(40)))
	before.flush(40)
	changes, err := before.Changes()
	require.NoError(t, errors.Join(err, after.Restore(snapshot, changes)))

	for _, w := range []*wire{before, after} {
		w.sequence, w.batches = 3, nil
		w.send(80, report("u", 80, "a"))
		w.send(80, report("v", 80, "a"))
		w.flush(80)
	}
	require.Equal(t, schemas.FromA3, after.batches[0].Labelling.Source)
	require.Equal(t, before.batches, after.batches)
}
