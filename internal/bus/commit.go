package bus

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// commit is a stage's place in one partition, with the output that got it there. Only the newest is kept.
type commit struct {
	Version int `json:"version"`
	// Input is the last report message whose output is committed.
	Input uint64 `json:"input"`
	// Snapshot names the stage's state as of message SnapshotInput, which may be earlier than Input.
	Snapshot      string `json:"snapshot,omitempty"`
	SnapshotInput uint64 `json:"snapshot_input,omitempty"`
	// Setting is what the stage runs with from SnapshotInput on.
	Setting string `json:"setting,omitempty"`
	// Receipt is the sink's. One too large for a message is in the object named by ReceiptObject.
	Receipt       []byte `json:"receipt,omitempty"`
	ReceiptObject string `json:"receipt_object,omitempty"`
}

const maxInlineReceipt = 256 << 10

// errFenced means that another worker has committed since this one last looked.
var errFenced = errors.New("another worker has this partition")

// fence is one stage's commit subject for one partition. Every write is a compare-and-set, so of
// two workers that start from the same commit, only one can make the next.
type fence struct {
	bus      *Bus
	subject  string
	revision uint64 // the commit's sequence in its stream
	commit
}

func (b *Bus) readFence(ctx context.Context, stage string, partition int) (*fence, error) {
	f := &fence{bus: b, subject: b.Namespace.StageSubject(schemas.Commits, stage, partition)}
	message, err := b.last(ctx, schemas.Commits, f.subject)
	if err != nil || message.Sequence == 0 {
		return f, err
	}
	f.revision = message.Sequence
	if err := json.Unmarshal(message.Data, &f.commit); err != nil {
		return nil, fmt.Errorf("the message on %s is not a commit: %w", f.subject, err)
	}
	return f, schemas.CheckVersion("the last commit", f.Version)
}

// advance commits the output up to input. A nil snapshot keeps the one before.
func (f *fence) advance(ctx context.Context, input uint64, setting string, receipt, snapshot []byte) (err error) {
	next := commit{Version: schemas.Version, Input: input, Setting: setting, Snapshot: f.Snapshot, SnapshotInput: f.SnapshotInput, Receipt: receipt}
	if snapshot != nil {
		next.SnapshotInput = input
		if next.Snapshot, err = f.put(ctx, snapshot); err != nil {
			return err
		}
	}
	if len(receipt) > maxInlineReceipt {
		next.Receipt = nil
		if next.ReceiptObject, err = f.put(ctx, receipt); err != nil {
			return err
		}
	}
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	ack, err := f.bus.js.Publish(ctx, f.subject, data, jetstream.WithExpectLastSequencePerSubject(f.revision))
	if isOvertaken(err) {
		f.release(ctx, next, f.commit)
		return errFenced
	} else if err != nil {
		return err // it may have been stored all the same, so its objects stay
	}
	f.release(ctx, f.commit, next)
	f.revision, f.commit = ack.Sequence, next
	return nil
}

// isOvertaken reports whether a compare-and-set failed because somebody else wrote first.
func isOvertaken(err error) bool {
	var api *jetstream.APIError
	return errors.As(err, &api) && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

func (f *fence) put(ctx context.Context, data []byte) (string, error) {
	name := f.subject + "." + rand.Text()
	return name, putObject(ctx, f.bus.snapshots, jetstream.ObjectMeta{Name: name}, data)
}

func (f *fence) get(ctx context.Context, name string) ([]byte, error) {
	data, err := getObject(ctx, f.bus.snapshots, name)
	if err == nil {
		return data, nil
	}
	// A newer commit deletes the objects of this one.
	if newest, lastErr := f.bus.last(ctx, schemas.Commits, f.subject); lastErr == nil && newest.Sequence != f.revision {
		return nil, errFenced
	}
	return nil, fmt.Errorf("reading %s: %w", name, err)
}

// release deletes the objects that only the dropped commit names. A failure just wastes space.
func (f *fence) release(ctx context.Context, dropped, kept commit) {
	for _, name := range []string{dropped.Snapshot, dropped.ReceiptObject} {
		if name != "" && name != kept.Snapshot {
			_ = f.bus.snapshots.Delete(ctx, name)
		}
	}
}
