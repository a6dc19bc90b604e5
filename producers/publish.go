// Package producers puts a source's records on the bus, flat out or in real time. Its sub-packages
// are the sources. Of eshop it imports schemas and stage.
package producers

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"eshop/internal/stage"
	"eshop/schemas"
)

// Log is where batches are stored: the bus.
type Log interface {
	// Layout says which shard carries each UE.
	Layout() schemas.Layout
	// MessageBytes is the size that an encoded batch of several records must keep to.
	MessageBytes() int
	// Append returns once the encoded batch is safely at the end of the shard. It does not keep the slice.
	Append(ctx context.Context, shard int, batch []byte) error
}

// settingsKeeper is a Log that keeps the lasting settings for longer than its reports.
type settingsKeeper interface {
	KeepSettings(ctx context.Context, batch []byte) error
}

const (
	// A message is closed at maxMessageBytes. With the largest record on top, it is still under NATS's default 1 MiB.
	maxMessageBytes = 256 << 10
	queuedBatches   = 16
)

// Publish stores a source's records in the log, and returns how many reports were acknowledged.
// When ctx ends the source stops, and all that it has emitted is still stored.
func Publish(ctx context.Context, source stage.Source, log Log) (reports int, err error) {
	group, healthy := errgroup.WithContext(context.WithoutCancel(ctx))
	var stored atomic.Int64
	layout := log.Layout()
	queues := make([]chan *schemas.Batch, layout.Shards)
	for shard := range queues {
		queues[shard] = make(chan *schemas.Batch, queuedBatches)
		group.Go(func() error {
			var data []byte
			return coalesce(queues[shard], func(message *schemas.Batch) error {
				encode := func(records []schemas.Record) (_ []byte, err error) {
					data, err = schemas.AppendBatch(data[:0], &schemas.Batch{Labelling: message.Labelling, Records: records})
					return data, err
				}
				return schemas.SendInParts(message.Records, log.MessageBytes(), encode, func(records []schemas.Record, data []byte) error {
					err := log.Append(healthy, shard, data)
					if err == nil {
						stored.Add(int64((&schemas.Batch{Records: records}).Reports()))
					}
					return err
				})
			})
		})
	}
	sourceErr := source.Produce(ctx, func(batch *schemas.Batch) error {
		if err := keepSettings(healthy, batch, log); err != nil {
			return err
		}
		for shard, records := range split(batch, layout) {
			if len(records) == 0 {
				continue
			}
			if err := stage.Send(healthy, queues[shard], &schemas.Batch{Labelling: batch.Labelling, Records: records}); err != nil {
				return err
			}
		}
		return context.Cause(healthy)
	})
	for _, queue := range queues {
		close(queue)
	}
	err = group.Wait()
	if err == nil {
		err = sourceErr
	}
	return int(stored.Load()), err
}

func keepSettings(ctx context.Context, batch *schemas.Batch, log Log) error {
	keeper, ok := log.(settingsKeeper)
	if !ok {
		return nil
	}
	hasCopies := !batch.Pin.Has(0) // A replay gives each shard the settings that are for all.
	var settings []schemas.Record
	for i := range batch.Records {
		record := &batch.Records[i]
		if record.IsLasting() && (!hasCopies || !record.IsForAll()) {
			settings = append(settings, *record)
		}
	}
	return schemas.SendBatch(&schemas.Batch{Labelling: batch.Labelling, Records: settings}, min(log.MessageBytes(), maxMessageBytes), func(data []byte) error {
		return keeper.KeepSettings(ctx, data)
	})
}

// split gives each shard its UEs' records, and the settings that are for all.
func split(batch *schemas.Batch, layout schemas.Layout) [][]schemas.Record {
	parts := make([][]schemas.Record, layout.Shards)
	records := batch.Records
	for i := range records {
		if records[i].IsForAll() {
			for shard := range parts {
				if batch.Pin.Has(shard) {
					parts[shard] = append(parts[shard], records[i])
				}
			}
			continue
		}
		part := &parts[layout.ShardOf(records[i].UE)]
		if *part == nil {
			*part = make([]schemas.Record, 0, len(records)/layout.Shards*5/4+4)
		}
		*part = append(*part, records[i])
	}
	return parts
}

// coalesce sends whatever has queued up during the last send as one message. It never waits for
// more, so a paced source loses no time and a fast one gets large messages.
func coalesce(queue <-chan *schemas.Batch, send func(*schemas.Batch) error) error {
	var message schemas.Batch
	size := 0
	flush := func() error {
		if len(message.Records) == 0 {
			return nil
		}
		err := send(&message)
		message.Records, size = message.Records[:0], 0
		return err
	}
	for batch := range queue {
		for i := range batch.Records {
			if size >= maxMessageBytes || message.Labelling != batch.Labelling {
				if err := flush(); err != nil {
					return err
				}
			}
			message.Labelling, message.Records = batch.Labelling, append(message.Records, batch.Records[i])
			size += batch.Records[i].MaxEncodedSize()
		}
		if len(queue) == 0 {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return nil
}
