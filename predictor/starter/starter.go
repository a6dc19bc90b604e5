// Package starter carries a model that was fitted to the paper-los scenario, for a program that has no trainer.
// 'make starter' rebuilds it. It is pure, and of eshop imports only model.
package starter

import (
	_ "embed"

	"eshop/predictor/model"
)

//go:embed starter.safetensors
var file []byte

// File returns the model's file, marked as the starter. For any other site than its own, it knows no cell,
// so that ids which happen to be the same cannot make it trigger there.
func File(isItsOwnSite bool) ([]byte, error) {
	m, err := model.Unmarshal(file)
	if err != nil {
		return nil, err
	}
	m.Starter, m.Files = true, nil
	for i := 0; !isItsOwnSite && i < len(m.Features.Cells); i++ {
		m.Features.Cells[i].ID = "paper-los cell " + m.Features.Cells[i].ID
	}
	return m.Marshal()
}
