package feed

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"eshop/schemas"
)

// TimeFormat settles what a time column cannot say for itself. Empty means that nothing is settled.
type TimeFormat string

// The formats that are not units.
const (
	DayFirst   TimeFormat = "day-first"
	MonthFirst TimeFormat = "month-first"
)

var timeUnits = map[TimeFormat]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// Validate checks that the format is a known one.
func (f TimeFormat) Validate() error {
	if f != "" && f != DayFirst && f != MonthFirst && timeUnits[f] == 0 {
		return fmt.Errorf("time format %q is not s, ms, us, ns, %s or %s", string(f), DayFirst, MonthFirst)
	}
	return nil
}

// noTime is a time column's empty value.
const noTime schemas.Time = math.MinInt64

// The spellings of a time. Go's parser accepts a fraction, after a point or a comma, in all of them.
var (
	clocks       = []string{"15:04:05", "3:04:05 PM", "15.04.05"}
	plainLayouts = layouts("2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "Jan 2 2006", "January 2, 2006")
	orderLayouts = map[TimeFormat][]string{DayFirst: layouts("2/1/2006", "2-1-2006", "2/1/06"), MonthFirst: layouts("1/2/2006", "1-2-2006", "1/2/06")}
)

func layouts(dates ...string) (all []string) {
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
}

// clock reads one file's times. A time without a zone is UTC, and one without a date starts on 1970-01-01.
type clock struct {
	format   TimeFormat
	layout   string // the last that worked
	lastText string
	last     schemas.Time
}

func timeDecoder(format TimeFormat) decoder[schemas.Time] {
	c := &clock{format: format, last: noTime}
	return decoder[schemas.Time]{
		null: noTime, fromText: c.fromText, fromInteger: c.fromInteger,
		fromFloat: func(value float64, _ int) (schemas.Time, error) { return c.fromFloat(value) },
		fromTime:  func(value schemas.Time) (schemas.Time, error) { return value, value.Validate() },
	}
}

// fromText parses once for all the rows of a report.
func (c *clock) fromText(text string) (schemas.Time, error) {
	if text == "" {
		return noTime, nil
	}
	if text != c.lastText {
		value, err := c.parse(text)
		if err != nil {
			return 0, err
		}
		c.lastText, c.last = strings.Clone(text), value
	}
	return c.last, c.last.Validate()
}

func (c *clock) parse(original string) (schemas.Time, error) {
	text := strings.ToUpper(strings.TrimSpace(original))
	if parsed, err := time.Parse(c.layout, text); err == nil {
		return c.place(parsed), nil
	}
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return c.fromInteger(integer)
	}
	if number, err := parseNumber(text); err == nil {
		return c.fromFloat(number)
	}
	if parsed, layout := tryLayouts(text, slices.Concat(clocks, plainLayouts, orderLayouts[c.format])); layout != "" {
		c.layout = layout
		return c.place(parsed), nil
	}
	if orderLayouts[c.format] == nil {
		byDay, dayLayout := tryLayouts(text, orderLayouts[DayFirst])
		byMonth, monthLayout := tryLayouts(text, orderLayouts[MonthFirst])
		switch {
		case dayLayout != "" && monthLayout != "" && !byDay.Equal(byMonth):
			return 0, fmt.Errorf("the date in %q is ambiguous; set --time-format %s or %s", text, DayFirst, MonthFirst)
		case dayLayout != "" && monthLayout != "":
			return schemas.TimeOf(byDay), nil
		case dayLayout != "":
			c.format, c.layout = DayFirst, dayLayout
			return schemas.TimeOf(byDay), nil
		case monthLayout != "":
			c.format, c.layout = MonthFirst, monthLayout
			return schemas.TimeOf(byMonth), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a time such as 2026-01-31T12:00:00.040Z", original)
}

func tryLayouts(text string, layouts []string) (time.Time, string) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, layout
		}
	}
	return time.Time{}, ""
}

// place puts a time of day on the day nearest the row before, so that a drive can pass midnight.
func (c *clock) place(parsed time.Time) schemas.Time {
	if parsed.Year() != 0 {
		return schemas.TimeOf(parsed)
	}
	const day = 24 * time.Hour
	ofDay := schemas.TimeOf(parsed.AddDate(1970, 0, 0))
	if c.last == noTime {
		return ofDay
	}
	return ofDay.Add(max(c.last.Sub(ofDay).Round(day), 0))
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
	return 0, fmt.Errorf("the unit of time %s is ambiguous; set --time-format s, ms, us or ns", strconv.FormatFloat(value, 'f', -1, 64))
}

func (c *clock) fromInteger(value int64) (schemas.Time, error) {
	if value < 1<<53 {
		return c.fromFloat(float64(value))
	}
	if unit, err := c.unit(float64(value)); err != nil || unit != time.Nanosecond {
		return c.fromFloat(float64(value))
	}
	return schemas.Time(value / 1000), nil // more digits than a float holds
}

func (c *clock) fromFloat(value float64) (schemas.Time, error) {
	if math.IsNaN(value) {
		return noTime, nil
	}
	unit, err := c.unit(value)
	if err != nil {
		return 0, err
	}
	micros := math.Round(value * (float64(unit) / float64(time.Microsecond)))
	if micros < 0 || micros >= float64(schemas.MaxTime) {
		return 0, fmt.Errorf("time %v is outside the years 1970 to 2199", value)
	}
	return schemas.Time(micros), nil
}
