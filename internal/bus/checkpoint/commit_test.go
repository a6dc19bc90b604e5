package checkpoint

import (
	"testing"

	"eshop/internal/bus"

	"github.com/stretchr/testify/require"
)

// No commit need follow the newest, so a drain that waited for one would never end.
func TestADrainWaitsForNoOutputOfLaterInput(t *testing.T) {
	newest := Commit{Input: bus.Offset{Sequence: 9}, SnapshotInput: bus.Offset{Sequence: 5}, Receipt: []byte("triggers")}
	require.False(t, newest.MayOweOutput(5))
	require.True(t, newest.MayOweOutput(6))
	newest.Receipt = nil
	require.False(t, newest.MayOweOutput(6))
}
