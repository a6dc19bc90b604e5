package group

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"
)

// chunkHeader numbers the chunks of a heartbeat that is too large for one message. That of a worker with a thousand partitions takes some 40 kB.
const chunkHeader, chunkFormat = "Eshop-Chunk", "%d/%d"

// chunksOf leaves a message that is small enough as it is.
func chunksOf(whole *nats.Msg, limit int) (chunks []*nats.Msg) {
	if len(whole.Data) <= limit {
		return []*nats.Msg{whole}
	}
	total := (len(whole.Data) + limit - 1) / limit
	for data := range slices.Chunk(whole.Data, limit) {
		header := maps.Clone(whole.Header)
		header.Set(chunkHeader, fmt.Sprintf(chunkFormat, len(chunks)+1, total))
		chunks = append(chunks, &nats.Msg{Subject: whole.Subject, Data: data, Header: header})
	}
	return chunks
}

// assembler joins chunks again. One sender's come in order, but some may be lost.
type assembler map[sender][][]byte

// sender includes the subject, as a worker's answer to a roll call and its heartbeat come by different subscriptions.
type sender struct{ id, subject string }

// add returns a heartbeat once it is whole, and otherwise nil.
func (a assembler) add(message *nats.Msg) []byte {
	var number, total int
	if _, err := fmt.Sscanf(message.Header.Get(chunkHeader), chunkFormat, &number, &total); err != nil {
		return message.Data
	}
	from := sender{message.Header.Get(idHeader), message.Subject}
	chunks := a[from]
	delete(a, from)
	if number == 1 {
		chunks = nil
	}
	chunks = append(chunks, message.Data)
	switch {
	case len(chunks) != number:
	case number == total:
		return slices.Concat(chunks...)
	default:
		a[from] = chunks
	}
	return nil
}
