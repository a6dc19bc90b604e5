package timestamp

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Some hosts have no time zone database.

	"eshop/producers/feed/reject"
	"eshop/schemas"
)

// Format settles what a time column cannot say for itself: a unit, an order of day and month, or
// a whole strptime pattern. Empty means that nothing is settled.
type Format string

// The formats that are not units or patterns.
const (
	DayFirst   Format = "day-first"
	MonthFirst Format = "month-first"
	// YearFirst is needed where the year has two digits.
	YearFirst Format = "year-first"
	// Spreadsheet is a count of days since 1899-12-30.
	Spreadsheet Format = "spreadsheet"
)

var timeUnits = map[Format]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

func (f Format) isPattern() bool { return strings.Contains(string(f), "%") }

// None is a time column's empty value.
const None schemas.Time = math.MinInt64

// Parser reads one file's times. A time without a date starts on 1970-01-01.
type Parser struct {
	format Format
	// pattern is set if the format is a pattern.
	pattern pattern
	// zone is the time zone of the times that state none.
	zone *time.Location
	// layout is the last layout that fitted.
	layout   string
	lastText string
	last     schemas.Time
	// StartsNextDay puts a first time of day on 1970-01-02.
	StartsNextDay bool
	// IsDateless is set once a time has had no date, and WentBack once one has gone back over midnight.
	IsDateless, WentBack bool
	// hasOpenOrder is set once a date has had its order of day and month left to the feed.
	hasOpenOrder bool
	// metRepeatedHour is set by a time in the hour that a change of clocks repeats.
	metRepeatedHour bool
}

// NewParser checks the format and the zone, either of which may be empty.
func NewParser(format Format, zone string) (*Parser, error) {
	if !slices.Contains([]Format{"", DayFirst, MonthFirst, YearFirst, Spreadsheet}, format) && timeUnits[format] == 0 && !format.isPattern() {
		return nil, fmt.Errorf("time format %q is not s, ms, us, ns, %s, %s, %s, %s or a pattern such as %%Y%%m%%d%%H%%M%%S", string(format), DayFirst, MonthFirst, YearFirst, Spreadsheet)
	}
	c := &Parser{format: format, pattern: newPattern(string(format)), last: None}
	offset, err := time.Parse("Z07:00", zone)
	if err == nil {
		_, seconds := offset.Zone()
		c.zone = time.FixedZone(zone, seconds)
		return c, nil
	}
	c.zone, err = time.LoadLocation(zone)
	if err != nil {
		return nil, fmt.Errorf("time zone %q is not a name such as Europe/Dublin, or an offset such as +01:00", zone)
	}
	return c, nil
}

// NeededEarlierTimes reports whether the times since the last call might have been read otherwise after other ones.
func (c *Parser) NeededEarlierTimes() bool {
	needed := c.IsDateless || c.hasOpenOrder || c.metRepeatedHour
	if c.metRepeatedHour {
		c.metRepeatedHour, c.lastText = false, ""
	}
	return needed
}

// FromStored takes a time that a file stores as one. If it is not in UTC, it is a local one stored as if it were.
func (c *Parser) FromStored(value schemas.Time, isUTC bool) (schemas.Time, error) {
	if !isUTC {
		value = c.localise(time.UnixMicro(int64(value)).UTC())
	}
	return c.accept(value)
}

func (c *Parser) accept(value schemas.Time) (schemas.Time, error) {
	if err := value.Validate(); err != nil {
		return 0, reject.Errorf("not a time", "%v", err)
	}
	c.last, c.lastText = value, ""
	return value, nil
}

// FromText parses once for all the rows of a report.
func (c *Parser) FromText(text string) (schemas.Time, error) {
	if text == "" {
		return None, nil
	}
	if text == c.lastText {
		return c.last, nil
	}
	value, err := c.parse(text)
	if err != nil || value == None {
		return value, err
	}
	value, err = c.accept(value)
	if err == nil {
		c.lastText = strings.Clone(text)
	}
	return value, err
}

func (c *Parser) parse(original string) (schemas.Time, error) {
	if c.format.isPattern() {
		return c.parseByPattern(original)
	}
	text := strings.ToUpper(strings.TrimSpace(original))
	if parsed, err := time.Parse(c.layout, text); err == nil && text != "" {
		return c.placeBy(parsed, c.layout), nil
	}
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return c.FromInteger(integer)
	}
	if number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return c.FromFloat(number)
	}
	parsed, layout := findDatelessLayout(text)
	if layout == "" {
		parsed, layout = findLayout(text, slices.Concat(plainDates, orderedDates[c.format]))
	}
	if layout != "" {
		c.layout = layout
		return c.placeBy(parsed, layout), nil
	}
	if orderedDates[c.format] == nil {
		value, err := c.parseInAnyOrder(text)
		if value != None {
			return value, err
		}
	}
	return 0, reject.Errorf("not a time", "%.40q is not a time such as 2026-01-31T12:00:00.040Z; --time-format takes a pattern for any other", original)
}

