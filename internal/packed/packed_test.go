package packed_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/internal/packed"
)

func TestReportsSurvivePacking(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		records := fixture.NetworkStream(t).Records
		var reader packed.Reader
		for _, record := range records {
			reader.Data = packed.Append(reader.Data, record.Serving, record.Cells)
			reader.Data = packed.AppendContext(reader.Data, record.ServingCarrier, record.Numbers)
		}
		for _, record := range records {
			read := record
			read.Serving, read.Cells = reader.Report()
			read.ServingCarrier, read.Numbers = reader.Context()
			require.Equal(t, record, read)
		}
		require.Empty(t, reader.Data)
	})
}
