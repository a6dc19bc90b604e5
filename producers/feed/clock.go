package feed

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts that have none

	"eshop/schemas"
)

// TimeFormat settles what a time column cannot say for itself: a unit, an order of day and month, or
// a whole strptime pattern. Empty means that nothing is settled.
type TimeFormat string

// The formats that are not units or patterns.
const (
	DayFirst    TimeFormat = "day-first"
	MonthFirst  TimeFormat = "month-first"
	YearFirst   TimeFormat = "year-first"  // where the year has two digits
	Spreadsheet TimeFormat = "spreadsheet" // days since 1899-12-30
)

var timeUnits = map[TimeFormat]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

func (f TimeFormat) isPattern() bool { return strings.Contains(string(f), "%") }

// noTime is a time column's empty value.
const noTime schemas.Time = math.MinInt64

// The spellings of a time. Go's parser accepts a fraction, after a point or a comma, in all of them.
var (
	clocks       = []string{"15:04:05", "3:04:05 PM", "15.04.05", "15-04-05", "150405", "15:04"}
	plainLayouts = layouts("2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2-Jan-06", "Mon, 2 Jan 2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006")
	orderLayouts = map[TimeFormat]func() []string{
		DayFirst: layouts("2/1/2006", "2-1-2006", "2/1/06", "2.1.06", "2-1-06"), MonthFirst: layouts("1/2/2006", "1-2-2006", "1/2/06", "1-2-06"), YearFirst: layouts("06/1/2", "06.1.2", "06-1-2"),
	}
)

// layouts makes its thousands of spellings on first use, to spare every command's start.
func layouts(dates ...string) func() []string {
	return sync.OnceValue(func() (all []string) {
		for _, date := range dates {
			for _, separator := range []string{"T", " ", "_", ", "} {
				for _, clock := range clocks {
					for _, zone := range []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
						all = append(all, date+separator+clock+zone)
					}
				}
			}
		}
		return all
	})
}

// clock reads one file's times. A time without a date starts on 1970-01-01.
type clock struct {
	format   TimeFormat
	pattern  pattern        // if the format is one
	zone     *time.Location // of the times that state none
	layout   string         // the last that worked
	lastText string
	last     schemas.Time
	// For times without a date; see placeOnDays.
	startsNextDay, isDateless, wentBack bool
}

func newClock(format TimeFormat, zone string) (*clock, error) {
	if !slices.Contains([]TimeFormat{"", DayFirst, MonthFirst, YearFirst, Spreadsheet}, format) && timeUnits[format] == 0 && !format.isPattern() {
		return nil, fmt.Errorf("time format %q is not s, ms, us, ns, %s, %s, %s, %s or a pattern such as %%Y%%m%%d%%H%%M%%S", string(format), DayFirst, MonthFirst, YearFirst, Spreadsheet)
	}
	c := &clock{format: format, pattern: newPattern(string(format)), last: noTime}
	offset, err := time.Parse("Z07:00", zone)
	if err == nil {
		_, seconds := offset.Zone()
		c.zone = time.FixedZone(zone, seconds)
	} else if c.zone, err = time.LoadLocation(zone); err != nil {
		return nil, fmt.Errorf("time zone %q is not a name such as Europe/Dublin, or an offset such as +01:00", zone)
	}
	return c, nil
}

func (c *clock) decoder() decoder[schemas.Time] {
	return decoder[schemas.Time]{
		null: noTime, fromText: c.fromText, fromInteger: c.fromInteger,
		fromFloat: func(value float64, _ int) (schemas.Time, error) { return c.fromFloat(value) },
		fromTime: func(value schemas.Time, isUTC bool) (schemas.Time, error) {
			if !isUTC {
				value = c.localise(time.UnixMicro(int64(value)).UTC())
			}
			return c.accept(value)
		},
	}
}

func (c *clock) accept(value schemas.Time) (schemas.Time, error) {
	if err := value.Validate(); err != nil {
		return 0, faultf("not a time", "%v", err)
	}
	c.last, c.lastText = value, ""
	return value, nil
}

// fromText parses once for all the rows of a report.
func (c *clock) fromText(text string) (schemas.Time, error) {
	if text == "" {
		return noTime, nil
	}
	if text == c.lastText {
		return c.last, nil
	}
	value, err := c.parse(text)
	if err != nil || value == noTime {
		return value, err
	} else if value, err = c.accept(value); err == nil {
		c.lastText = strings.Clone(text)
	}
	return value, err
}

func (c *clock) parse(original string) (schemas.Time, error) {
	if c.format.isPattern() {
		return c.parseByPattern(original)
	}
	text := strings.ToUpper(strings.TrimSpace(original))
	if parsed, err := time.Parse(c.layout, text); err == nil && text != "" {
		return c.placeBy(parsed, c.layout), nil
	}
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return c.fromInteger(integer)
	}
	if number, err := parseNumber(text); err == nil {
		return c.fromFloat(number)
	}
	known := slices.Concat(clocks[:3], plainLayouts())
	if ordered := orderLayouts[c.format]; ordered != nil {
		known = append(known, ordered()...)
	}
	if parsed, layout := tryLayouts(text, known); layout != "" {
		c.layout = layout
		return c.placeBy(parsed, layout), nil
	}
	if orderLayouts[c.format] == nil {
		if value, err := c.parseInAnyOrder(text); value != noTime {
			return value, err
		}
	}
	return 0, faultf("not a time", "%.40q is not a time such as 2026-01-31T12:00:00.040Z; --time-format takes a pattern for any other", original)
}

