package feed

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"eshop/schemas"
)

// decoder makes a T of whatever a table holds, so that every format reads a column alike.
type decoder[T any] struct {
	null        T
	fromText    func(string) (T, error)
	fromInteger func(int64) (T, error)
	// fromFloat is told whether the number was stored in 32 or 64 bits.
	fromFloat func(value float64, bits int) (T, error)
	// fromTime is told whether the time is in UTC, or a local one stored as if it were.
	fromTime func(value schemas.Time, isUTC bool) (T, error)
}

// column is one column's values for the rows in hand.
type column[T any] struct {
	decoder[T]
	index  int
	name   string
	values []T
	faults map[int]error // by row, whose value is then null
	nulls  int           // how many nulls fillNulls has written
	pages  pageCursor[T]
}

// binding is a column of any type, as a table sees it.
type binding interface {
	position() int
	clear()
	fillNulls(rows int)
	appendText(field string)
	appendUnlessSame(fields []string, same []bool)
	parquetBinding
}

func (c *column[T]) position() int { return c.index }
func (c *column[T]) clear()        { c.values, c.faults = c.values[:0], nil }

// fillNulls gives that many nulls to a column that has never had a value. It writes each of them only once.
func (c *column[T]) fillNulls(rows int) {
	c.values = c.values[:min(rows, c.nulls)]
	for ; c.nulls < rows; c.nulls++ {
		c.values = append(c.values, c.null)
	}
}

func (c *column[T]) appendText(field string) {
	if value, err := c.fromText(field); err == nil {
		c.values = append(c.values, value)
	} else {
		c.appendFault(c.annotate(err))
	}
}

// appendUnlessSame appends its own of a row's fields, or if that is the same as in the row before, that row's value.
func (c *column[T]) appendUnlessSame(fields []string, same []bool) {
	if same[c.index] && c.faults == nil {
		c.values = append(c.values, c.values[len(c.values)-1])
	} else {
		c.appendText(fields[c.index])
	}
}

func (c *column[T]) appendFault(err error) {
	c.setFault(len(c.values), err)
	c.values = append(c.values, c.null)
}

func (c *column[T]) setFault(row int, err error) {
	if c.faults == nil {
		c.faults = map[int]error{}
	}
	c.faults[row] = err
}

func (c *column[T]) isSound() bool { return c == nil || c.faults == nil }

func (c *column[T]) fault(row int) error {
	if c.isSound() {
		return nil
	}
	return c.faults[row]
}

func (c *column[T]) annotate(err error) error {
	if err != nil {
		return fmt.Errorf("column %q: %w", c.name, err)
	}
	return nil
}

// at returns a row's value; in a column that the file lacks, the zero value.
func (c *column[T]) at(row int) (value T) {
	if c != nil {
		value = c.values[row]
	}
	return value
}

// The spellings of "no value", in any letter case. A UE's id has none, because any word can be one.
var missingWords = []string{"", "na", "<na>", "none", "--", "n/a", "#n/a", "#ref!", "#value!", "#div/0!", "#num!", "#name?", "#null!", "-", "null", "nan", `\N`, strconv.Itoa(androidUnavailable)}

// among compares in any letter case.
func among(lists ...[]string) func(string) bool {
	words := slices.Concat(lists...)
	return func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
	}
}

// remember makes convert run once for each distinct input. Rows repeat a few ids millions of times.
func remember[K comparable](convert func(K) (string, error), keep func(K) K) func(K) (string, error) {
	const limit = 1 << 16
	known := map[K]string{}
	var lastKey K
	lastText, hasLast := "", false
	return func(key K) (string, error) {
		if hasLast && key == lastKey {
			return lastText, nil
		}
		text, ok := known[key]
		if !ok {
			var err error
			key = keep(key)
			if text, err = convert(key); err != nil {
				return "", err
			}
			if len(known) == limit {
				clear(known)
			}
			known[key] = text
		}
		lastKey, lastText, hasLast = key, text, true
		return text, nil
	}
}

