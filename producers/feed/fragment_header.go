package feed

import (
	"encoding/binary"

	"eshop/internal/packed"
	"eshop/producers/feed/input"
)

// header goes before a fragment's statements while it is sorted.
type header struct {
	input.Position
	rows int
	// follows is set if the UE's fragment before, in the same file, has the same time.
	follows bool
}

func (h header) append(to []byte) []byte {
	follows := 0
	if h.follows {
		follows = 1
	}
	for _, value := range [...]int{h.File, h.Line, h.rows, follows} {
		to = binary.AppendUvarint(to, uint64(value))
	}
	return to
}

func readHeader(data []byte) (h header, statements []byte) {
	r := packed.Reader{Data: data}
	h = header{input.Position{File: int(r.Number()), Line: int(r.Number())}, int(r.Number()), r.Number() == 1}
	return h, r.Data
}
