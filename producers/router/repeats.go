package router

import (
	"context"
	"slices"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/schemas"
)

// repeatedSettings are those that were stored after a leader's last commit. Its successor reads their messages again, and to
// store them again would undo what has followed them.
type repeatedSettings struct {
	layout schemas.Layout
	// last is the last message that they may come from.
	last uint64
	// counts has each shard's records, by their digests.
	counts []map[string]int
}

// findRepeatedSettings reads what has been stored since the intent, which may be nil.
func findRepeatedSettings(ctx context.Context, connection *bus.Bus, intent *checkpoint.Intent) (repeatedSettings, error) {
	if intent == nil || len(intent.Ends) != connection.Layout.Shards {
		return repeatedSettings{}, nil
	}
	found := repeatedSettings{connection.Layout, intent.Last, make([]map[string]int, len(intent.Ends))}
	err := bus.Each(len(intent.Ends), func(shard int) error {
		found.counts[shard] = map[string]int{}
		last, err := connection.LastOn(ctx, connection.Stream(schemas.Reports, shard), connection.ReportSubject(shard))
		if err != nil {
			return err
		}
		reader := bus.Reader{
			Bus: connection, Stream: connection.Stream(schemas.Reports, shard), Subject: connection.ReportSubject(shard),
			After: bus.Offset{Sequence: intent.Ends[shard]}, End: last.Sequence, FromOldest: true,
		}
		return reader.Each(ctx, func(message bus.Message) error {
			countSettings(found.counts[shard], message)
			return nil
		})
	})
	return found, err
}

// countSettings passes over a message that is no batch, which the stages tell of.
func countSettings(counts map[string]int, message bus.Message) {
	batch, err := message.Batch()
	if err != nil {
		return
	}
	for i := range batch.Records {
		if batch.Records[i].Kind == schemas.KindSettings {
			counts[digest(batch.Records[i])]++
		}
	}
}

// endBefore is told of each message, as one that is new may mean to repeat settings.
func (s *repeatedSettings) endBefore(sequence uint64) {
	if sequence > s.last {
		s.counts = nil
	}
}

func (s *repeatedSettings) drop(batches []*schemas.Batch) {
	if s.counts == nil {
		return
	}
	for _, batch := range batches {
		batch.Records = slices.DeleteFunc(batch.Records, s.take)
	}
}

// take reports whether each of the record's shards has a copy that no earlier record has been matched with.
func (s *repeatedSettings) take(record schemas.Record) bool {
	if record.Kind != schemas.KindSettings {
		return false
	}
	key, isEverywhere := digest(record), true
	for shard, counts := range s.counts {
		if record.IsForAll() || shard == s.layout.ShardOf(record.UE) {
			isEverywhere = isEverywhere && counts[key] > 0
			counts[key]--
		}
	}
	return isEverywhere
}
