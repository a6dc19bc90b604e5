package bus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// sizesKey is in the metadata of a namespace's first report stream, if the account's limits have decided the sizes.
// The free storage changes, and every command that makes a missing stream must give it the same size.
const sizesKey = "eshop.sizes"

// sizes are the bytes that each topic's streams hold together. A topic that is left out has no limit.
type sizes map[schemas.Topic]int64

// shareOf is one stream's part of a size.
func shareOf(size int64, streams int) int64 {
	if size <= 0 {
		return size
	}
	return max(size/int64(streams), minRetention)
}

// total counts every stream at its full size.
func (s sizes) total(layout schemas.Layout) (total int64) {
	for topic, size := range s {
		streams := streamCount(topic, layout)
		total += shareOf(size, streams) * int64(streams)
	}
	return total
}

// inputSizes are those that follow from the retention.
func inputSizes(retention int64) sizes {
	return sizes{schemas.Reports: retention, schemas.JSON: retention / 4, schemas.Rejects: retention / 8}
}

// fullSizes are for an account with room enough.
func (l limits) fullSizes(retention int64) sizes {
	full, scale := inputSizes(retention), max(retention, DefaultRetention)
	full[schemas.Triggers], full[schemas.Datasets] = scale/8, scale/8
	if l.needsSizes {
		// Nothing in these may be dropped, so they have a size only if they must.
		maps.Copy(full, sizes{schemas.Snapshots: scale, modelStore: 1 << 30, schemas.Commits: scale / 16, schemas.SettingsLog: 256 << 20, schemas.Promotions: 16 << 20})
	}
	return full
}

// sizesOf halves the sizes until they take half of the free storage at most. The rest is for replays, shadows,
// routers' streams and whatever has no size. A retention that has been asked for is kept.
func (l limits) sizesOf(layout schemas.Layout, retention int64) sizes {
	if retention == Unlimited {
		return nil
	}
	var asked sizes
	if retention > 0 {
		asked = inputSizes(retention)
	}
	budget := (l.freeBytes + asked.total(layout)) / 2
	full, fitted := l.fullSizes(cmp.Or(retention, DefaultRetention)), sizes{}
	for halvings := range bits.UintSize {
		for topic, size := range full {
			streams := int64(streamCount(topic, layout))
			size = cmp.Or(asked[topic], max(size>>halvings, minRetention))
			if share := size / streams; l.capped(share) < share {
				size = l.streamBytes * streams
			}
			fitted[topic] = size
		}
		if !l.hasQuota || fitted.total(layout) <= budget {
			break
		}
	}
	return fitted
}

// decidesSizes reports whether sizesOf may give anything but what follows from the retention.
func (l limits) decidesSizes() bool { return l.hasQuota || l.needsSizes || l.streamBytes > 0 }

// storedSizes are nil unless the namespace has stated them.
func storedSizes(first *jetstream.StreamConfig) (stored sizes, err error) {
	text, isStated := first.Metadata[sizesKey]
	if !isStated {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, fmt.Errorf("%s in the metadata of %s: %w", sizesKey, first.Name, err)
	}
	return stored, nil
}
