// Package checkpoint stores a stage's offset and state for each partition. Every commit is a compare-and-set, which fences
// out a worker that has been replaced. Of eshop it imports schemas and bus.
package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/schemas"
)

// Commit is a stage's place in one partition, with the output that got it there. Only the newest is kept.
type Commit struct {
	Version int `json:"version"`
	// Partitions is how many the stage had when it took this one. The first release, which had 16, does not say.
	Partitions int `json:"partitions,omitempty"`
	// IsByShard is for a stage whose partitions are the shards, however many the namespace has.
	IsByShard bool `json:"by_shard,omitempty"`
	// IsDivided is for a shard whose partitions' commits are in force. IsMerged is for a partition that has stopped for a merge.
	IsDivided bool `json:"divided,omitempty"`
	IsMerged  bool `json:"merged,omitempty"`
	// Division is the revision of the whole shard's commit from which a partition's was prepared.
	Division uint64 `json:"division,omitempty"`
	// Input is the last message whose output is committed.
	Input   bus.Offset  `json:"input"`
	Serials bus.Serials `json:"serials,omitzero"`
	// Snapshot is the stage's state as of message SnapshotInput, which may be earlier than Input.
	Snapshot      *Blob      `json:"snapshot,omitempty"`
	SnapshotInput bus.Offset `json:"snapshot_input"`
	// Setting is what the stage has run with since message SettingInput, which is no later than SnapshotInput.
	Setting      string `json:"setting,omitempty"`
	SettingInput uint64 `json:"setting_input,omitempty"`
	// Holds keeps the reports after SnapshotInput from being purged.
	Holds bool `json:"holds,omitempty"`
	// Receipt is the sink's. One too large for a message is in ReceiptBlob.
	Receipt     []byte `json:"receipt,omitempty"`
	ReceiptBlob *Blob  `json:"receipt_blob,omitempty"`
	// Receipts is the number of the newest receipt, and Delivered the sequence of the last output of the commits before this one.
	// A number is at least its input's time of storing, so that it can be compared with a commit that has none.
	// With them, a worker can tell what a power cut has taken.
	Receipts  uint64 `json:"receipts,omitempty"`
	Delivered uint64 `json:"delivered,omitempty"`
	// Changes is what a router must know at Input besides its Snapshot. It cannot read the messages between again, as it may have erased them.
	Changes []byte `json:"changes,omitempty"`
	// Adopted is the last message whose output may be in files that were kept after a power cut.
	Adopted uint64 `json:"adopted,omitempty"`
	// Taken is the last message that a router has been given. It is past Input while some reports wait.
	Taken uint64 `json:"taken,omitempty"`
	// Intent is set while a router may have stored settings from after Taken.
	Intent *Intent `json:"intent,omitempty"`
	// Inbox is what a router reads. IsRetired means that nobody waits for that router.
	Inbox     *InboxSource `json:"inbox,omitempty"`
	IsRetired bool         `json:"retired,omitempty"`
}

func (c *Commit) HasReceipt() bool { return len(c.Receipt) > 0 || c.ReceiptBlob != nil }

// MayOweOutput reports whether some output of the input up to end may be undelivered. A receipt that follows a
// Checkpoint of the end is of later input.
func (c *Commit) MayOweOutput(end uint64) bool {
	return c.HasReceipt() && c.SnapshotInput.Sequence < end
}

const (
	maxInlineReceipt = 256 << 10
	// commitBytes is more than a commit takes without its receipt.
	commitBytes = 3 << 10
)

// Store is one stage's commit subject for one partition. Every write is a compare-and-set, so of
// two workers that start from the same commit, only one can make the next.
type Store struct {
	conn      *bus.Bus
	stage     string
	partition int
	// Revision is the commit's sequence in its stream.
	Revision uint64
	Commit
}

func (s *Store) subject() string {
	return s.conn.Namespace.StageSubject(s.conn.Part(schemas.Commits, s.partition), s.stage, s.partition)
}

func (s *Store) stream(topic schemas.Topic) jetstream.Stream {
	return s.conn.Stream(topic, s.partition)
}

// Open reads the newest commit. Its Revision is 0 if there is none.
func Open(ctx context.Context, conn *bus.Bus, stage string, partition int) (*Store, error) {
	s := &Store{conn: conn, stage: stage, partition: partition}
	message, err := bus.LastIn(ctx, s.stream(schemas.Commits), s.subject())
	if err != nil || message.Sequence == 0 {
		return s, err
	}
	s.Revision = message.Sequence
	var stated struct{ Version int }
	err = json.Unmarshal(message.Data, &stated)
	if err == nil {
		if err := schemas.CheckVersion("the last commit", stated.Version); err != nil {
			return nil, err
		}
		err = json.Unmarshal(message.Data, &s.Commit)
	}
	if err != nil {
		return nil, fmt.Errorf("the message on %s is not a commit: %w", s.subject(), err)
	}
	return s, nil
}

// Update makes the next commit: the last one without its receipt, as change leaves it.
func (s *Store) Update(ctx context.Context, change func(next *Commit)) (err error) {
	next := s.Commit
	next.Version, next.Receipt, next.ReceiptBlob = schemas.Version, nil, nil
	change(&next)
	// JSON holds the receipt in base64.
	if len(next.Receipt) > min(maxInlineReceipt, (s.conn.MessageBytes()-commitBytes)*3/4) {
		next.ReceiptBlob, err = s.Put(ctx, next.Receipt)
		if err != nil {
			return err
		}
		next.Receipt = nil
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return s.withRoom(ctx, schemas.Commits, func() error {
		revision, err := s.conn.PublishAfter(ctx, s.Revision, &nats.Msg{Subject: s.subject(), Data: data})
		if err == nil {
			s.Revision, s.Commit = revision, next
		}
		return err
	})
}

func (s *Store) withRoom(ctx context.Context, topic schemas.Topic, write func() error) error {
	return s.conn.WithRoom(ctx, s.conn.Namespace.Stream(s.conn.Part(topic, s.partition)), write)
}

// FencedOr returns bus.ErrFenced for any failure of a worker that has been replaced: its successor deletes its files and snapshots.
func (s *Store) FencedOr(ctx context.Context, failure error) error {
	if failure == nil || bus.IsPassing(failure) || ctx.Err() != nil {
		return failure
	}
	newest, err := s.conn.LastOn(ctx, s.stream(schemas.Commits), s.subject())
	if err == nil && newest.Sequence != s.Revision {
		return bus.ErrFenced
	}
	return failure
}

// Stages lists those that have ever committed in the first stream, which has every stage's first partition.
func Stages(ctx context.Context, conn *bus.Bus) ([]string, error) {
	all := conn.Namespace.Wildcard(schemas.Commits)
	info, err := conn.State(ctx, conn.Stream(schemas.Commits, 0), jetstream.WithSubjectFilter(all))
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for subject := range info.State.Subjects {
		name, _, _ := strings.Cut(strings.TrimPrefix(subject, strings.TrimSuffix(all, ">")), ".")
		names[name] = true
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// InboxSource is what a router reads. It is kept in the router's commit, so that others can tell how far behind the router is.
type InboxSource struct {
	Stream  string `json:"stream"`
	Subject string `json:"subject"`
}

// Intent tells a router's successor where to look for the settings that it has stored since its last commit.
type Intent struct {
	// Last is the last message that they may come from.
	Last uint64 `json:"last"`
	// Ends has each shard's last report message from before them.
	Ends []uint64 `json:"ends"`
}
