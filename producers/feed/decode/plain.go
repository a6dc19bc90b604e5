package decode

import (
	"math"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/jsontable"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/table"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// plainReader is a short cut for the usual message: sound reports in eshop's own form. Laying them out as a table takes ten times as long.
// It takes a message whole or not at all, and leaves whatever needs a decision or a dead letter to the table.
type plainReader struct {
	*Decoder
	scanner
	reports []plainReport
	cells   []plainCell
	beams   []byte
	levels  []float32
}

type plainReport struct {
	ue, serving, servingCarrier string
	time                        schemas.Time
	cells                       []plainCell
}

type plainCell struct {
	assemble.CellKey
	// own has the cell's level of each quantity, or NaN.
	own    [len(schemas.Quantities)]float32
	beams  []byte
	levels []float32
}

// scan reports whether the message is plain. If not, it has changed nothing.
func (p *plainReader) scan(message string) bool {
	p.scanner = scanner{rest: message}
	p.reports, p.cells, p.beams, p.levels = p.reports[:0], p.cells[:0], p.beams[:0], p.levels[:0]
	clock := *p.clock
	// A longer message might pass the table's limit on levels, each of which takes at least two bytes.
	p.require(len(message) <= 2*jsontable.MaxDocumentRows)
	if p.skip('[') {
		for more := true; more; more = p.more(']') {
			p.scanReport()
		}
	} else {
		p.scanReport()
	}
	p.peek()
	p.require(p.rest == "")
	if p.hasFailed {
		*p.clock = clock
	}
	return !p.hasFailed
}

func (p *plainReader) scanReport() {
	report := plainReport{time: timestamp.None}
	for more := p.open('{'); more; more = p.more('}') {
		switch p.key() {
		case "version":
			p.require(p.number() == schemas.Version)
		case "kind":
			p.require(p.text() == string(schemas.KindReport))
		case "ue":
			report.ue = scanValue(p, p.ue)
		case "time":
			p.require(report.time == timestamp.None)
			report.time = scanValue(p, p.time)
		case "serving":
			report.serving = scanValue(p, p.serving)
		case "serving_carrier":
			report.servingCarrier = scanValue(p, p.servingCarrier)
		case "cells":
			first := len(p.cells)
			for more := p.open('['); more; more = p.more(']') {
				p.scanCell()
			}
			report.cells = p.cells[first:]
		default:
			p.require(false)
		}
	}
	p.require(report.ue != "" && report.time != timestamp.None && len(report.cells) > 0)
	p.reports = append(p.reports, report)
}

// scanValue reads an id or a time as its column would.
func scanValue[T any](p *plainReader, column *table.Column[T]) T {
	value, err := column.FromText(p.scalar())
	p.require(err == nil)
	return value
}

func (p *plainReader) scanCell() {
	var cell plainCell
	for quantity := range cell.own {
		cell.own[quantity] = float32(math.NaN())
	}
	for more := p.open('{'); more; more = p.more('}') {
		key := p.key()
		switch key {
		case "cell":
			cell.ID = scanValue(p, p.slots[0].cell)
		case "carrier":
			cell.Carrier = scanValue(p, p.slots[0].carrier)
		case "rsrp":
			cell.own[schemas.RSRP] = p.scanLevel()
		case "beams":
			cell.beams = p.scanBeams()
		case "beam_rsrp":
			first := len(p.levels)
			for more := p.open('['); more; more = p.more(']') {
				p.levels = append(p.levels, p.scanLevel())
			}
			cell.levels = p.levels[first:]
		default:
			p.scanQuality(&cell, key)
		}
	}
	isHeard := len(cell.levels) > 0 || !math.IsNaN(float64(cell.own[schemas.RSRP]))
	p.require(isHeard && cell.ID != "" && len(cell.beams) == len(cell.levels) && len(cell.beams) <= schemas.MaxBeams)
	p.cells = append(p.cells, cell)
}

func (p *plainReader) scanLevel() float32 {
	level := p.number()
	p.require(mapping.IsDBm(level))
	return float32(level)
}

func (p *plainReader) scanBeams() []byte {
	first := len(p.beams)
	for more := p.open('['); more; more = p.more(']') {
		index := p.number()
		beam := byte(int(index))
		p.require(float64(beam) == index)
		p.beams = append(p.beams, beam)
	}
	return p.beams[first:]
}

func (p *plainReader) scanQuality(cell *plainCell, key string) {
	for _, column := range p.slots[0].quality {
		if column.Name == key {
			dB, isMeasured, _ := p.slots[0].unit.Quality(column.quantity, p.number()) // The table will tell of any fault.
			p.require(isMeasured)
			cell.own[column.quantity] = dB
			return
		}
	}
	p.require(false)
}

// pass gives the sink the reports that scan has found, but for the last, which stays in hand.
func (p *plainReader) pass(line int) error {
	p.hasOtherRows = true
	for i := range p.reports {
		report, fragment := &p.reports[i], &p.fragment
		if err := p.turnTo(report.ue, report.time, line); err != nil {
			return err
		}
		p.tally.Rows++
		fragment.Rows++
		fragment.Report(report.serving, report.servingCarrier)
		p.evidence.HasServing = p.evidence.HasServing || report.serving != ""
		for j := range report.cells {
			p.noteLevel(report.cells[j].ID, report.serving)
			report.cells[j].addTo(fragment)
		}
	}
	return nil
}

func (c *plainCell) addTo(fragment *assemble.Fragment) {
	for quantity, level := range c.own {
		if !math.IsNaN(float64(level)) {
			fragment.Measure(assemble.Subject{Cell: c.CellKey, Beam: assemble.NoBeam, Quantity: schemas.Quantity(quantity)}, float64(level))
		}
	}
	if len(c.beams) > 0 {
		fragment.Beams(c.CellKey, c.beams, c.levels)
	}
}
