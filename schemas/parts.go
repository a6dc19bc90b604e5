package schemas

import "slices"

// SendInParts sends the items in order, in messages of at most limit bytes. An item that is larger by itself is sent alone.
func SendInParts[T any](items []T, limit int, encode func([]T) ([]byte, error), send func(part []T, data []byte) error) error {
	if len(items) == 0 {
		return nil
	}
	data, err := encode(items)
	if err != nil {
		return err
	} else if len(data) <= limit || len(items) == 1 {
		return send(items, data)
	}
	// Items differ in size, so the parts aim below the limit, and few must be divided again.
	count := len(items) * (limit * 7 / 8) / len(data)
	for part := range slices.Chunk(items, max(count, 1)) {
		if err := SendInParts(part, limit, encode, send); err != nil {
			return err
		}
	}
	return nil
}

// SendBatch is SendInParts for a batch's records.
func SendBatch(batch *Batch, limit int, send func(data []byte) error) error {
	encode := func(records []Record) ([]byte, error) {
		return MarshalBatch(&Batch{Labelling: batch.Labelling, Records: records})
	}
	return SendInParts(batch.Records, limit, encode, func(_ []Record, data []byte) error { return send(data) })
}
