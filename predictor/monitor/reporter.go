package monitor

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"eshop/internal/bus"
	"eshop/predictor/guard"
	"eshop/schemas"
)

// reportInterval is how long evidence is gathered for one message.
const reportInterval = 100 * time.Millisecond

// report is a message of the topic schemas.Evidence. It names no UE.
type report struct {
	Model    string           `json:"model"`
	Evidence []guard.Evidence `json:"evidence"`
}

// Reporter sends one predictor's evidence to the monitor. A lost message only delays a decision, so none is stored.
// The zero value is ready, and is safe for concurrent use.
type Reporter struct {
	lock    sync.Mutex
	byModel map[string][]guard.Evidence
}

// Add keeps evidence on a model for the next message.
func (r *Reporter) Add(model string, evidence []guard.Evidence) {
	if len(evidence) == 0 {
		return
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.byModel == nil {
		r.byModel = map[string][]guard.Evidence{}
	}
	r.byModel[model] = append(r.byModel[model], evidence...)
}

// Run sends what has been added, until ctx ends. Now and then it sends an empty message, on which the monitor notices a promotion.
func (r *Reporter) Run(ctx context.Context, conn *bus.Bus) {
	const roundsBetweenEmpty = 10
	for round := 0; bus.Pause(ctx, reportInterval) == nil; round++ {
		r.lock.Lock()
		gathered := r.byModel
		r.byModel = nil
		r.lock.Unlock()
		for model, all := range gathered {
			encode := func(some []guard.Evidence) ([]byte, error) { return json.Marshal(report{model, some}) }
			// Plain data always encodes, and a broadcast does not fail.
			_ = schemas.SendInParts(all, conn.ChunkBytes(), encode, func(_ []guard.Evidence, data []byte) error {
				conn.Broadcast(schemas.Evidence, 0, data)
				return nil
			})
		}
		if round%roundsBetweenEmpty == 0 {
			conn.Broadcast(schemas.Evidence, 0, []byte("{}"))
		}
	}
}
