package replay

import (
	"cmp"
	"context"
	"math"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// Stream replays what a namespace holds now. It passes over a broken message, as the stages did.
func Stream(connection *bus.Bus, log zerolog.Logger) Origin {
	read := func(ctx context.Context, shard int, selection *Selection, emit func(*schemas.Batch) error) error {
		oldest, err := connection.Oldest(ctx, shard)
		if err != nil {
			return err
		}
		first := max(oldest, selection.FromSequence)
		if first > 1 {
			if err := connection.SettingsBefore(ctx, connection.Layout.ByShard(), shard, first-1, emit); err != nil {
				return err
			}
		}
		return connection.ReadShard(ctx, shard, selection.FromSequence, cmp.Or(selection.ToSequence, math.MaxUint64), func(message bus.Message) error {
			batch, err := message.Batch()
			if err != nil {
				log.Warn().Msgf("passed over message %d, which is broken: %v", message.Sequence, err)
				return nil
			}
			return emit(batch)
		})
	}
	return Origin{Shards: connection.Layout.Shards, Read: read}
}

// Archive replays the files that 'eshop archive' has written.
func Archive(archive *dataset.Archive) Origin {
	read := func(_ context.Context, shard int, selection *Selection, emit func(*schemas.Batch) error) error {
		const batchRecords = 1 << 10
		batch := new(schemas.Batch)
		for _, path := range archive.Files[shard] {
			err := dataset.ReadArchive(path, func(archived dataset.Archived) (err error) {
				if len(batch.Records) == batchRecords || batch.Labelling != archived.Labelling {
					err, batch = emit(batch), &schemas.Batch{Labelling: archived.Labelling}
				}
				isEarlierSetting := archived.Kind == schemas.KindSettings && archived.Sequence < selection.FromSequence
				if selection.hasMessage(archived.Sequence) || isEarlierSetting {
					batch.Records = append(batch.Records, archived.Record)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		return emit(batch)
	}
	return Origin{Shards: len(archive.Files), Read: read}
}
