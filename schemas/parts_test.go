package schemas_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/schemas"
)

func TestPartsKeepTheOrderAndTheLimit(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		items, limit := rapid.SliceOf(rapid.String()).Draw(t, "items"), rapid.IntRange(1, 60).Draw(t, "limit")
		join := func(part []string) ([]byte, error) { return []byte(strings.Join(part, ",")), nil }
		sent := []string{}
		require.NoError(t, schemas.SendInParts(items, limit, join, func(part []string, data []byte) error {
			require.Equal(t, strings.Join(part, ","), string(data))
			require.True(t, len(data) <= limit || len(part) == 1)
			sent = append(sent, part...)
			return nil
		}))
		require.Equal(t, append([]string{}, items...), sent)
	})
}
