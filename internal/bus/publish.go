package bus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// headerRoom is more than the headers of any message of ours take.
const headerRoom = 1 << 10

// IsFull reports whether a stream refused a message for its own limit.
func IsFull(err error) bool {
	return hasCode(err, storeFailed) && strings.Contains(err.Error(), "maximum")
}

// Reject stores a dead letter. The server drops a repeat of it within two minutes.
func (b *Bus) Reject(ctx context.Context, reject schemas.Reject) error {
	data, err := json.Marshal(reject)
	if err == nil && int64(len(data)) > b.Conn.MaxPayload()-headerRoom {
		data, err = json.Marshal(reject.WithoutInput())
	}
	if err != nil {
		return err
	}
	message := &nats.Msg{Subject: b.Namespace.StageSubject(schemas.Rejects, reject.Stage, reject.Partition), Data: data}
	return b.WithRoom(ctx, b.Namespace.Stream(schemas.Rejects), func() error {
		_, err := b.PublishOnce(ctx, message, fmt.Sprintf("%.16x", sha256.Sum256(data)))
		return err
	})
}

func (b *Bus) PublishOnce(ctx context.Context, message *nats.Msg, id string) (sequence uint64, err error) {
	var full error
	err = b.Retry(ctx, func(ctx context.Context) error {
		ack, err := b.JetStream.PublishMsg(ctx, message, jetstream.WithMsgID(id))
		if err == nil {
			sequence = ack.Sequence
		} else if IsFull(err) {
			full, err = err, nil
		}
		return err
	})
	if full != nil {
		return 0, full
	}
	return sequence, err
}

// ErrFenced means that another worker has written since this one last looked.
var ErrFenced = errors.New("another worker has this partition")

// PublishAfter stores the message if its subject's last still has that sequence. After any error but
// ErrFenced, it may have been stored all the same.
func (b *Bus) PublishAfter(ctx context.Context, last uint64, message *nats.Msg) (sequence uint64, err error) {
	var options []jetstream.PublishOpt
	if isFencing {
		options = append(options, jetstream.WithExpectLastSequencePerSubject(last))
	}
	ack, err := b.JetStream.PublishMsg(ctx, message, options...)
	if hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant) {
		return 0, ErrFenced
	} else if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