// parseInAnyOrder gives None if no order of day, month and year fits. If only one does, that settles it for the file.
func (c *Parser) parseInAnyOrder(text string) (schemas.Time, error) {
	var orders []string
	var date time.Time
	layout, agree := "", true
	for _, order := range []Format{DayFirst, MonthFirst, YearFirst} {
		if parsed, found := findLayout(text, orderedDates[order]); found != "" {
			agree = agree && (layout == "" || parsed.Equal(date))
			orders, date, layout = append(orders, string(order)), parsed, found
		}
	}
	c.hasOpenOrder = c.hasOpenOrder || orders != nil
	switch {
	case orders == nil:
		return None, nil
	case !agree:
		return 0, reject.Ambiguous(reject.Errorf("ambiguous time", "the date in %q is ambiguous; set --time-format %s", text, strings.Join(orders, " or ")))
	case len(orders) == 1:
		c.format, c.layout = Format(orders[0]), layout
	}
	return c.placeBy(date, layout), nil
}

func (c *Parser) placeBy(parsed time.Time, layout string) schemas.Time {
	return c.place(parsed, strings.Contains(layout, "Z07") || strings.HasSuffix(layout, "UTC") || strings.HasSuffix(layout, "GMT"))
}

// place puts a time of day on the day nearest the row before, so that a drive can pass midnight.
func (c *Parser) place(parsed time.Time, hasZone bool) schemas.Time {
	// A step back over midnight of up to this much is likelier than a silence for the rest of the day.
	const evening = 6 * time.Hour
	switch {
	case parsed.Year() == 0:
		ofDay := schemas.TimeOf(parsed.AddDate(1970, 0, 0))
		c.IsDateless = true
		if c.last == None && c.StartsNextDay {
			return ofDay.Add(Day)
		} else if c.last == None {
			return ofDay
		}
		c.WentBack = c.WentBack || ofDay.Sub(c.last) > Day-evening
		return ofDay.Add(max(c.last.Sub(ofDay).Round(c.pattern.cycle), 0))
	case hasZone:
		return schemas.TimeOf(parsed)
	}
	return c.localise(parsed)
}

// localise reads a wall-clock time in the zone. Of an hour that comes twice, it takes the one nearer the row before.
func (c *Parser) localise(wall time.Time) schemas.Time {
	if c.zone == time.UTC {
		return schemas.TimeOf(wall)
	}
	best := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), c.zone)
	for _, other := range []time.Time{best.Add(-time.Hour), best.Add(time.Hour)} {
		last := max(c.last, 0)
		isRepeated := other.Hour() == best.Hour()
		c.metRepeatedHour = c.metRepeatedHour || isRepeated
		if isRepeated && schemas.TimeOf(other).Sub(last).Abs() < schemas.TimeOf(best).Sub(last).Abs() {
			best = other
		}
	}
	return schemas.TimeOf(best)
}

// unit tells a count since the Unix epoch by its size, which works for the years 2001 to 2199.
func (c *Parser) unit(value float64) (time.Duration, error) {
	if unit := timeUnits[c.format]; unit != 0 {
		return unit, nil
	}
	for _, unit := range timeUnits {
		if seconds := value * unit.Seconds(); seconds >= 1e9 && seconds < 1e10 {
			return unit, nil
		}
	}
	text := strconv.FormatFloat(value, 'g', 15, 64)
	if c.last != None {
		// The rows before have shown what a time looks like, so this value is wrong rather than ambiguous.
		return 0, reject.Errorf("not a time", "%s is not a time like those before it", text)
	}
	return 0, reject.Ambiguous(reject.Errorf("ambiguous time", "the unit of time %s is ambiguous; set --time-format s, ms, us, ns, %s or a pattern", text, Spreadsheet))
}

// FromInteger reads a count since 1970, or digits that a pattern describes.
func (c *Parser) FromInteger(value int64) (schemas.Time, error) {
	if c.format.isPattern() {
		return c.FromText(strconv.FormatInt(value, 10))
	} else if value < 1<<53 {
		return c.FromFloat(float64(value))
	}
	unit, err := c.unit(float64(value))
	if err != nil || unit != time.Nanosecond {
		return c.FromFloat(float64(value))
	}
	// A count of nanoseconds has more digits than a float holds, so it is divided as an integer.
	return c.accept(schemas.Time(value / 1000))
}

// FromFloat reads a count since 1970, or a spreadsheet's days.
func (c *Parser) FromFloat(value float64) (schemas.Time, error) {
	if math.IsNaN(value) {
		return None, nil
	}
	if c.format == Spreadsheet {
		// A spreadsheet keeps whole milliseconds, so the time is rounded to them.
		const unixEpochDay, msPerDay = 25_569, 86_400_000
		return c.accept(c.localise(time.UnixMilli(int64(math.Round(min(max(value-unixEpochDay, -1), 1e6) * msPerDay))).UTC()))
	}
	unit, err := c.unit(value)
	if err != nil {
		return 0, err
	}
	micros := math.Round(value * (float64(unit) / float64(time.Microsecond)))
	if micros < 0 || micros >= float64(schemas.MaxTime) {
		return 0, reject.Errorf("not a time", "time %v is outside the years 1970 to 2199", value)
	}
	return c.accept(schemas.Time(micros))
}

// Day is the period after which times without a date come round again.
const Day = 24 * time.Hour

// HasDate reports whether a time lies past 1970, the year in which those without a date are placed.
func HasDate(t schemas.Time) bool { return t.Sub(0) >= 365*Day }