var (
	// wholeNumber is how pandas and spreadsheets write the cell 101 in a column that has gaps.
	wholeNumber = regexp.MustCompile(`^(\d+)[.,]0$`)
	// scientific is how NumPy writes it. The sign tells it from a hexadecimal id.
	scientific = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+(0\d|1[0-4])$`)
)

func withoutPointZero(id string) string { return wholeNumber.ReplaceAllString(id, "$1") }

// cellSpelling evens out what would make one cell look like two, or no cell like one.
func cellSpelling(missing []string) func(string) string {
	isMissing := among(missingWords, missing)
	return func(text string) string {
		if scientific.MatchString(text) {
			value, _ := parseNumber(text) // it matches
			text = strconv.FormatFloat(value, 'f', -1, 64)
		}
		text = withoutPointZero(text)
		if isMissing(text) {
			return ""
		}
		return text
	}
}

// textDecoder gives "" for no value.
func textDecoder(spelling func(string) string) decoder[string] {
	id := func(text string) (string, error) {
		text = spelling(text)
		if text == "" {
			return "", nil
		}
		if err := schemas.ValidateID("the value", text); err != nil {
			return "", faultf("bad id", "%v", err)
		}
		return text, nil
	}
	fromInteger := remember(func(value int64) (string, error) { return id(strconv.FormatInt(value, 10)) }, func(value int64) int64 { return value })
	return decoder[string]{
		fromText:    remember(id, strings.Clone), // cloned, so that an id does not keep its whole line alive
		fromInteger: fromInteger,
		fromFloat: func(value float64, bits int) (string, error) {
			switch {
			case math.IsNaN(value):
				return "", nil
			case value == float64(int64(value)): // pandas stores integers with gaps as floats
				return fromInteger(int64(value))
			}
			return id(strconv.FormatFloat(value, 'f', -1, bits))
		},
		fromTime: func(schemas.Time, bool) (string, error) { return "", errors.New("it holds times, not ids") },
	}
}

// numberDecoder gives NaN for no value.
func numberDecoder(missing []string) decoder[float64] {
	isMissing := among(missingWords, missing)
	var sentinels []float32
	for _, word := range missing {
		if value, err := parseNumber(word); err == nil {
			sentinels = append(sentinels, float32(value))
		}
	}
	number := func(value float64) float64 {
		if slices.Contains(sentinels, float32(value)) {
			return math.NaN()
		}
		return value
	}
	return decoder[float64]{
		null: math.NaN(),
		fromText: func(text string) (float64, error) {
			if text == "" {
				return math.NaN(), nil
			}
			value, err := parseNumber(text)
			if err == nil {
				return number(value), nil
			} else if isMissing(text) {
				return math.NaN(), nil
			}
			return 0, faultf("not a number", "%.40q is not a number", text)
		},
		fromInteger: func(value int64) (float64, error) { return number(float64(value)), nil },
		fromFloat:   func(value float64, _ int) (float64, error) { return number(value), nil },
		fromTime:    func(schemas.Time, bool) (float64, error) { return 0, errors.New("it holds times, not numbers") },
	}
}

// No number in a feed has a thousands separator, so a comma is a decimal one.
var numberSpellings = strings.NewReplacer(",", ".", "−", "-", " dBm", "", "dBm", "", " dB", "", "dB", "", " ms", "", "ms", "")

// shortInteger reads what most beams and levels are, in a fraction of the time that ParseFloat takes.
func shortInteger(text string) (value float64, ok bool) {
	digits, isNegative := strings.CutPrefix(text, "-")
	digits = strings.TrimSuffix(digits, ".0")
	if len(digits) == 0 || len(digits) > 4 {
		return 0, false
	}
	whole := 0
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return 0, false
		}
		whole = 10*whole + int(digits[i]-'0')
	}
	if isNegative {
		return -float64(whole), true
	}
	return float64(whole), true
}

func parseNumber(text string) (float64, error) {
	if value, ok := shortInteger(text); ok {
		return value, nil
	} else if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value, nil
	}
	return strconv.ParseFloat(numberSpellings.Replace(strings.TrimSpace(text)), 64)
}
