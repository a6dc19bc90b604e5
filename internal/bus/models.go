package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// ErrOvertaken means that somebody else has promoted a model in the meantime.
var ErrOvertaken = errors.New("somebody else has changed the promoted model in the meantime")

// StoredModel is an entry of the model store.
type StoredModel struct {
	ID          string    `json:"id"`
	Name        string    `json:"name,omitempty"`
	Pushed      time.Time `json:"pushed"`
	Description string    `json:"description"`
}

// modelNameKey is in the metadata of a model that has a name.
const modelNameKey = "name"

// modelStream is the name that JetStream gives the model store's stream.
func (b *Bus) modelStream() string { return "OBJ_" + b.Namespace.Stream(modelStore) }

// openModels makes the model store if it is not there.
func (b *Bus) openModels(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	bucket := b.Namespace.Stream(modelStore)
	b.models, err = b.JetStream.ObjectStore(ctx, bucket)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return err
	}
	like := b.configOf(modelStore, 0)
	b.models, err = b.JetStream.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Replicas: like.Replicas, MaxBytes: like.MaxBytes, Metadata: like.Metadata})
	if errors.Is(err, jetstream.ErrBucketExists) {
		// Another command has just made it, and the next attempt opens it.
		return errInterrupted
	}
	return explainRefusal(err, &like)
}

// PutModel stores a model's file under its id. The id is a hash of the file, so one that is there can only gain a name.
func (b *Bus) PutModel(ctx context.Context, entry StoredModel, file []byte) error {
	meta := jetstream.ObjectMeta{Name: entry.ID, Description: entry.Description, Metadata: map[string]string{modelNameKey: entry.Name}}
	stored, err := b.objectInfo(ctx, b.models, entry.ID)
	switch {
	case errors.Is(err, jetstream.ErrObjectNotFound):
		meta.Opts = &jetstream.ObjectMetaOptions{ChunkSize: uint32(b.ChunkBytes())}
		return b.WithRoom(ctx, b.modelStream(), func() error { return b.putObject(ctx, b.models, meta, file) })
	case err != nil || entry.Name == "" || entry.Name == stored.Metadata[modelNameKey]:
		return err
	}
	return b.models.UpdateMeta(ctx, entry.ID, meta)
}

// GetModel returns a model's file.
func (b *Bus) GetModel(ctx context.Context, id string) ([]byte, error) {
	file, err := b.getObject(ctx, b.models, id)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", id, err)
	}
	return file, nil
}

// Models lists the store, in no particular order.
func (b *Bus) Models(ctx context.Context) (models []StoredModel, err error) {
	objects, err := ask(ctx, b, requestTimeout, func(ctx context.Context) ([]*jetstream.ObjectInfo, error) { return b.models.List(ctx) })
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, nil
	}
	for _, object := range objects {
		models = append(models, StoredModel{object.Name, object.Metadata[modelNameKey], object.ModTime, object.Description})
	}
	return models, err
}

// AppendPromotion adds to the promotions topic, if its last message still has the sequence after.
func (b *Bus) AppendPromotion(ctx context.Context, after uint64, promotion []byte) error {
	err := b.WithRoom(ctx, b.Namespace.Stream(schemas.Promotions), func() error {
		_, err := b.PublishAfter(ctx, after, &nats.Msg{Subject: b.Namespace.Subject(schemas.Promotions, 0), Data: promotion})
		return err
	})
	if errors.Is(err, ErrFenced) {
		return ErrOvertaken
	}
	return err
}

// DeleteModels removes the model store.
func (b *Bus) DeleteModels(ctx context.Context) error {
	return b.JetStream.DeleteObjectStore(ctx, b.Namespace.Stream(modelStore))
}
