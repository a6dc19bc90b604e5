package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// commit is a stage's place in one partition, with the output that got it there. Only the newest is kept.
type commit struct {
	Version int `json:"version"`
	// Input is the last message whose output is committed.
	Input   mark    `json:"input"`
	Serials serials `json:"serials,omitzero"`
	// Snapshot is the stage's state as of message SnapshotInput, which may be earlier than Input.
	Snapshot      *blob `json:"snapshot,omitempty"`
	SnapshotInput mark  `json:"snapshot_input"`
	// Setting is what the stage has run with since message SettingInput, which is no later than SnapshotInput.
	Setting      string `json:"setting,omitempty"`
	SettingInput uint64 `json:"setting_input,omitempty"`
	// Holds keeps the reports after SnapshotInput from being purged.
	Holds bool `json:"holds,omitempty"`
	// Receipt is the sink's. One too large for a message is in ReceiptBlob.
	Receipt     []byte `json:"receipt,omitempty"`
	ReceiptBlob *blob  `json:"receipt_blob,omitempty"`
	// Receipts is the number of the newest receipt, and Delivered the sequence of the last output of the commits before this one.
	// With them, a worker can tell what a power cut has taken.
	Receipts  uint64 `json:"receipts,omitempty"`
	Delivered uint64 `json:"delivered,omitempty"`
	// Inbox is what a router reads. IsRetired means that nobody waits for that router.
	Inbox     *inboxSource `json:"inbox,omitempty"`
	IsRetired bool         `json:"retired,omitempty"`
}

func (c *commit) hasReceipt() bool { return len(c.Receipt) > 0 || c.ReceiptBlob != nil }

// mayOweOutput reports whether some output of the input up to end may be undelivered. A receipt that follows a
// checkpoint of the end is of later input.
func (c *commit) mayOweOutput(end uint64) bool {
	return c.hasReceipt() && c.SnapshotInput.Sequence < end
}

const maxInlineReceipt = 256 << 10

// errFenced means that another worker has written since this one last looked.
var errFenced = errors.New("another worker has this partition")

// fence is one stage's commit subject for one partition. Every write is a compare-and-set, so of
// two workers that start from the same commit, only one can make the next.
type fence struct {
	bus       *Bus
	stage     string
	partition int
	revision  uint64 // the commit's sequence in its stream
	commit
}

func (f *fence) subject() string {
	return f.bus.Namespace.StageSubject(schemas.Commits, f.stage, f.partition)
}

func (b *Bus) readFence(ctx context.Context, stage string, partition int) (*fence, error) {
	f := &fence{bus: b, stage: stage, partition: partition}
	message, err := b.last(ctx, schemas.Commits, f.subject())
	if err != nil || message.Sequence == 0 {
		return f, err
	}
	f.revision = message.Sequence
	var stated struct{ Version int }
	if err = json.Unmarshal(message.Data, &stated); err == nil {
		if err := schemas.CheckVersion("the last commit", stated.Version); err != nil {
			return nil, err
		}
		err = json.Unmarshal(message.Data, &f.commit)
	}
	if err != nil {
		return nil, fmt.Errorf("the message on %s is not a commit: %w", f.subject(), err)
	}
	return f, nil
}

// advance makes the next commit: the last one without its receipt, as change leaves it.
func (f *fence) advance(ctx context.Context, change func(next *commit)) (err error) {
	next := f.commit
	next.Version, next.Receipt, next.ReceiptBlob = schemas.Version, nil, nil
	if change(&next); len(next.Receipt) > maxInlineReceipt {
		if next.ReceiptBlob, err = f.put(ctx, next.Receipt); err != nil {
			return err
		}
		next.Receipt = nil
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	revision, err := f.bus.publishAfter(ctx, f.revision, &nats.Msg{Subject: f.subject(), Data: data})
	if err == nil {
		f.revision, f.commit = revision, next
	}
	return err
}

// publishAfter stores the message if its subject's last still has that sequence. After any error but
// errFenced, it may have been stored all the same.
func (b *Bus) publishAfter(ctx context.Context, last uint64, message *nats.Msg) (sequence uint64, err error) {
	var options []jetstream.PublishOpt
	if isFencing {
		options = append(options, jetstream.WithExpectLastSequencePerSubject(last))
	}
	ack, err := b.js.PublishMsg(ctx, message, options...)
	if hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant) {
		return 0, errFenced
	} else if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// blame returns errFenced for any failure of a worker that has been replaced: its successor deletes its files and snapshots.
func (f *fence) blame(ctx context.Context, failure error) error {
	if failure == nil || IsPassing(failure) || ctx.Err() != nil {
		return failure
	}
	if newest, err := f.bus.lastOn(ctx, schemas.Commits, f.subject()); err == nil && newest.Sequence != f.revision {
		return errFenced
	}
	return failure
}