// parseInAnyOrder gives noTime if no order of day, month and year fits. If only one does, that settles it for the file.
func (c *clock) parseInAnyOrder(text string) (schemas.Time, error) {
	var orders []string
	var date time.Time
	layout, agree := "", true
	for _, order := range []TimeFormat{DayFirst, MonthFirst, YearFirst} {
		if parsed, found := tryLayouts(text, orderLayouts[order]()); found != "" {
			orders, agree, date, layout = append(orders, string(order)), agree && (layout == "" || parsed.Equal(date)), parsed, found
		}
	}
	switch {
	case orders == nil:
		return noTime, nil
	case !agree:
		return 0, ambiguity{faultf("ambiguous time", "the date in %q is ambiguous; set --time-format %s", text, strings.Join(orders, " or "))}
	case len(orders) == 1:
		c.format, c.layout = TimeFormat(orders[0]), layout
	}
	return c.placeBy(date, layout), nil
}

func tryLayouts(text string, layouts []string) (time.Time, string) {
	const shortest, longest = 5, 64
	if len(text) < shortest || len(text) > longest || !strings.ContainsAny(text, "0123456789") {
		return time.Time{}, ""
	}
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, layout
		}
	}
	return time.Time{}, ""
}

func (c *clock) placeBy(parsed time.Time, layout string) schemas.Time {
	return c.place(parsed, strings.Contains(layout, "Z07") || strings.HasSuffix(layout, "UTC") || strings.HasSuffix(layout, "GMT"))
}

// place puts a time of day on the day nearest the row before, so that a drive can pass midnight.
func (c *clock) place(parsed time.Time, hasZone bool) schemas.Time {
	const evening = 6 * time.Hour // how far back over midnight is likelier than so long a silence
	switch {
	case parsed.Year() == 0:
		ofDay := schemas.TimeOf(parsed.AddDate(1970, 0, 0))
		c.isDateless = true
		if c.last == noTime && c.startsNextDay {
			return ofDay.Add(day)
		} else if c.last == noTime {
			return ofDay
		}
		c.wentBack = c.wentBack || ofDay.Sub(c.last) > day-evening
		return ofDay.Add(max(c.last.Sub(ofDay).Round(day), 0))
	case hasZone:
		return schemas.TimeOf(parsed)
	}
	return c.localise(parsed)
}

// localise reads a wall-clock time in the zone. Of an hour that comes twice, it takes the one nearer the row before.
func (c *clock) localise(wall time.Time) schemas.Time {
	if c.zone == time.UTC {
		return schemas.TimeOf(wall)
	}
	best := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), c.zone)
	for _, other := range []time.Time{best.Add(-time.Hour), best.Add(time.Hour)} {
		last := max(c.last, 0)
		if other.Hour() == best.Hour() && schemas.TimeOf(other).Sub(last).Abs() < schemas.TimeOf(best).Sub(last).Abs() {
			best = other
		}
	}
	return schemas.TimeOf(best)
}

// unit tells a count since the Unix epoch by its size, which works for the years 2001 to 2199.
func (c *clock) unit(value float64) (time.Duration, error) {
	if unit := timeUnits[c.format]; unit != 0 {
		return unit, nil
	}
	for _, unit := range timeUnits {
		if seconds := value * unit.Seconds(); seconds >= 1e9 && seconds < 1e10 {
			return unit, nil
		}
	}
	text := strconv.FormatFloat(value, 'g', 15, 64)
	if c.last != noTime { // the rows before have shown what a time looks like
		return 0, faultf("not a time", "%s is not a time like those before it", text)
	}
	return 0, ambiguity{faultf("ambiguous time", "the unit of time %s is ambiguous; set --time-format s, ms, us, ns, %s or a pattern", text, Spreadsheet)}
}

func (c *clock) fromInteger(value int64) (schemas.Time, error) {
	if c.format.isPattern() {
		return c.fromText(strconv.FormatInt(value, 10))
	} else if value < 1<<53 {
		return c.fromFloat(float64(value))
	}
	if unit, err := c.unit(float64(value)); err != nil || unit != time.Nanosecond {
		return c.fromFloat(float64(value))
	}
	return c.accept(schemas.Time(value / 1000)) // more digits than a float holds
}

func (c *clock) fromFloat(value float64) (schemas.Time, error) {
	if math.IsNaN(value) {
		return noTime, nil
	}
	if c.format == Spreadsheet { // which keeps whole milliseconds
		const unixEpochDay, msPerDay = 25_569, 86_400_000
		return c.accept(c.localise(time.UnixMilli(int64(math.Round(min(max(value-unixEpochDay, -1), 1e6) * msPerDay))).UTC()))
	}
	unit, err := c.unit(value)
	if err != nil {
		return 0, err
	}
	micros := math.Round(value * (float64(unit) / float64(time.Microsecond)))
	if micros < 0 || micros >= float64(schemas.MaxTime) {
		return 0, faultf("not a time", "time %v is outside the years 1970 to 2199", value)
	}
	return c.accept(schemas.Time(micros))
}
