package schemas

import (
	"regexp"
	"strings"
)

// textMark before a field makes a spreadsheet keep it as text, and is still there when the file is saved again.
const textMark = "'"

var (
	// plainInteger is as long as a spreadsheet shows in full. The longest NR cell identity has 11 digits.
	plainInteger = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`)
	// notText matches what a spreadsheet would run as a formula, trim, or turn into a value.
	notText = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`^[-+=@#'\s]|\s$`,
		`^[($£€]?[\d.,]+(e[-+]?\d+)?[%)]?$`,
		`^\d{1,4}([-/:. ]\d{1,4})+( ?[ap]m)?$`,
		`^(\d{1,4}[-/ ]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}([-/ ]?\d{1,4})?$`,
		`^(true|false)$`,
	}, "|"))
)

// EscapeID returns an id as a field of a CSV table that people edit. It puts an apostrophe before one that a
// spreadsheet would change, such as 007, 1-2 or =A1.
func EscapeID(id string) string {
	if notText.MatchString(id) && !plainInteger.MatchString(id) {
		return textMark + id
	}
	return id
}

// UnescapeID undoes EscapeID. If the field was escaped, the id is exact, and a reader must not even out its spelling.
func UnescapeID(field string) (id string, wasEscaped bool) { return strings.CutPrefix(field, textMark) }
