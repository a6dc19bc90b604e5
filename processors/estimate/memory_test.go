package estimate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/processors/episodes"
	"eshop/schemas"
)

func TestALongFeedTakesBoundedMemory(t *testing.T) {
	const reports, perHandover = 100_000, 10
	var c Collector
	var e Episode
	cells := []schemas.Cell{{ID: "a", RSRP: -80}, {ID: "b", RSRP: -75}}
	for i := range reports {
		now := schemas.Time(0).Add(time.Duration(i) * time.Millisecond)
		c.Report(&e, episodes.Report{Time: now, Serving: "a", Cells: cells, Criteria: paperCriteria})
		if i%perHandover == 1 {
			c.Handover(&e, episodes.Handover{From: "a", Handover: schemas.Handover{T0: now, A3: now, Target: "b"}})
		}
	}
	require.Equal(t, reports/perHandover, c.cells["a"].handovers)
	require.Len(t, c.cells["a"].traces, mostTraces)
	require.LessOrEqual(t, cap(e.history.reports), 3*mostReports)
}
