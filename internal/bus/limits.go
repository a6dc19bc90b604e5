package bus

import (
	"errors"
	"fmt"
	"math"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// readersPerShard allows for three stages, a producer that looks up its UEs, and a worker that is taking over.
const readersPerShard = 5

// limits are what an account allows streams of one number of replicas. A zero is no limit.
type limits struct {
	// streams, of which usedStreams are taken.
	streams, usedStreams int
	// consumers is for each stream.
	consumers int
	// streamBytes bounds the size that a stream can be given. One that has no size is not bounded by it.
	streamBytes int64
	needsSizes  bool
	// freeBytes is what is left for one replica of each stream, if hasQuota.
	hasQuota  bool
	freeBytes int64
}

// tierOf is false if the account can have no stream with that many replicas on disk.
func tierOf(account *jetstream.AccountInfo, replicas int) (jetstream.Tier, bool) {
	tier := account.Tier
	if len(account.Tiers) > 0 {
		tier = account.Tiers[fmt.Sprint("R", replicas)]
	}
	return tier, tier.Limits.MaxStore != 0
}

// limitsOf finds none in an account that is nil, as it is for a user who may not ask about it.
func limitsOf(account *jetstream.AccountInfo, replicas int) limits {
	if account == nil {
		return limits{}
	}
	tier, _ := tierOf(account, replicas)
	quota := tier.Limits.MaxStore
	if len(account.Tiers) == 0 {
		// Without tiers, every replica counts.
		quota /= int64(replicas)
	}
	taken := max(int64(tier.ReservedStore), int64(tier.Store)/int64(replicas))
	// A consumer has one replica, so it counts in that tier.
	lone, _ := tierOf(account, 1)
	return limits{
		streams: max(tier.Limits.MaxStreams, 0), usedStreams: tier.Streams, consumers: max(lone.Limits.MaxConsumers, 0),
		streamBytes: max(tier.Limits.StoreMaxStreamBytes, 0), needsSizes: tier.Limits.MaxBytesRequired,
		hasQuota: tier.Limits.MaxStore > 0, freeBytes: max(quota-taken, 0),
	}
}

// checkTiers fails if the account can have no namespace with that many replicas.
func checkTiers(account *jetstream.AccountInfo, replicas int) error {
	if account == nil {
		return nil
	}
	_, hasStreams := tierOf(account, replicas)
	_, hasConsumers := account.Tiers["R1"]
	switch {
	case !hasStreams && len(account.Tiers) > 0:
		return fmt.Errorf("the NATS account has no file storage in its tier R%d; ask for some, or choose another tier with --replicas", replicas)
	case !hasStreams:
		return errors.New("the NATS account has no file storage (max_file), and eshop keeps its streams in files")
	case !hasConsumers && len(account.Tiers) > 0:
		return errors.New("the NATS account has no tier R1, which eshop's consumers need, as they have one replica; it takes no storage")
	}
	return nil
}

// capped is the size that a stream can be given.
func (l limits) capped(size int64) int64 {
	if l.streamBytes > 0 {
		return min(size, l.streamBytes)
	}
	return size
}

// readersOf is how many readers of every shard fit in at once.
func (l limits) readersOf(layout schemas.Layout) int {
	if l.consumers == 0 {
		return math.MaxInt
	}
	return l.consumers / shardsPerStream(layout)
}

func shardsPerStream(layout schemas.Layout) int {
	return (layout.Shards + layout.Streams - 1) / layout.Streams
}

// fit returns the layout and the sizes of a new namespace, or says what the account lacks. It changes only what the config leaves open.
func (l limits) fit(config Config) (schemas.Layout, sizes, error) {
	layout := config.Layout.Completed()
	if err := layout.Validate(); err != nil {
		return layout, nil, err
	}
	if config.Layout.Streams == 0 {
		// Consumers and sizes are limited for each stream, so more streams allow more of both.
		for layout.Streams < layout.Shards && (l.readersOf(layout) < readersPerShard || l.checkRetention(layout, config.Retention) != nil) {
			layout.Streams++
		}
		for layout.Streams > 1 && (l.checkStreams(layout) != nil || l.checkStorage(layout, config.Retention) != nil) {
			layout.Streams--
		}
	}
	return layout, l.sizesOf(layout, config.Retention), l.check(layout, config.Retention)
}

// check names every limit that is in the way, so that one request to the server's operator is enough.
func (l limits) check(layout schemas.Layout, retention int64) error {
	return errors.Join(l.checkStreams(layout), l.checkConsumers(layout), l.checkRetention(layout, retention), l.checkStorage(layout, retention))
}

func (l limits) checkStreams(layout schemas.Layout) error {
	needed := streamsOf(layout)
	if l.streams == 0 || l.usedStreams+needed <= l.streams {
		return nil
	}
	advice := "no namespace has fewer"
	if layout.Streams > 1 {
		advice = fmt.Sprintf("--streams 1 lowers that to %d", streamsOf(schemas.DefaultLayout))
	}
	return fmt.Errorf("it needs %d streams, and the NATS account allows %d (max_streams), of which %d are taken; %s", needed, l.streams, l.usedStreams, advice)
}

func (l limits) checkConsumers(layout schemas.Layout) error {
	if l.readersOf(layout) > 0 {
		return nil
	}
	enough := layout
	enough.Streams = (layout.Shards + l.consumers - 1) / l.consumers
	return fmt.Errorf("each stage needs %d consumers of a report stream, and the NATS account allows %d (max_consumers); --streams %d, which takes %d streams in all, lets one stage run at a time",
		shardsPerStream(layout), l.consumers, enough.Streams, streamsOf(enough))
}

func (l limits) checkRetention(layout schemas.Layout, retention int64) error {
	share := shareOf(retention, layout.Streams)
	switch {
	case l.capped(minRetention) < minRetention:
		return fmt.Errorf("it needs streams of %d MiB, and the NATS account allows %d bytes for each (disk_max_stream_bytes)", minRetention>>20, l.streamBytes)
	case retention == Unlimited && l.needsSizes:
		return errors.New("the NATS account requires a size for every stream (max_bytes_required), so --retention cannot be unlimited")
	case l.capped(share) < share:
		return fmt.Errorf("the NATS account allows %d MiB for each stream (disk_max_stream_bytes), so with --streams %d the most is --retention %dMiB",
			l.streamBytes>>20, layout.Streams, l.streamBytes*int64(layout.Streams)>>20)
	}
	return nil
}

func (l limits) checkStorage(layout schemas.Layout, retention int64) error {
	needed := l.sizesOf(layout, retention).total(layout)
	if !l.hasQuota || needed <= l.freeBytes {
		return nil
	}
	advice := "no namespace takes less"
	if retention > 0 {
		advice = "lower --retention, or leave it out to take what fits"
	} else if layout.Streams > 1 {
		advice = "a lower --streams takes less"
	}
	return fmt.Errorf("it needs %d MiB of storage for each replica, and the NATS account has %d MiB free for each (max_file); %s", needed>>20, l.freeBytes>>20, advice)
}
