package exchange

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"eshop/internal/storage"
	"eshop/predictor/model"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

// Export is a user's choices for a folder of features.
type Export struct {
	Preset      string
	Preparation time.Duration
	Seed        uint64
}

// Write fills the folder. The test UEs are left out, so that nothing can be fitted to them.
func (e Export) Write(ctx context.Context, data *corpus.Corpus, folder string) error {
	splits, err := data.Episodes.Split(e.Seed)
	if err != nil {
		return err
	}
	untrained, file, err := e.untrained(splits.Train)
	if err != nil {
		return err
	}
	sum, err := checksum(ctx, splits)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(manifest{Seed: e.Seed, Splits: sum, Untrained: untrained.ID}, "", "  ")
	if err != nil {
		return err
	}

	train, err := storage.Create(storage.Join(folder, TrainFile))
	if err != nil {
		return err
	}
	defer train.Abort()
	validation, err := storage.Create(storage.Join(folder, ValidationFile))
	if err != nil {
		return err
	}
	defer validation.Abort()
	if err := writeSteps(ctx, train, untrained, splits.Train); err != nil {
		return err
	}
	err = writeSteps(ctx, validation, untrained, splits.Validation)
	err = cmp.Or(err, data.Err())
	if err != nil {
		return err
	}

	// The old manifest goes first and the new one comes last, so that none ever vouches for the files of two exports.
	manifestPath := storage.Join(folder, ManifestFile)
	if err := storage.Remove(manifestPath); err != nil {
		return err
	}
	err = cmp.Or(train.Commit(), validation.Commit(), storage.Write(storage.Join(folder, UntrainedFile), file))
	if err != nil {
		return err
	}
	return storage.Write(manifestPath, append(text, '\n'))
}

// untrained returns the model that training would start from, and its file.
func (e Export) untrained(train corpus.Episodes) (*model.Model, []byte, error) {
	recipe, err := trainer.FindPreset(e.Preset)
	if err != nil {
		return nil, nil, err
	}
	if !recipe.IsTCN() {
		return nil, nil, fmt.Errorf("preset %q is not a TCN", e.Preset)
	}
	m, err := recipe.Untrained(train, e.Preparation, rand.New(rand.NewPCG(e.Seed, 0)))
	if err != nil {
		return nil, nil, err
	}
	file, err := m.Marshal()
	if err != nil {
		return nil, nil, err
	}
	// Only a model that was read from its file has an id.
	m, err = model.Unmarshal(file)
	return m, file, err
}
