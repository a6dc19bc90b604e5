package trainer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/schemas"
	"eshop/trainer"
)

func TestSplitsShareNoUE(t *testing.T) {
	all := fixture.Episodes(t, fixture.Drives(t, 20, 8*time.Second))
	splits, err := all.Split(1)
	require.NoError(t, err)
	homes := map[string]int{}
	for _, part := range []trainer.Episodes{splits.Train, splits.Validation, splits.Test} {
		for ue := range part.UEs() {
			homes[ue]++
			require.Equal(t, 1, homes[ue])
		}
	}
	require.Equal(t, []int{14, 3, 3}, []int{splits.Train.Size().UEs, splits.Validation.Size().UEs, splits.Test.Size().UEs})

	again, err := all.Split(1)
	require.NoError(t, err)
	require.Equal(t, splits.Test.UEs(), again.Test.UEs())
	other, err := all.Split(2)
	require.NoError(t, err)
	require.NotEqual(t, splits.Test.UEs(), other.Test.UEs())
}

func TestTooLittleData(t *testing.T) {
	for _, drives := range []*schemas.Batch{fixture.Drives(t, 2, time.Minute), fixture.Drives(t, 5, 5*time.Second)} {
		_, err := fixture.Episodes(t, drives).Split(1)
		require.ErrorContains(t, err, "too little data to train on")
	}
}

func TestRowsAreCutIntoEpisodes(t *testing.T) {
	rows := []schemas.Row{{UE: "u", Time: 9, Episode: 8}, {UE: "u", Time: 2, Episode: 1}, {UE: "u", Time: 1, Episode: 1}, {UE: "t", Time: 5, Episode: 1}}
	episodes, err := trainer.EpisodesOf(rows)
	require.NoError(t, err)
	require.Equal(t, trainer.Episodes{{Rows: rows[3:]}, {Rows: []schemas.Row{rows[2], rows[1]}}, {Rows: rows[:1]}}, episodes)
	_, err = trainer.EpisodesOf(append(rows, rows[0]))
	require.ErrorContains(t, err, "one feed twice")
}
