package trainer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/predictor/model"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

func TestTrainingTakesOneRowAPeriod(t *testing.T) {
	handover := schemas.Handover{T0: 5000, A3: 15_000, Target: "b"}
	data, err := corpus.Build(func(add func(*schemas.Row)) {
		for _, ms := range []schemas.Time{0, 10, 38, 50, 165, 200} {
			row := schemas.Row{UE: "u", Time: 1000 * ms, Serving: "a"}
			if ms == 10 {
				row.Handovers = []schemas.Handover{handover}
			}
			add(&row)
		}
	})
	require.NoError(t, err)
	defer data.Close()
	stepped, release, err := resample(&model.Card{Period: 40 * time.Millisecond}, data.Episodes)
	require.NoError(t, err)
	var times []schemas.Time
	for row := range stepped.Rows() {
		times = append(times, row.Time)
	}
	require.NoError(t, release())
	require.Equal(t, []schemas.Time{0, 38_000, 164_998, 164_999, 165_000, 200_000}, times)
	require.Equal(t, []schemas.Handover{handover}, stepped[0].Handovers, "though its own row was left out")
}
