package timestamp

import (
	"regexp"
	"time"
)

// A time is a date, a separator, a time of day and a zone. Each part has few spellings, which are tried on their own.
// Go's parser accepts a fraction, after a point or a comma, in all of them.
var (
	dateAndTime = regexp.MustCompile(`^(.+?)(T| |_|, )(\d[\d:.,]*(?: [AP]M)?|\d\d?-\d\d-[\d.,]+)(| ?Z| ?[+-][\d:]+| UTC| GMT)$`)

	// The last three times of day would be ambiguous without a date.
	timesOfDay = []string{"15:04:05", "3:04:05 PM", "15.04.05", "15-04-05", "150405", "15:04"}
	zones      = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"}
	plainDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2-Jan-06", "Mon, 2 Jan 2006", "2 Jan 2006", "2-Jan-2006",
		"2 January 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006",
	}
	orderedDates = map[Format][]string{
		DayFirst:   {"2/1/2006", "2-1-2006", "2/1/06", "2.1.06", "2-1-06"},
		MonthFirst: {"1/2/2006", "1-2-2006", "1/2/06", "1-2-06"},
		YearFirst:  {"06/1/2", "06.1.2", "06-1-2"},
	}
)

// findLayout reads a time whose date has one of those spellings. The layout is empty if none fits.
func findLayout(text string, dates []string) (parsed time.Time, layout string) {
	const longest = 64
	if len(text) > longest {
		return parsed, ""
	}
	parts := dateAndTime.FindStringSubmatch(text)
	if parts == nil {
		return parsed, ""
	}
	layout = firstFit(parts[1], dates) + parts[2] + firstFit(parts[3], timesOfDay) + firstFit(parts[4], zones)
	parsed, err := time.Parse(layout, text) // It fails if any part has no layout.
	if err != nil {
		return parsed, ""
	}
	return parsed, layout
}

// findDatelessLayout is findLayout for a time of day alone.
func findDatelessLayout(text string) (parsed time.Time, layout string) {
	layout = firstFit(text, timesOfDay[:3])
	parsed, _ = time.Parse(layout, text) // It fails only without a layout.
	return parsed, layout
}

func firstFit(text string, layouts []string) string {
	for _, layout := range layouts {
		if _, err := time.Parse(layout, text); err == nil {
			return layout
		}
	}
	return ""
}
