// Package general carries the built-in model, which was fitted to many simulated sites and needs no training.
// 'make general' rebuilds it. It is pure, and of eshop imports only model and policy.
package general

import (
	_ "embed"
	"fmt"
	"sync"
	"time"

	"eshop/predictor/model"
)

// Name stands for the model wherever a model's file is taken.
const Name = "general"

// DefaultReady is the readiness that it is set for, unless the user gives another.
const DefaultReady = 0.95

//go:embed general.safetensors
var stored []byte

// Stored returns the model as it was trained. The caller must not change it.
var Stored = sync.OnceValues(func() (*model.Model, error) { return model.Unmarshal(stored) })

// Model returns the model set for a readiness and a preparation time, and its file. Each such setting has an id of its own.
func Model(ready float64, preparation time.Duration) (*model.Model, []byte, error) {
	base, err := Stored()
	if err != nil {
		return nil, nil, fmt.Errorf("the general model: %w", err)
	}
	own := *base
	own.Ready, own.Preparation = ready, preparation
	own.Leads = []time.Duration{preparation + own.Period}
	point := own.Card.Forest.Thresholds.Point(ready)
	own.Points.Known, own.Points.Unknown = point, point
	file, err := own.Marshal()
	if err != nil {
		return nil, nil, err
	}
	set, err := model.Unmarshal(file)
	return set, file, err
}
