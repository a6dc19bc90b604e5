package bus

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// No commit need follow the newest, so a drain that waited for one would never end.
func TestADrainWaitsForNoOutputOfLaterInput(t *testing.T) {
	newest := commit{Input: mark{Sequence: 9}, SnapshotInput: mark{Sequence: 5}, Receipt: []byte("triggers")}
	require.False(t, newest.mayOweOutput(5))
	require.True(t, newest.mayOweOutput(6))
	newest.Receipt = nil
	require.False(t, newest.mayOweOutput(6))
}
