package estimate

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"

	"eshop/schemas"
)

var header = []string{"cell", "neighbour", "offset_db", "hysteresis_db", "time_to_trigger_ms", "individual_offset_db", "handovers", "confidence", "spread_db"}

// WriteTable writes a settings table as CSV: the network's row, and then each cell's, followed by its pairs'.
// Last come the given rows, with the values that the estimate does not replace.
// An entry margin is split into the given hysteresis and the offset that remains, as far as their ranges allow.
func (n *Network) WriteTable(to io.Writer, given Given) error {
	byCell := given.hysteresisByCell()
	rows := [][]string{header, settingRow("", n.Setting, n.Certainty, byCell[""])}
	for _, cell := range n.Cells {
		hysteresisDB, hasOwn := byCell[cell.ID]
		if !hasOwn {
			hysteresisDB = byCell[""]
		}
		rows = append(rows, settingRow(cell.ID, cell.Setting, cell.Certainty, hysteresisDB))
		for _, pair := range cell.Pairs {
			row := []string{schemas.EscapeID(cell.ID), schemas.EscapeID(pair.Neighbour), "", "", "", number(pair.IndividualOffsetDB)}
			rows = append(rows, append(row, pair.fields()...))
		}
	}
	return csv.NewWriter(to).WriteAll(withKept(rows, n.keptRows(given.Rows)))
}

func settingRow(cell string, s Setting, certainty Certainty, hysteresisDB float64) []string {
	// TS 38.331 clause 6.3.2 limits the offset to this.
	const mostOffsetDB = 15
	offset := min(max(s.MarginDB-hysteresisDB, -mostOffsetDB), mostOffsetDB)
	timer := strconv.FormatInt(s.TimeToTrigger.Milliseconds(), 10)
	return append([]string{schemas.EscapeID(cell), "", number(offset), number(s.MarginDB - offset), timer, ""}, certainty.fields()...)
}

func (c Certainty) fields() []string {
	return []string{strconv.Itoa(c.Handovers), number(c.Confidence), number(c.SpreadDB)}
}

// number has at most two decimals, as no estimate is finer.
func number(value float64) string {
	return strconv.FormatFloat(math.Round(100*value)/100, 'f', -1, 64)
}
