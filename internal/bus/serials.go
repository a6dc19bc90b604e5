package bus

import (
	"slices"
	"strconv"
	"strings"
)

// rememberedProducers keeps a commit small.
const rememberedProducers = 32

// Serials is the last message from each of a partition's producers.
type Serials struct {
	// Last has one entry for each producer, and ends with the one that was heard most recently.
	Last []Serial `json:"last,omitempty"`
	// Partial means that some producers' messages were not seen, or have been forgotten.
	Partial bool `json:"partial,omitempty"`
}

// Observe returns how many of a producer's messages are missing before this one.
func (s *Serials) Observe(next Serial) (missing uint64) {
	if next.Producer == "" {
		return 0
	}
	var last uint64
	index := slices.IndexFunc(s.Last, func(known Serial) bool { return known.Producer == next.Producer })
	if index >= 0 {
		last = s.Last[index].Number
		s.Last = slices.Delete(s.Last, index, index+1)
	} else if s.Partial {
		last = next.Number
	}
	s.Last = append(s.Last, Serial{next.Producer, max(last, next.Number)})
	if len(s.Last) > rememberedProducers {
		s.Last, s.Partial = slices.Delete(s.Last, 0, 1), true
	}
	return max(next.Number, last+1) - last - 1
}

func (s *Serials) Clone() Serials { return Serials{slices.Clone(s.Last), s.Partial} }

// Serial is a message's id: its producer, and its number from 1.
type Serial struct {
	Producer string `json:"producer"`
	Number   uint64 `json:"number"`
}

func (s Serial) String() string { return s.Producer + "." + strconv.FormatUint(s.Number, 10) }

// serialOf has no producer for any other id.
func serialOf(id string) Serial {
	producer, digits, _ := strings.Cut(id, ".")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || len(producer) != ProducerIDLength {
		return Serial{}
	}
	return Serial{producer, number}
}

const ProducerIDLength = 12
