package feed

import (
	"cmp"
	"slices"
	"time"

	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// daySpan is the times of a file that has no dates, as read from 1970-01-01 on.
type daySpan struct {
	file        int
	first, last schemas.Time
	// goesBack is set if the file begins after a midnight, and its times then go back to before it.
	goesBack bool
}

// placeOnDays finds the files that begin after a midnight which the feed has begun before. Only all of the
// rows can show that, so it reports whether they must be read again. The feed begins after the day's longest silence.
func (f *Feed) placeOnDays() (moved bool) {
	var end schemas.Time
	for _, span := range f.dateless {
		end = max(end, span.last)
		if span.goesBack {
			f.sources[span.file].StartsNextDay, moved = true, true
		}
	}
	if moved || !f.sharesUEs {
		return moved
	}
	slices.SortFunc(f.dateless, func(a, b daySpan) int { return cmp.Compare(a.first, b.first) })
	end = end.Add(-timestamp.Day)
	opening, longest := 0, time.Duration(0)
	for i, span := range f.dateless {
		if silence := span.first.Sub(end); silence > longest {
			opening, longest = i, silence
		}
		end = max(end, span.last)
	}
	for _, span := range f.dateless[:opening] {
		f.sources[span.file].StartsNextDay = true
	}
	return opening > 0
}
