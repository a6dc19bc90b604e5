package copier

import (
	"context"
	"errors"
	"fmt"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

// errEnough ends the reading for one commit ahead of its end.
var errEnough = errors.New("enough has been read for one commit")

// attempt is the work on one commit. It starts from what the server and the folder say, and keeps nothing for the next.
type attempt[T any] struct {
	Copier[T]
	store *checkpoint.Store
	sink  Sink[T]
}

// step makes at most one set of files, and reports whether the archive has then reached end.
func (c Copier[T]) step(ctx context.Context, end uint64) (isDone bool, err error) {
	store, err := checkpoint.Open(ctx, c.Bus, c.Name, c.Stream)
	if err != nil {
		return false, err
	}
	if store.Revision == 0 {
		// A power cut has taken every commit.
		return false, c.begin(ctx, store)
	}
	if store.Setting != c.FolderID {
		return false, ErrOtherFolder
	}
	sink, err := c.Open()
	if err != nil {
		return false, err
	}
	isDone, err = attempt[T]{c, store, sink}.run(ctx, end)
	// A worker that has committed meanwhile may have removed this one's hidden files.
	return isDone, store.FencedOr(ctx, err)
}

func (a attempt[T]) run(ctx context.Context, end uint64) (isDone bool, err error) {
	if a.store.HasReceipt() {
		return false, a.reveal(ctx)
	}
	lost, last, err := a.sink.Recover(a.store.Receipts)
	if err != nil {
		return false, err
	}
	if len(lost) > 0 {
		return false, a.adopt(ctx, lost, last)
	}
	defer func() { a.sink.Discard(errors.Is(err, bus.ErrFenced)) }()
	place, err := a.read(ctx, end)
	if err != nil && !errors.Is(err, errEnough) {
		return false, err
	}
	if place == a.store.Input {
		return err == nil, nil
	}
	return false, a.commit(ctx, place)
}

// read adds messages to the sink, up to end, a gap or a full file. It returns the place that it has reached.
func (a attempt[T]) read(ctx context.Context, end uint64) (bus.Offset, error) {
	// A read that has an end gives up on a lost server, which a worker must not do. So it is cut short before that.
	reading, cancel := context.WithTimeoutCause(ctx, a.Bus.RetryTimeout/2, errEnough)
	defer cancel()
	cursor := a.Bus.NewCursor(a.Topic, a.Stream, a.store.Input)
	err := cursor.Check(ctx)
	if err == nil {
		err = cursor.Read(reading, end, func(message bus.Message) error { return a.add(ctx, message) })
	}
	// Another worker may have copied a gap's messages before they were removed.
	err = a.store.FencedOr(ctx, err)
	gap, isGap := errors.AsType[*bus.Gap](err)
	if isGap {
		err = a.reportGap(ctx, a.store, gap.Error())
	}
	return cursor.Place(), err
}

func (a attempt[T]) add(ctx context.Context, message bus.Message) error {
	if a.sink.Due() {
		return errEnough
	}
	value, err := a.Decode(message.Data)
	if err != nil {
		letter := schemas.Reject{Origin: schemas.Origin{Sequence: message.Sequence}, Reason: "broken", Detail: err.Error()}
		return a.report(ctx, letter, stage.Counts{Broken: 1})
	}
	return a.sink.Add([]T{value})
}

func (a attempt[T]) commit(ctx context.Context, place bus.Offset) error {
	receipt, err := a.sink.Seal()
	if err != nil {
		return err
	}
	err = a.store.Update(ctx, func(next *checkpoint.Commit) {
		next.Input, next.Receipt = place, receipt
		next.Receipts++
	})
	if err != nil {
		return err
	}
	a.sink.Claimed()
	if receipt == nil {
		return nil
	}
	return a.reveal(ctx)
}

// reveal clears the receipt afterwards, so that the files can be moved away.
func (a attempt[T]) reveal(ctx context.Context) (err error) {
	receipt := a.store.Receipt
	if a.store.ReceiptBlob != nil {
		receipt, err = a.store.Get(ctx, a.store.ReceiptBlob)
		if err != nil {
			return err
		}
	}
	if err := a.sink.Record(a.store.Receipts, receipt); err != nil {
		return err
	}
	if _, err := a.sink.Reveal(receipt); err != nil {
		return err
	}
	return a.store.Update(ctx, func(*checkpoint.Commit) {})
}

// adopt keeps the files whose commits a power cut has taken. Later sinks leave out what those hold.
func (a attempt[T]) adopt(ctx context.Context, receipts [][]byte, last uint64) error {
	// This fails if the files are merely those of a worker that has committed since this one looked.
	if err := a.store.Update(ctx, func(*checkpoint.Commit) {}); err != nil {
		return err
	}
	_, missing, err := a.sink.Adopt(receipts)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("its last %d commits were lost, as in a power cut, and %s may have been lost with them; their files are kept", len(receipts), a.Topic)
	if len(missing) > 0 {
		what += fmt.Sprintf(", but %d have been moved away, such as %s, so their rows may be written again", len(missing), missing[0])
	}
	if err := a.reportGap(ctx, a.store, what); err != nil {
		return err
	}
	return a.store.Update(ctx, func(next *checkpoint.Commit) { next.Receipts = last })
}
