package checkpoint

import (
	"context"
	"slices"
	"strings"

	"eshop/internal/bus"
	"eshop/schemas"
)

// A stage has one commit for a whole shard. While several workers share the shard, that commit says that it is divided,
// and each partition has a commit of its own. At any other time those are not in force.

// partSuffix follows the stage's name in the subjects of a divided shard's partitions.
const partSuffix = ".part"

// OpenPart is Open for one partition of a divided shard.
func OpenPart(ctx context.Context, conn *bus.Bus, stage string, partition int) (*Store, error) {
	return Open(ctx, conn, stage+partSuffix, partition)
}

// IsPart is false for the commit of a whole shard.
func (s *Store) IsPart() bool { return strings.HasSuffix(s.stage, partSuffix) }

// Partition is the number of its partition, or of its shard.
func (s *Store) Partition() int { return s.partition }

// OpenParts is OpenPart for all of a shard's partitions, of so many in the stage.
func OpenParts(ctx context.Context, conn *bus.Bus, stage string, shard, partitions int) ([]*Store, error) {
	stores := make([]*Store, min(partitions, schemas.MaxPartitions)/conn.Layout.Shards)
	err := bus.Each(len(stores), func(i int) (err error) {
		stores[i], err = OpenPart(ctx, conn, stage, shard+i*conn.Layout.Shards)
		return err
	})
	return stores, err
}

// OpenShard returns the commits that are in force for a shard: its own, or those of its partitions.
func OpenShard(ctx context.Context, conn *bus.Bus, stage string, shard int) ([]*Store, error) {
	whole, err := Open(ctx, conn, stage, shard)
	for err == nil && whole.IsDivided {
		// The connection's own layout may be from before a repartitioning.
		parts, err := OpenParts(ctx, conn, stage, shard, whole.Partitions)
		if err != nil {
			return nil, err
		}
		// If the shard has been merged meanwhile, they may be those of a division that is only being prepared.
		revision := whole.Revision
		whole, err = Open(ctx, conn, stage, shard)
		if err != nil || whole.Revision == revision {
			return parts, err
		}
	}
	return []*Store{whole}, err
}

// OpenAll is OpenShard for every shard.
func OpenAll(ctx context.Context, conn *bus.Bus, stage string) ([]*Store, error) {
	return OpenWhere(ctx, conn, stage, func(int) bool { return true })
}

// OpenWhere is OpenShard for the shards that are wanted.
func OpenWhere(ctx context.Context, conn *bus.Bus, stage string, isWanted func(shard int) bool) ([]*Store, error) {
	byShard := make([][]*Store, conn.Layout.Shards)
	err := bus.Each(len(byShard), func(shard int) (err error) {
		if isWanted(shard) {
			byShard[shard], err = OpenShard(ctx, conn, stage, shard)
		}
		return err
	})
	return slices.Concat(byShard...), err
}
