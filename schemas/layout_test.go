package schemas_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/schemas"
)

func TestTheDefaultsOfALayout(t *testing.T) {
	for asked, want := range map[schemas.Layout]schemas.Layout{
		{}:                             schemas.DefaultLayout,
		{Partitions: 24}:               {Partitions: 24, Shards: 24, Streams: 1},
		{Partitions: 96}:               {Partitions: 96, Shards: 16, Streams: 3},
		{Partitions: 100}:              {Partitions: 100, Shards: 20, Streams: 4},
		{Partitions: 256}:              {Partitions: 256, Shards: 16, Streams: 8},
		{Partitions: 1024}:             {Partitions: 1024, Shards: 64, Streams: 32},
		{Partitions: 256, Streams: 32}: {Partitions: 256, Shards: 32, Streams: 32},
		{Shards: 64}:                   {Partitions: 64, Shards: 64, Streams: 2},
	} {
		require.Equal(t, want, asked.Completed())
	}
	for partitions := schemas.Partitions; partitions <= schemas.MaxPartitions; partitions++ {
		require.NoError(t, schemas.Layout{Partitions: partitions}.Completed().Validate())
	}
	for _, bad := range []schemas.Layout{{Partitions: 15}, {Partitions: 1025}, {Partitions: -1}, {Streams: 17}, {Streams: -1}, {Partitions: 24, Shards: 16}} {
		require.Error(t, bad.Completed().Validate(), "%+v", bad)
	}
}

func TestSplittingGivesEachPartitionItsRecordsInOrder(t *testing.T) {
	reports := fixture.Drives(t, 1, time.Second)
	fixture.Check(t, func(t *rapid.T) {
		layout := schemas.Layout{Partitions: 16 * rapid.IntRange(1, 16).Draw(t, "partitions in a shard")}.Completed()
		var ues []string
		for i := 0; len(ues) < 8; i++ {
			ue := fmt.Sprint("phone ", i)
			if layout.ShardOf(ue) == 5 {
				ues = append(ues, ue)
			}
		}
		whole := &schemas.Batch{Labelling: reports.Labelling}
		for _, record := range reports.Records[:rapid.IntRange(1, 20).Draw(t, "records")] {
			record.UE = rapid.SampledFrom(ues).Draw(t, "ue")
			if rapid.IntRange(0, 30).Draw(t, "kind") == 30 {
				record = schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{OffsetDB: new(float32(2))}}
			}
			whole.Records = append(whole.Records, record)
		}
		data, err := schemas.MarshalBatch(whole)
		require.NoError(t, err)
		whole, err = schemas.UnmarshalBatch(data)
		require.NoError(t, err)

		splitter := schemas.Splitter{Layout: layout}
		for i, part := range splitter.Split(data) {
			want := slices.DeleteFunc(slices.Clone(whole.Records), func(r schemas.Record) bool {
				return r.UE != "" && layout.PartitionOf(r.UE) != 5+i*layout.Shards
			})
			if len(want) == 0 {
				require.Nil(t, part)
				continue
			}
			got, err := schemas.UnmarshalBatch(part)
			require.NoError(t, err)
			require.Equal(t, whole.Labelling, got.Labelling)
			require.Equal(t, want, got.Records)
		}

		broken := data[:len(data)-1]
		parts := splitter.Split(broken)
		require.Equal(t, [][]byte{broken}, slices.DeleteFunc(parts, func(part []byte) bool { return part == nil }))
	})
}
