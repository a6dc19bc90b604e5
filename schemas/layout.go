package schemas

import (
	"fmt"
	"hash/crc32"
	"unsafe"
)

const (
	// Partitions is how many a namespace has by default, and at least.
	Partitions = 16
	// MaxPartitions is the most that have been tested.
	MaxPartitions = 1024
	// partitionsPerShard bounds how much a worker with a single partition reads for nothing.
	partitionsPerShard = 16
	// partitionsPerStream gives a stream about as much as its leader can store while each partition keeps a tenth of a core busy.
	partitionsPerStream = 32
)

// Layout is how a namespace divides its UEs.
//
// A partition is what one worker serves. A shard is one subject of reports, and carries those of several partitions.
// A message costs the bus far more than a report does, so a subject for each partition would multiply that cost.
type Layout struct {
	// Partitions is a multiple of Shards.
	Partitions int `json:"partitions"`
	Shards     int `json:"shards"`
	// Streams is how many streams share the shards.
	Streams int `json:"streams"`
}

// DefaultLayout is also that of every namespace that states none.
var DefaultLayout = Layout{Partitions: Partitions, Shards: Partitions, Streams: 1}

// Completed fills in whatever is zero, for a new namespace.
func (l Layout) Completed() Layout {
	if l.Partitions == 0 {
		l.Partitions = max(Partitions, l.Shards)
	}
	if l.Shards == 0 {
		l.Shards = max(Partitions, l.Streams, l.Partitions/partitionsPerShard)
		for l.Shards < l.Partitions && l.Partitions%l.Shards != 0 {
			l.Shards++
		}
	}
	if l.Streams == 0 {
		l.Streams = min((l.Partitions+partitionsPerStream-1)/partitionsPerStream, l.Shards)
	}
	return l
}

// Validate checks a layout that is complete.
func (l Layout) Validate() error {
	switch {
	case l.Partitions < Partitions || l.Partitions > MaxPartitions:
		return fmt.Errorf("a namespace has %d to %d partitions, not %d", Partitions, MaxPartitions, l.Partitions)
	case l.Streams < 1 || l.Streams > min(l.Shards, l.Partitions):
		return fmt.Errorf("%d partitions can be in 1 to %d streams, not %d", l.Partitions, min(l.Shards, l.Partitions), l.Streams)
	case l.Partitions%l.Shards != 0:
		return fmt.Errorf("the reports travel in %d shards, so the partitions must be a multiple of that, which %d is not", l.Shards, l.Partitions)
	}
	return nil
}

// ByShard is the layout for a stage whose partitions are the shards themselves.
func (l Layout) ByShard() Layout {
	l.Partitions = l.Shards
	return l
}

// PartitionOf places a UE.
func (l Layout) PartitionOf(ue string) int { return int(hash(ue) % uint32(l.Partitions)) }

// ShardOf is the shard that carries a UE's records.
func (l Layout) ShardOf(ue string) int { return int(hash(ue) % uint32(l.Shards)) }

// Shard is the one that carries a partition. A shard's first partition has the same number as the shard.
func (l Layout) Shard(partition int) int { return partition % l.Shards }

// Stream is the number of the stream that holds a partition or a shard.
func (l Layout) Stream(partition int) int { return l.Shard(partition) % l.Streams }

// PartitionOf places a UE in the default layout.
func PartitionOf(ue string) int { return DefaultLayout.PartitionOf(ue) }

// hash is CRC-32 (IEEE), which is in every language's standard library. A plain conversion would put a copy of each id on the heap.
func hash(ue string) uint32 {
	return crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(ue), len(ue)))
}
