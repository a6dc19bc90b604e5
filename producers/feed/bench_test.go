package feed_test

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func BenchmarkRead(b *testing.B) {
	for name, ues := range map[string]int{"feed.parquet": 200, "feed.csv": 40, "feed.jsonl": 20} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), name)
			writer, err := feed.Create(path)
			require.NoError(b, err)
			require.NoError(b, fixture.Simulator(b, "base: paper-los", sim.Config{UEs: ues, Duration: 30 * time.Second, ByUE: true}).Produce(b.Context(), writer.Write))
			require.NoError(b, writer.Commit())
			for b.Loop() {
				opened, err := feed.Open(b.Context(), []string{path}, feed.Options{})
				require.NoError(b, err)
				require.NoError(b, opened.Produce(b.Context(), func(*schemas.Batch) error { return nil }))
				opened.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*ues*750*36), "ns/row")
		})
	}
}

func BenchmarkMessages(b *testing.B) {
	var messages [][]byte
	for _, record := range fixture.Drives(b, 100, 4*time.Second).Records {
		message, err := json.Marshal(schemas.VersionedRecord{Version: schemas.Version, Record: record})
		require.NoError(b, err)
		messages = append(messages, message)
	}
	for b.Loop() {
		live, err := feed.NewLive("router", feed.Options{}, feed.Timing{Idle: time.Hour}, new(feed.Tally))
		require.NoError(b, cmp.Or(err, live.ExpectMessages()))
		for i, message := range messages {
			require.NoError(b, live.Message(message, schemas.Origin{Sequence: uint64(i + 1)}, wall(0)))
			if i%256 == 0 {
				live.Release(wall(0), false)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(messages)), "ns/report")
}
