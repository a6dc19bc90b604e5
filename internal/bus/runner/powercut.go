package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

// A server syncs its streams to disk only now and then, and each on its own. After a power cut any of them may
// have lost its end. This file handles lost commits and lost output; repairOffset handles lost reports.

// lastOutput returns the partition's newest trigger or announcement, which has sequence 0 if there is none.
func (o outbox[O]) lastOutput(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	if o.Topic == "" {
		return new(jetstream.RawStreamMsg), nil
	}
	return bus.LastIn(ctx, o.conn.Stream(o.Topic, o.number), o.subjectIn(o.Topic))
}

// catchUpWithOutput moves the commit on if the stream holds output of later commits that have been lost, so that
// the output is not repeated. That message must have been read before the commit was.
func (o outbox[O]) catchUpWithOutput(ctx context.Context, last *jetstream.RawStreamMsg) error {
	_, hasJournal := o.sink.(stage.Journal)
	delivery := deliveryOf(last)
	isAhead := last.Sequence > o.store.Delivered && delivery.revision > o.store.Revision
	if hasJournal || o.store.Revision == 0 || !isAhead || delivery.input.Sequence == 0 {
		return nil
	}
	o.conn.Logger.Warn().Msgf("partition %d: its last commits were lost, as in a power cut; going on after the last of its %s", o.number, o.Topic)
	return o.store.Update(ctx, func(next *checkpoint.Commit) {
		next.Input, next.Serials, next.Delivered = delivery.input, bus.Serials{Partial: true}, last.Sequence
	})
}

// lastOutputOfOtherForm is lastOutput for the whole shard if this is one of its partitions, and else for those partitions.
func (o outbox[O]) lastOutputOfOtherForm(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	if o.Topic == "" || len(o.parts) == 0 {
		return new(jetstream.RawStreamMsg), nil
	}
	subject := o.conn.Namespace.Subject(o.Topic, o.shard.number)
	if !o.isPart() {
		subject += ".*"
	}
	return bus.LastIn(ctx, o.conn.Stream(o.Topic, o.number), subject)
}

// checkForm reports it if the commit of a division or a merge has been lost, and output has followed that. Triggers are then passed
// over rather than repeated. That message must have been read before the commit was.
func (o outbox[O]) checkForm(ctx context.Context, other *jetstream.RawStreamMsg) error {
	input := deliveryOf(other).input
	if o.store.Input.Stored == 0 || input.Stored <= o.store.Input.Stored {
		return nil
	}
	what := fmt.Sprintf("the commit that divided or merged its shard was lost, as in a power cut, so its %s up to message %d may be repeated or missing", o.Topic, input.Sequence)
	if err := o.reportGap(ctx, o.store.Input.Sequence, what); err != nil {
		return err
	}
	if _, hasJournal := o.sink.(stage.Journal); hasJournal {
		return nil
	}
	return o.store.Update(ctx, func(next *checkpoint.Commit) { next.Input, next.Serials = input, bus.Serials{Partial: true} })
}

// checkOutputTail reports it if the stream no longer has the last output that it acknowledged.
func (o outbox[O]) checkOutputTail(ctx context.Context, last *jetstream.RawStreamMsg) error {
	acknowledged := max(o.store.Delivered, o.delivered)
	if o.Topic == "" || last.Sequence >= acknowledged {
		return nil
	}
	// The commit was read after that message, and may simply be newer.
	last, err := o.lastOutput(ctx)
	if err != nil {
		return err
	}
	info, err := o.conn.State(ctx, o.conn.Stream(o.Topic, o.number))
	if err != nil || last.Sequence >= acknowledged || info.State.FirstSeq > acknowledged {
		return err
	}
	return o.reportGap(ctx, o.store.Input.Sequence, fmt.Sprintf("the stream of %s has lost this partition's messages after number %d, as in a power cut", o.Topic, last.Sequence))
}

// lostReceipts are those that the sink has revealed, and whose commits the server no longer has.
type lostReceipts struct {
	receipts [][]byte
	// last is the number of the sink's newest receipt.
	last uint64
}

// readJournal must come before the claim's commit. If that succeeds, no other worker has committed meanwhile.
func (o outbox[O]) readJournal() (lost lostReceipts, err error) {
	journal, hasJournal := o.sink.(stage.Journal)
	if !hasJournal {
		return lost, nil
	}
	lost.receipts, lost.last, err = journal.Recover(cmp.Or(o.store.Receipts, uint64(o.store.Input.Stored)))
	return lost, err
}

// adopt keeps the files of lost commits. The sink then leaves out their rows, when the input is handled again.
func (o outbox[O]) adopt(ctx context.Context, lost lostReceipts, last *jetstream.RawStreamMsg) error {
	if len(lost.receipts) == 0 {
		return nil
	}
	messages, missing, err := o.sink.(stage.Journal).Adopt(lost.receipts)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("its last %d commits were lost, as in a power cut, and reports may have been lost with them; their files are kept", len(lost.receipts))
	if len(missing) > 0 {
		what += fmt.Sprintf(", but %d have been moved away, such as %s, so their rows may be written again", len(missing), missing[0])
	}
	if err := o.reportGap(ctx, o.store.Input.Sequence, what); err != nil {
		return err
	}
	announced := 1 + slices.IndexFunc(messages, func(message []byte) bool { return bytes.Equal(message, last.Data) })
	if err := o.publish(ctx, messages, announced); err != nil {
		return err
	}
	end, err := bus.LastIn(ctx, o.conn.Stream(schemas.Reports, o.number), o.conn.ReportSubject(o.number))
	if err != nil {
		return err
	}
	return o.store.Update(ctx, func(next *checkpoint.Commit) {
		next.Receipts, next.Delivered, next.Adopted = lost.last, o.delivered, end.Sequence
	})
}
