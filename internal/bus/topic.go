package bus

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"eshop/schemas"
)

// ReadAll calls each for every message that the topic holds now. It fails with a Removed if retention overtakes it.
// The messages of several streams are merged by the times of their storing.
func (b *Bus) ReadAll(ctx context.Context, topic schemas.Topic, each func(Message) error) error {
	streams, all := b.Streams[topic], b.Namespace.Wildcard(topic)
	if len(streams) == 1 {
		return b.readStored(ctx, streams[0], all, 0, Endless, each)
	}
	group, ctx := errgroup.WithContext(ctx)
	var queues []chan Message
	for _, stream := range streams {
		queue := make(chan Message, largeMessagesAhead)
		queues = append(queues, queue)
		group.Go(func() error {
			err := b.readStored(ctx, stream, all, 0, Endless, sendTo(ctx, queue))
			if err == nil {
				close(queue)
			}
			return err
		})
	}
	group.Go(func() error { return mergeByTime(ctx, queues, each) })
	return group.Wait()
}

func sendTo(ctx context.Context, queue chan<- Message) func(Message) error {
	return func(message Message) error {
		select {
		case queue <- message:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func mergeByTime(ctx context.Context, queues []chan Message, each func(Message) error) error {
	type head struct {
		Message
		queue chan Message
	}
	var heads []head
	for {
		for _, queue := range queues {
			select {
			case message, isOpen := <-queue:
				if isOpen {
					heads = append(heads, head{message, queue})
				}
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if len(heads) == 0 {
			return nil
		}
		oldest := slices.MinFunc(heads, func(a, b head) int { return a.Stored.Compare(b.Stored) })
		if err := each(oldest.Message); err != nil {
			return err
		}
		heads = slices.DeleteFunc(heads, func(h head) bool { return h.queue == oldest.queue })
		queues = append(queues[:0], oldest.queue)
	}
}

// ReadAfter is ReadAll for the messages after that sequence, in a topic that has one stream.
func (b *Bus) ReadAfter(ctx context.Context, topic schemas.Topic, after uint64, each func(Message) error) error {
	if after == 0 {
		return b.ReadAll(ctx, topic, each)
	}
	return b.readStored(ctx, b.Stream(topic, 0), b.Namespace.Wildcard(topic), after+1, Endless, each)
}

// Follow calls each for every message of the topic's first stream after that sequence, as it comes, until ctx ends.
// It logs an error if retention overtakes it.
func (b *Bus) Follow(ctx context.Context, topic schemas.Topic, after uint64, each func(Message) error) error {
	return b.follow(ctx, topic, 0, after, each)
}

func (b *Bus) follow(ctx context.Context, topic schemas.Topic, number int, after uint64, each func(Message) error) error {
	reader := Reader{Bus: b, Stream: b.Streams[topic][number], Subject: b.Namespace.Wildcard(topic), After: Offset{Sequence: after}, End: Endless, FromOldest: after == 0}
	return reader.Each(ctx, func(message Message) error {
		if message.Removed == nil {
			return each(message)
		}
		b.Logger.Error().Msg(message.Removed.Error())
		return nil
	})
}

// FollowNew is Follow for what is stored from now on, in any of the topic's streams.
func (b *Bus) FollowNew(ctx context.Context, topic schemas.Topic, each func(Message) error) error {
	ends, err := b.End(ctx, topic)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	messages := make(chan Message)
	for number, end := range ends {
		group.Go(func() error { return b.follow(ctx, topic, number, end.Sequence, sendTo(ctx, messages)) })
	}
	group.Go(func() error {
		for {
			select {
			case message := <-messages:
				if err := each(message); err != nil {
					return err
				}
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
	return group.Wait()
}

// End is the place of the newest message in each of the topic's streams, even if retention has removed that.
func (b *Bus) End(ctx context.Context, topic schemas.Topic) ([]Offset, error) {
	ends := make([]Offset, len(b.Streams[topic]))
	err := Each(len(ends), func(number int) error {
		return b.Retry(ctx, func(ctx context.Context) error {
			info, err := b.State(ctx, b.Streams[topic][number])
			if err != nil {
				return err
			}
			ends[number].Sequence = info.State.LastSeq
			if info.State.Msgs > 0 {
				ends[number].Stored = info.State.LastTime.UnixNano()
			}
			return nil
		})
	})
	return ends, err
}
