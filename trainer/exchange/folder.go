// Package exchange lets another program fit a TCN: it writes what the trainer would train on, and takes the weights back.
// It needs no cgo. Of eshop it imports trainer, corpus, model, predictor, schemas, storage, packed and parquetfile.
package exchange

import (
	"encoding/json"
	"fmt"
	"math"

	"eshop/internal/storage"
	"eshop/predictor"
	"eshop/predictor/model"
)

// These are the files of a folder of features.
const (
	TrainFile      = "train.parquet"
	ValidationFile = "validation.parquet"
	UntrainedFile  = "untrained.safetensors"
	ManifestFile   = "manifest.json"
)

// Paths lists the files of a folder of features.
func Paths(folder string) (paths []string) {
	for _, name := range []string{TrainFile, ValidationFile, UntrainedFile, ManifestFile} {
		paths = append(paths, storage.Join(folder, name))
	}
	return paths
}

// manifest is what it takes to make the same splits again, and to know that they are the same.
type manifest struct {
	Seed uint64 `json:"seed"`
	// Splits is the checksum of the three splits' rows.
	Splits string `json:"splits_sha256"`
	// Untrained is the id of the untrained model.
	Untrained string `json:"untrained"`
}

func readFolder(folder string) (manifest, *model.Model, error) {
	path := storage.Join(folder, ManifestFile)
	text, err := storage.ReadFile(path, math.MaxInt64)
	if err != nil {
		return manifest{}, nil, fmt.Errorf("%w; 'eshop model features' writes that file", err)
	}
	var stated manifest
	if err := json.Unmarshal(text, &stated); err != nil {
		return manifest{}, nil, fmt.Errorf("%s: %w", path, err)
	}
	untrained, _, err := predictor.ReadModel(storage.Join(folder, UntrainedFile))
	if err != nil {
		return manifest{}, nil, err
	}
	if untrained.ID != stated.Untrained {
		return manifest{}, nil, fmt.Errorf("%s was not written together with %s; run 'eshop model features' again", path, UntrainedFile)
	}
	return stated, untrained, nil
}
