package table

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"eshop/producers/feed/reject"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// Decoder makes a T of whatever a table holds, so that every format reads a column alike.
type Decoder[T any] struct {
	Null        T
	FromText    func(string) (T, error)
	FromInteger func(int64) (T, error)
	// FromFloat is told whether the number was stored in 32 or 64 bits.
	FromFloat func(value float64, bits int) (T, error)
	// FromTime is told whether the time is in UTC, or a local one stored as if it were.
	FromTime func(value schemas.Time, isUTC bool) (T, error)
}

// MissingWords are the spellings of "no value", in any letter case. A UE's id has none, because any word can be one.
var MissingWords = []string{"", "na", "<na>", "none", "--", "n/a", "#n/a", "#ref!", "#value!", "#div/0!", "#num!", "#name?", "#null!", "-", "null", "nan", `\N`, strconv.Itoa(Unavailable)}

// IsFailedFormula reports whether the text is a spreadsheet's error, such as #N/A.
func IsFailedFormula(text string) bool {
	return strings.HasPrefix(text, "#") && Among(MissingWords)(text)
}

// Among compares in any letter case.
func Among(lists ...[]string) func(string) bool {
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
			text, err = convert(key)
			if err != nil {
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

// WithoutPointZero turns the id 101.0 into 101.
func WithoutPointZero(id string) string { return wholeNumber.ReplaceAllString(id, "$1") }

// CellSpelling evens out what would make one cell look like two, or no cell like one.
func CellSpelling(missing []string) func(string) string {
	isMissing := Among(MissingWords, missing)
	return func(text string) string {
		if scientific.MatchString(text) {
			value, _ := ParseNumber(text) // The text matches the pattern of a number.
			text = strconv.FormatFloat(value, 'f', -1, 64)
		}
		text = WithoutPointZero(text)
		if isMissing(text) {
			return ""
		}
		return text
	}
}

// TextDecoder gives "" for no value.
func TextDecoder(spelling func(string) string) Decoder[string] {
	id := func(text string) (string, error) {
		text = spelling(text)
		if text == "" {
			return "", nil
		}
		if err := schemas.ValidateID("the value", text); err != nil {
			return "", reject.Errorf("bad id", "%v", err)
		}
		return text, nil
	}
	fromInteger := remember(func(value int64) (string, error) { return id(strconv.FormatInt(value, 10)) }, func(value int64) int64 { return value })
	return Decoder[string]{
		// The text is cloned, so that an id does not keep its whole line in memory.
		FromText:    remember(id, strings.Clone),
		FromInteger: fromInteger,
		FromFloat: func(value float64, bits int) (string, error) {
			switch {
			case math.IsNaN(value):
				return "", nil
			case value == float64(int64(value)):
				// A column of integers that has gaps is stored as floats by pandas.
				return fromInteger(int64(value))
			}
			return id(strconv.FormatFloat(value, 'f', -1, bits))
		},
		FromTime: func(schemas.Time, bool) (string, error) { return "", errors.New("it holds times, not ids") },
	}
}

// NumberDecoder gives NaN for no value.
func NumberDecoder(missing []string) Decoder[float64] {
	isMissing := Among(MissingWords, missing)
	var sentinels []float32
	for _, word := range missing {
		if value, err := ParseNumber(word); err == nil {
			sentinels = append(sentinels, float32(value))
		}
	}
	number := func(value float64) float64 {
		if slices.Contains(sentinels, float32(value)) {
			return math.NaN()
		}
		return value
	}
	return Decoder[float64]{
		Null: math.NaN(),
		FromText: func(text string) (float64, error) {
			if text == "" {
				return math.NaN(), nil
			}
			value, err := ParseNumber(text)
			if err == nil {
				return number(value), nil
			} else if isMissing(text) {
				return math.NaN(), nil
			}
			return 0, reject.Errorf("not a number", "%.40q is not a number", text)
		},
		FromInteger: func(value int64) (float64, error) { return number(float64(value)), nil },
		FromFloat:   func(value float64, _ int) (float64, error) { return number(value), nil },
		FromTime:    func(schemas.Time, bool) (float64, error) { return 0, errors.New("it holds times, not numbers") },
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

// ParseNumber takes decimal commas and the usual units too.
func ParseNumber(text string) (float64, error) {
	if value, ok := shortInteger(text); ok {
		return value, nil
	}
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value, nil
	}
	return strconv.ParseFloat(numberSpellings.Replace(strings.TrimSpace(text)), 64)
}

// TimeDecoder gives timestamp.None for no value.
func TimeDecoder(parser *timestamp.Parser) Decoder[schemas.Time] {
	return Decoder[schemas.Time]{
		Null: timestamp.None, FromText: parser.FromText, FromInteger: parser.FromInteger, FromTime: parser.FromStored,
		FromFloat: func(value float64, _ int) (schemas.Time, error) { return parser.FromFloat(value) },
	}
}

// Unavailable is what Android's CellInfo gives for a value that it does not have.
const Unavailable = math.MaxInt32
