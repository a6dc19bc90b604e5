package labels_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/labels"
	"eshop/schemas"
)

func timer(cell string, ms float32) schemas.Record {
	return schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{Cell: cell, TimeToTriggerMS: &ms}}
}

func TestT0UsesTheTimerOfTheCellThatIsLeft(t *testing.T) {
	rows, _ := labels.New(time.Minute).Handle(fixture.Batch(schemas.FromA3,
		timer("a", 320), timer("b", 160),
		fixture.Report("u", 0, "a", -80, -70), fixture.Event(schemas.KindA3, "u", 500, "b"),
		fixture.Report("u", 600, "b", -70, -80), fixture.Event(schemas.KindA3, "u", 900, "a"), fixture.Event(schemas.KindClose, "u", 900, ""),
	))
	require.Equal(t, []float64{0.18, 0.14}, []float64{rows[0].TEF, rows[1].TEF})
	require.Equal(t, 160*time.Millisecond, rows[1].Criteria.TimeToTrigger)
}

func TestTheEventMachineFollowsPairsAndCarriers(t *testing.T) {
	records := []schemas.Record{timer("a", 80), {Kind: schemas.KindSettings, Settings: &schemas.Settings{Cell: "a", Neighbour: "c", IndividualOffsetDB: new(float32(6))}}}
	for ms := 0; ms <= 120; ms += 40 {
		report := fixture.Report("u", ms, "a", -80, -60, -81)
		report.Cells[1].Carrier = "another"
		records = append(records, report)
	}
	rows, _ := labels.New(time.Minute).Handle(fixture.Batch(schemas.FromMachine, append(records, fixture.Event(schemas.KindClose, "u", 200, ""))...))
	require.Equal(t, []schemas.Handover{{T0: fixture.At(0), A3: fixture.At(80), Target: "c", OffsetDB: 3, HysteresisDB: 1}}, rows[2].Handovers)
}
