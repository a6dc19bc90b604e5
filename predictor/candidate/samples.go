package candidate

import (
	"eshop/internal/snapshot"
	"eshop/schemas"
)

// samples is a list in order of time. Samples are large and among thousands of UEs are never in the cache, so each
// stays where it was put, and only a short index is read and moved.
type samples struct {
	stored []Sample
	// index has an entry for each of stored. The first count are the list, and the others are free.
	index []indexEntry
	count int
}

// indexEntry is a sample's time, above a byte that gives its place. Thinning leaves far fewer samples than a byte can count.
type indexEntry uint64

func (s *samples) len() int { return s.count }

func (s *samples) at(i int) *Sample { return &s.stored[byte(s.index[i])] }

func (s *samples) timeAt(i int) schemas.Time { return schemas.Time(s.index[i] >> 8) }

// add returns an empty sample at the list's end.
func (s *samples) add(now schemas.Time) *Sample {
	if s.count == len(s.index) {
		s.index, s.stored = append(s.index, indexEntry(s.count)), append(s.stored, Sample{})
	}
	s.index[s.count] = indexEntry(now)<<8 | s.index[s.count]&0xff
	added := s.at(s.count)
	*added = Sample{Time: now}
	s.count++
	return added
}

func (s *samples) remove(i int) {
	freed := s.index[i]
	s.count--
	copy(s.index[i:s.count], s.index[i+1:])
	s.index[s.count] = freed
}

// touch reads each cache line of the index.
func (s *samples) touch() (read byte) {
	const perLine = 8
	for i := 0; i < s.count; i += perLine {
		read += byte(s.index[i])
	}
	return read
}

func (s *samples) fields(c *snapshot.Codec) {
	for i := range c.Length(s.count) {
		var now schemas.Time
		if c.IsReading() {
			snapshot.Int(c, &now)
			s.add(now)
		} else {
			snapshot.Int(c, &s.at(i).Time)
		}
		s.at(i).cellFields(c)
	}
}

func (s *Sample) cellFields(c *snapshot.Codec) {
	for i := range s.cells {
		cell := &s.cells[i]
		snapshot.Int(c, &cell.id)
		if cell.id == 0 {
			return
		}
		c.Float(&cell.level)
		c.Float(&cell.beams)
	}
}
