package mro_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/processors/settings"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/mro"
	"eshop/schemas"
)

// network has the paper's settings, under which a UE leaves at a margin of 4 dB.
type network struct {
	*mro.Optimiser
	table settings.Table
}

func newNetwork(rows ...schemas.Settings) *network {
	n := new(network)
	var records []schemas.Record
	for i := range rows {
		records = append(records, schemas.Record{Kind: schemas.KindSettings, Settings: &rows[i]})
		n.table.Add(&records[i])
	}
	n.Optimiser = mro.New(records)
	return n
}

func (n *network) criteriaOf(cell string) *schemas.Criteria {
	criteria, _ := n.table.Resolve("", cell, 0, schemas.PaperLabelling(schemas.FromA3))
	return criteria
}

func (n *network) meet(times int, fault handover.Fault) {
	for range times {
		for _, change := range n.Weigh(fault, n.criteriaOf) {
			n.table.Add(&change)
		}
	}
}

func (n *network) offset(cell, neighbour string) float32 {
	return n.criteriaOf(cell).PairOf(neighbour).OffsetDB
}

func TestEachKindOfFaultMovesItsPair(t *testing.T) {
	for kind, want := range map[handover.FaultKind][2]float32{
		handover.TooLate: {4, 0}, handover.TooEarly: {-4, 0}, handover.WrongCell: {-4, 4}, handover.PingPong: {-1, 0},
	} {
		n := newNetwork()
		n.meet(8, handover.Fault{Kind: kind, From: "a", To: "b", Better: "c"})
		require.Equal(t, want, [2]float32{n.offset("a", "b"), n.offset("a", "c")}, kind)
		require.Zero(t, n.offset("b", "a"))
	}
}

func TestItStartsFromTheGivenOffset(t *testing.T) {
	n := newNetwork(schemas.Settings{Cell: "a", Neighbour: "b", IndividualOffsetDB: new(float32(-12))}, schemas.Settings{Neighbour: "c", IndividualOffsetDB: new(float32(2))})
	n.meet(1, handover.Fault{Kind: handover.TooLate, From: "a", To: "b"})
	require.Empty(t, n.Records(), "one fault may be chance")
	n.meet(1, handover.Fault{Kind: handover.TooLate, From: "a", To: "b"})
	n.meet(2, handover.Fault{Kind: handover.TooLate, From: "a", To: "c"})
	require.Equal(t, []float32{-10, 3}, []float32{n.offset("a", "b"), n.offset("a", "c")}, "beyond 6 dB, the standard has only even offsets")
	require.Len(t, n.Records(), 2)
}

func TestAnOffsetThatTurnsBackSettles(t *testing.T) {
	n := newNetwork()
	for range 100 {
		n.meet(4, handover.Fault{Kind: handover.TooLate, From: "a", To: "b"})
		n.meet(4, handover.Fault{Kind: handover.TooEarly, From: "a", To: "b"})
	}
	require.Less(t, n.Steps, 10)
}

func TestNoFaultsMakeAUEGoToAndFroForEver(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		n := newNetwork()
		for range rapid.IntRange(1, 20).Draw(t, "runs") {
			cells := rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "cells")
			kind := handover.FaultKind(rapid.IntRange(0, int(handover.FaultKinds)-1).Draw(t, "kind"))
			n.meet(rapid.IntRange(1, 30).Draw(t, "times"), handover.Fault{Kind: kind, From: cells[0], To: cells[1], Better: cells[2]})
		}
		for _, record := range n.Records() {
			there, back := n.offset(record.Cell, record.Neighbour), n.offset(record.Neighbour, record.Cell)
			require.Equal(t, there, *record.IndividualOffsetDB)
			require.InDelta(t, 0, there, 6)
			require.Less(t, there+back, float32(2*schemas.PaperEntryDB))
		}
	})
}
