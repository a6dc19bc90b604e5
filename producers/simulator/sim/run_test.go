package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func TestTrialsDoNotAffectEachOther(t *testing.T) {
	simulator := fixture.Simulator(t, "handover: {contexts: 2}", sim.Config{UEs: 40, Duration: 10 * time.Second, Seed: 1})
	trials := []sim.Trial{{Scheme: handover.Conditional}, {Scheme: handover.Legacy}, {Scheme: handover.Oracle}}
	together, err := simulator.Run(t.Context(), trials...)
	require.NoError(t, err)
	for i, trial := range trials {
		alone, err := simulator.RunOne(t.Context(), trial)
		require.NoError(t, err)
		require.Equal(t, alone, together[i])
	}
	require.True(t, slices.ContainsFunc(together[0], func(log handover.Log) bool { return log.Refusals > 0 }))
}

func TestATrialWithRoomToSpareSendsTheFeed(t *testing.T) {
	simulator := fixture.Simulator(t, "base: region\nlayout: {sites: 7}", sim.Config{UEs: 8, Duration: 15 * time.Second, Seed: 1})
	var sent []schemas.Record
	_, err := simulator.RunOne(t.Context(), sim.Trial{Scheme: handover.Legacy, Adviser: func(batch *schemas.Batch, _ schemas.Time) ([]handover.Advice, error) {
		sent = append(sent, batch.Records...)
		return nil, nil
	}})
	require.NoError(t, err)
	byUE := func(records []schemas.Record) map[string][]schemas.Record {
		all := map[string][]schemas.Record{}
		for _, record := range records {
			all[record.UE] = append(all[record.UE], record)
		}
		return all
	}
	require.Equal(t, byUE(fixture.Collect(t, simulator).Records), byUE(sent))
}

// wrongPair makes UEs cling to cell 1 until cell 2 is 24 dB stronger.
const wrongPair = "settings: {rows: [{cell: 1, neighbour: 2, individual_offset_db: -20}]}"

func TestTheLabelsFollowTheOptimisersChanges(t *testing.T) {
	feed := fixture.Collect(t, sim.Optimised{Simulator: fixture.Simulator(t, wrongPair, sim.Config{UEs: 30, Duration: 30 * time.Second, Seed: 1})})
	changes := slices.DeleteFunc(ofKind(feed.Records, schemas.KindSettings), func(r schemas.Record) bool { return r.Cell != "1" || r.Neighbour != "2" })
	require.Greater(t, len(changes), 3)
	offsetAt := func(now schemas.Time) (offset float32) {
		for _, change := range changes {
			if change.Time <= now {
				offset = *change.IndividualOffsetDB
			}
		}
		return offset
	}
	for _, row := range fixture.Rows(fixture.Corpus(t, feed).Episodes) {
		if row.Serving == "1" {
			require.Equal(t, offsetAt(row.Time), row.Criteria.PairOf("2").OffsetDB)
		}
	}
	// The UEs obey the same records: no report comes below the margin that is then in force.
	margins := map[float32][]float32{}
	for _, report := range ofKind(feed.Records, schemas.KindA3) {
		if report.Serving == "1" && report.Target == "2" && offsetAt(report.Time) == offsetAt(report.Time.Add(-time.Second)) {
			margins[offsetAt(report.Time)] = append(margins[offsetAt(report.Time)], report.Cells[1].RSRP-report.Cells[0].RSRP)
			require.GreaterOrEqual(t, report.Cells[1].RSRP-report.Cells[0].RSRP, 3-offsetAt(report.Time))
		}
	}
	last := *changes[len(changes)-1].IndividualOffsetDB
	require.Less(t, slices.Min(margins[last]), float32(20), "under the first offset, it would be 24 dB")
}
