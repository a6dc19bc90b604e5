package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"eshop/schemas"
)

// SettingsBefore calls each with a partition's lasting settings that were stored before its report stream's first message
// after that sequence. A reader that begins there has missed them. The layout is that reader's.
func (b *Bus) SettingsBefore(ctx context.Context, layout schemas.Layout, partition int, after uint64, each func(*schemas.Batch) error) error {
	var until time.Time
	err := b.Retry(ctx, func(ctx context.Context) error {
		next, err := NextIn(ctx, b.Stream(schemas.Reports, partition), b.Namespace.Wildcard(schemas.Reports), after)
		if err == nil {
			until = next.Time
		}
		return err
	})
	if err != nil {
		return err
	}
	reached := errors.New("the rest are in the report stream")
	err = b.ReadAll(ctx, schemas.SettingsLog, func(message Message) error {
		if !until.IsZero() && message.Stored.After(until) {
			return reached
		}
		batch, err := schemas.UnmarshalBatch(message.Data)
		if err != nil {
			return fmt.Errorf("message %d of the stored settings: %w", message.Sequence, err)
		}
		batch.Records = slices.DeleteFunc(batch.Records, func(record schemas.Record) bool {
			return !record.IsForAll() && layout.PartitionOf(record.UE) != partition
		})
		if len(batch.Records) == 0 {
			return nil
		}
		return each(batch)
	})
	if errors.Is(err, reached) {
		return nil
	}
	return err
}
