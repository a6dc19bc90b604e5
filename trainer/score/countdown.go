// Package score judges countdowns and triggers against labelled rows. It is pure, and imports only schemas.
package score

import (
	"encoding/json"
	"math"
	"time"

	"eshop/schemas"
)

// Figure is a score. One that the data leaves undefined is NaN, and null in JSON.
type Figure float64

func figure(value float64) Figure {
	if math.IsInf(value, 0) {
		return Figure(math.NaN())
	}
	return Figure(value)
}

// MarshalJSON implements json.Marshaler.
func (f Figure) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(f)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Figure) UnmarshalJSON(data []byte) error {
	*f = Figure(math.NaN()) // null leaves it so
	return json.Unmarshal(data, (*float64)(f))
}

// WarmUp is the start of each episode that countdown scores leave out: no method has any history there.
const WarmUp = time.Second

// Countdown is the paper's five scores (its equations 9 to 13).
type Countdown struct {
	Reports int    `json:"reports"`
	R2      Figure `json:"r2"`
	EVS     Figure `json:"evs"`
	// MAPE leaves out countdowns of exactly zero, at which it is undefined.
	MAPE Figure `json:"mape_percent"`
	MAE  Figure `json:"mae_s"`
	RMSE Figure `json:"rmse_s"`
}

// CountdownTally sums up countdown errors. The zero value is ready.
type CountdownTally struct {
	count, positive           float64
	truths, truthSquares      float64
	errors, errorSquares      float64
	absolute, relativeToTruth float64
}

// Add takes one row's predicted countdown. Rows without a label, or in the warm-up, count for nothing.
func (t *CountdownTally) Add(row *schemas.Row, predicted float32) {
	if !row.Labelled() || row.Time.Sub(row.Episode) < WarmUp {
		return
	}
	miss := float64(predicted) - row.TEF
	t.count, t.absolute = t.count+1, t.absolute+math.Abs(miss)
	t.truths, t.truthSquares = t.truths+row.TEF, t.truthSquares+row.TEF*row.TEF
	t.errors, t.errorSquares = t.errors+miss, t.errorSquares+miss*miss
	if row.TEF > 0 {
		t.positive, t.relativeToTruth = t.positive+1, t.relativeToTruth+math.Abs(miss)/row.TEF
	}
}

// Score returns the scores so far.
func (t *CountdownTally) Score() Countdown {
	variance := func(sum, squares float64) float64 { return max(squares/t.count-(sum/t.count)*(sum/t.count), 0) }
	spread := variance(t.truths, t.truthSquares)
	return Countdown{
		Reports: int(t.count),
		R2:      figure(1 - t.errorSquares/t.count/spread),
		EVS:     figure(1 - variance(t.errors, t.errorSquares)/spread),
		MAPE:    figure(100 * t.relativeToTruth / t.positive),
		MAE:     figure(t.absolute / t.count),
		RMSE:    figure(math.Sqrt(t.errorSquares / t.count)),
	}
}

// The paper's Table 2, from its own simulator, at 25 m/s and 1 dB hysteresis.
var (
	PaperLOS  = Countdown{R2: 0.929, EVS: 0.934, MAPE: 9.27, MAE: 0.134, RMSE: 0.142}
	PaperNLOS = Countdown{R2: 0.886, EVS: 0.897, MAPE: 9.96, MAE: 0.113, RMSE: 0.158}
)
