package producer

import (
	"context"
	"crypto/rand"

	"github.com/nats-io/nats.go"

	"eshop/schemas"
)

// KeepSettings stores an encoded batch of lasting settings, before they are appended to the shards. The report
// stream is purged, and a stage or a replay that begins after that learns of them from this copy.
func (p *Producer) KeepSettings(ctx context.Context, batch []byte) error {
	message, id := &nats.Msg{Subject: p.conn.Namespace.Subject(schemas.SettingsLog, 0), Data: batch}, rand.Text()
	return p.conn.WithRoom(ctx, p.conn.Namespace.Stream(schemas.SettingsLog), func() error {
		_, err := p.conn.PublishOnce(ctx, message, id)
		return err
	})
}
