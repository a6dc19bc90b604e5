package bus

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSerialsShowWhatIsMissing(t *testing.T) {
	var s Serials
	for _, step := range []struct {
		Serial
		missing uint64
	}{{Serial{"a", 1}, 0}, {Serial{"b", 3}, 2}, {Serial{"a", 2}, 0}, {Serial{"a", 2}, 0}, {Serial{}, 0}, {Serial{"a", 6}, 3}, {Serial{"b", 4}, 0}} {
		require.Equal(t, step.missing, s.Observe(step.Serial), step)
	}
	for i := range rememberedProducers {
		require.Zero(t, s.Observe(Serial{fmt.Sprint(i), 1}))
	}
	require.Zero(t, s.Observe(Serial{"a", 7}), "it has been forgotten")
	require.Len(t, s.Last, rememberedProducers)
}
