package bus

import "slices"

// rememberedProducers keeps a commit small.
const rememberedProducers = 32

// serials is the last message from each of a partition's producers.
type serials struct {
	Last []serial `json:"last,omitempty"` // the most recent last
	// Partial means that some producers' messages were not seen, or have been forgotten.
	Partial bool `json:"partial,omitempty"`
}

// observe returns how many of a producer's messages are missing before this one.
func (s *serials) observe(next serial) (missing uint64) {
	if next.Producer == "" {
		return 0
	}
	var last uint64
	if index := slices.IndexFunc(s.Last, func(known serial) bool { return known.Producer == next.Producer }); index >= 0 {
		last = s.Last[index].Number
		s.Last = slices.Delete(s.Last, index, index+1)
	} else if s.Partial {
		last = next.Number
	}
	if s.Last = append(s.Last, serial{next.Producer, max(last, next.Number)}); len(s.Last) > rememberedProducers {
		s.Last, s.Partial = slices.Delete(s.Last, 0, 1), true
	}
	return max(next.Number, last+1) - last - 1
}

func (s *serials) clone() serials { return serials{slices.Clone(s.Last), s.Partial} }
