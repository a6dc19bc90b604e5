package router

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/producer"
	"eshop/producers"
	"eshop/schemas"
)

// settingsStage names the checkpoint that records which table a namespace was last sent.
const settingsStage = "settings-table"

// SendSettings stores those rows of a table that the namespace's last table did not have. To send all of them at every
// start would undo the settings that came later as messages, with the same key and time.
func SendSettings(ctx context.Context, log zerolog.Logger, to *producer.Producer, table *schemas.Batch) error {
	if len(table.Records) == 0 {
		return nil
	}
	connection := to.Bus()
	var store *checkpoint.Store
	var sent map[string]string
	err := connection.Persist(ctx, true, func() (err error) {
		store, sent, err = loadSent(ctx, connection)
		return err
	})
	if err != nil {
		return err
	}
	changed, digests := &schemas.Batch{Labelling: table.Labelling}, map[string]string{}
	for _, record := range table.Records {
		key := digest(record.UE, record.Cell, record.Neighbour, record.Time)
		digests[key] = digest(record.Settings)
		if sent[key] != digests[key] {
			changed.Records = append(changed.Records, record)
		}
		delete(sent, key)
	}
	if len(sent) > 0 {
		log.Warn().Msgf("%d rows of the last settings table are not in this one; they stay in force until other values replace them", len(sent))
	}
	if len(changed.Records)+len(sent) == 0 {
		return nil
	}
	if _, err := producers.Publish(ctx, producers.Batches{changed}, to); err != nil {
		return err
	}
	log.Info().Msgf("stored %d new or changed rows of the settings table", len(changed.Records))
	return saveSent(ctx, connection, store, digests)
}

// loadSent returns the digests of the last table's rows, by those of their keys. After a loss of the stream there are none.
func loadSent(ctx context.Context, connection *bus.Bus) (store *checkpoint.Store, sent map[string]string, err error) {
	store, err = checkpoint.Open(ctx, connection, settingsStage, 0)
	if err != nil || store.Revision == 0 {
		return store, nil, err
	}
	recovered, err := store.Recover(ctx, connection.Stream(schemas.Reports, 0))
	if err != nil || recovered.IsRewound || recovered.Snapshot == nil {
		return store, nil, err
	}
	err = json.Unmarshal(recovered.Snapshot, &sent)
	return store, sent, err
}

func saveSent(ctx context.Context, connection *bus.Bus, store *checkpoint.Store, digests map[string]string) error {
	snapshot, err := json.Marshal(digests)
	if err != nil {
		return err
	}
	err = connection.Persist(ctx, true, func() error {
		last, err := connection.Last(ctx, schemas.Reports)
		if err != nil {
			return err
		}
		return store.Checkpoint(ctx, last.Offset(), snapshot)
	})
	if errors.Is(err, bus.ErrFenced) { // Another producer has started at the same moment, and recorded its table.
		return nil
	}
	return err
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // They are plain data.
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}
