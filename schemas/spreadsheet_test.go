package schemas_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/schemas"
)

func TestIDsThatASpreadsheetWouldChangeAreEscaped(t *testing.T) {
	for _, id := range []string{"007", "1E5", "1.50", "123456789012", "1-2", "3/2020", "12:30", "MAR1", "true", "=1+1", "-3", "@a", " a", "'a", "5%"} {
		require.Equal(t, "'"+id, schemas.EscapeID(id))
	}
	for _, id := range []string{"", "0", "1001", "68719476735", "52/432290", "north-3", "0x1F", "a,b"} {
		require.Equal(t, id, schemas.EscapeID(id))
	}
}

func TestEscapedIDsReadBackUnchanged(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		id := rapid.OneOf(rapid.String(), rapid.StringMatching(`['=01e./ -]{0,5}`)).Draw(t, "id")
		read, _ := schemas.UnescapeID(schemas.EscapeID(id))
		require.Equal(t, id, read)
	})
}
