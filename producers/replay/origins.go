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
	return func(ctx context.Context, partition int, selection *Selection, emit func(*schemas.Batch) error) error {
		oldest, err := connection.Oldest(ctx)
		if err != nil {
			return err
		}
		first := max(oldest, selection.FromSequence)
		if first > 1 {
			if err := connection.SettingsBefore(ctx, partition, first-1, emit); err != nil {
				return err
			}
		}
		return connection.ReadPartition(ctx, partition, selection.FromSequence, cmp.Or(selection.ToSequence, math.MaxUint64), func(message bus.Message) error {
			batch, err := message.Batch()
			if err != nil {
				log.Warn().Msgf("passed over message %d, which is broken: %v", message.Sequence, err)
				return nil
			}
			return emit(batch)
		})
	}
}

// Archive replays the files that 'eshop archive' has written.
func Archive(archive *dataset.Archive) Origin {
	return func(_ context.Context, partition int, selection *Selection, emit func(*schemas.Batch) error) error {
		const batchRecords = 1 << 10
		batch := new(schemas.Batch)
		for _, path := range archive.Files[partition] {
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
}
