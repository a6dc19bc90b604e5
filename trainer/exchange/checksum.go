package exchange

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"math"

	"eshop/internal/packed"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

// checksum covers the rows and the split that each is in. Files may thus be moved or renamed, but no UE can change sides.
func checksum(ctx context.Context, splits corpus.Splits) (string, error) {
	hash := sha256.New()
	for side, episodes := range []corpus.Episodes{splits.Train, splits.Validation, splits.Test} {
		for i := range episodes {
			if ctx.Err() != nil {
				return "", context.Cause(ctx)
			}
			if err := describe(hash, side, &episodes[i]); err != nil {
				return "", err
			}
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// describe writes what a TCN's inputs and targets are made from.
func describe(to io.Writer, side int, episode *corpus.Episode) error {
	encoder := json.NewEncoder(to)
	if err := encoder.Encode([]any{side, episode.UE, episode.Count, episode.Handovers}); err != nil {
		return err
	}
	var criteria *schemas.Criteria
	var data []byte
	for row := range episode.Rows(0, episode.Count) {
		if !row.Criteria.Equal(criteria) {
			criteria = row.Criteria
			if err := encoder.Encode(criteria); err != nil {
				return err
			}
		}
		data = binary.AppendVarint(data[:0], int64(row.Time))
		data = binary.AppendUvarint(data, math.Float64bits(row.TEF))
		data = packed.AppendText(data, row.Target)
		data = packed.Append(data, row.Serving, row.Cells)
		if _, err := to.Write(data); err != nil {
			return err
		}
	}
	return nil
}
