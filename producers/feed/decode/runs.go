package decode

import (
	"math"
	"slices"
	"unsafe"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/table"
	"eshop/schemas"
)

// isPlain reports whether a chunk is a long table with nothing in it to filter, convert or set aside.
func (r *Decoder) isPlain(c *table.Chunk) bool {
	s := &r.slots[0]
	return len(r.slots) == 1 && !r.mapping.IsNested() && !slices.Contains(c.Continued, true) && c.Broken == nil && s.unit.IsDBm() &&
		len(r.filter.where)+len(r.filter.unless)+len(s.filter.where)+len(s.filter.unless)+len(s.servingWhen) == 0 &&
		r.serving.IsSound() && r.event.IsSound() && s.beam.IsSound() && r.mappedSettings == nil &&
		!slices.ContainsFunc(r.stated[:hints.Threshold1], func(c *table.Column[float64]) bool { return !c.IsSound() }) &&
		r.servingCarrier.IsSound() && s.carrier.IsSound() && r.numberObject.IsSound() &&
		!slices.ContainsFunc(s.quality, func(q qualityColumn) bool { return !q.IsSound() }) &&
		!slices.ContainsFunc(r.numbers, func(n boundNumber) bool { return !n.column.IsSound() })
}

// readRun takes the rows after a report's row that only add levels to that report, which most of a long
// table's rows do, and returns the first that is anything else.
func (r *Decoder) readRun(after, rows int) int {
	s, p, row := &r.slots[0], &r.fragment, after+1
	if p.Cell.ID == "" || !p.IsReport {
		return row
	}
	end := row
	for times := r.time.Values[:rows]; end < len(times) && times[end] == p.Time; {
		end++
	}
	end = runEnd(r.event, row, runEnd(r.serving, row, runEnd(r.ue, row, end, p.UE), p.Serving), "")
	end = runEnd(r.configuredEvent, row, end, r.configuredEvent.At(after))
	for _, column := range r.stated[:hints.Threshold1] {
		end = sameValueEnd(column, row, end)
	}
	end = runEnd(r.servingCarrier, row, end, r.servingCarrier.At(after))
	for _, n := range r.numbers {
		end = sameValueEnd(n.column, row, end)
	}
	if r.numberObject != nil {
		end = firstWhere(r.numberObject.Values, row, end, func(numbers []table.Number) bool { return numbers != nil })
	}
	for _, q := range s.quality {
		end = firstWhere(q.Values, row, end, func(level float64) bool { return !math.IsNaN(level) })
	}
	for row < end && s.cell.Values[row] != "" {
		cell := assemble.CellKey{ID: s.cell.Values[row], Carrier: s.carrier.At(row)}
		cellEnd := runEnd(s.carrier, row, runEnd(s.cell, row, end, cell.ID), cell.Carrier)
		row += r.addLevels(s, cell, row, cellEnd)
		if row < cellEnd {
			break
		}
	}
	p.Rows, r.tally.Rows = p.Rows+row-after-1, r.tally.Rows+row-after-1
	return row
}

// firstWhere returns the first row from first up to end whose value passes the test, or else end.
func firstWhere[T any](values []T, first, end int, test func(T) bool) int {
	if index := slices.IndexFunc(values[first:end], test); index >= 0 {
		return first + index
	}
	return end
}

// runEnd returns the first row from first up to end that does not hold the text, or else end.
func runEnd(c *table.Column[string], first, end int, text string) int {
	if c == nil && text == "" {
		return end
	} else if c == nil {
		return first
	}
	if c.IsUniform && c.Values[0] == text {
		return end
	}
	for i, value := range c.Values[first:end] {
		// Equal ids nearly always share their bytes, and to see that takes no call.
		if (len(value) != len(text) || unsafe.StringData(value) != unsafe.StringData(text)) && value != text {
			return first + i
		}
		text = value
	}
	return end
}

// sameValueEnd returns the first row from first up to end that states another value than the row before first, or else end.
func sameValueEnd(c *table.Column[float64], first, end int) int {
	if c == nil || c.IsUniform {
		return end
	}
	known := c.Values[first-1]
	for i, value := range c.Values[first:end] {
		if value != known && !math.IsNaN(value) {
			return first + i
		}
	}
	return end
}

// addBeams adds one cell's rows up to the first that needs a closer look, and returns how many those are.
func (r *Decoder) addBeams(s *slot, cell assemble.CellKey, first, end int) (count int) {
	end = min(end, first+schemas.MaxBeams)
	beams := s.beam.Values[first:end]
	for i, level := range s.rsrp.Values[first:end] {
		beam := byte(int(beams[i]))
		if float64(beam) != beams[i] || !mapping.IsDBm(level) {
			break
		}
		r.runBeams[i], r.runLevels[i] = beam, float32(level)
		count++
	}
	if count > 0 {
		r.fragment.Beams(cell, r.runBeams[:count], r.runLevels[:count])
	}
	return count
}

// addLevels is addBeams for a table with or without beams.
func (r *Decoder) addLevels(s *slot, cell assemble.CellKey, first, end int) (count int) {
	if s.beam != nil {
		return r.addBeams(s, cell, first, end)
	}
	for _, level := range s.rsrp.Values[first:end] {
		if !mapping.IsDBm(level) || s.fixedBeam >= schemas.MaxBeams {
			break
		}
		r.fragment.Level(cell, s.fixedBeam, float32(level))
		count++
	}
	return count
}
