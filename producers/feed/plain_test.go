package feed_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/producers/feed/hints"
	"eshop/schemas"
)

var jsonToken = regexp.MustCompile(`"[^"]*"|[-0-9.e]+|.`)

// mistype replaces one token of the JSON, or puts another before it.
func mistype(draws *rapid.T, message string) string {
	tokens := jsonToken.FindAllString(message, -1)
	at := rapid.IntRange(0, len(tokens)-1).Draw(draws, "token")
	other := rapid.SampledFrom([]string{
		"", " ", "\n\t", "\x00", ",", "]", "}", "[]", "{}", "null", "0", "-0", "1", "2", "7.0", "007", "1.5", "255", "256", "-", "-5", "-80", "-80.25", "-8e1", "-1e400", "-999",
		"1767225600040", "1767225600.04", `""`, `"n/a"`, `"-80"`, `"\u0041"`, `"7.0"`, `"00:00:01"`, `"a3"`, `"REPORT"`,
		`"version":1,`, `"version":2,`, `"ue":"other",`, `"time":"2026-01-01T00:00:09Z",`, `"serving":"9",`, `"serving_carrier":"n78",`, `"cells":[{"cell":"8","rsrp":-70}],`,
		`"cell":8,`, `"carrier":"n78",`, `"rsrp":-71,`, `"rsrq":-11.5,`, `"sinr":0,`, `"sinr":900,`, `"beams":[3,3],`, `"beam_rsrp":[-80,-81],`, `"colour":1,`,
	}).Draw(draws, "other")
	if rapid.Bool().Draw(draws, "keeps the token") {
		other += tokens[at]
	}
	tokens[at] = other
	return strings.Join(tokens, "")
}

// An escape in a key means the same in JSON, and makes a message take the way through the table.
func TestTheShortCutForPlainMessagesChangesNothing(t *testing.T) {
	fixture.Check(t, func(draws *rapid.T) {
		var plain, escaped []string
		for _, record := range fixture.NetworkStream(draws).Records {
			text, err := json.Marshal(record)
			require.NoError(draws, err)
			message := string(text)
			if len(plain) > 0 && rapid.IntRange(0, 7).Draw(draws, "is a list") == 7 {
				message = "[" + plain[len(plain)-1] + "," + message + "]"
			}
			if rapid.Bool().Draw(draws, "is mistyped") {
				message = mistype(draws, message)
			}
			plain = append(plain, message)
			escaped = append(escaped, strings.ReplaceAll(message, `"ue"`, escapedUE))
		}
		for _, options := range []feed.Options{{}, rapid.SampledFrom(readingOptions).Draw(draws, "options")} {
			want, _ := readThrough(t, options, 0, escaped, nil)
			got, _ := readThrough(t, options, 0, plain, nil)
			require.Equal(draws, withoutEscapes(draws, want), withoutEscapes(draws, got))
		}
	})
}

// readingOptions has each option that changes what a message gives.
var readingOptions = []feed.Options{
	{Missing: []string{"-80", "-71", "3", "a"}},
	{SameTime: 100 * time.Millisecond},
	{Hold: time.Second},
	{Unit: "negated-dbm"},
	{TimeFormat: "ms"},
	{TimeZone: "Asia/Tokyo"},
	{Choices: hints.Choices{Source: schemas.FromServing}},
}

func TestAPlainMessageTakesTheShortCut(t *testing.T) {
	w := newWire(t, 0)
	w.send(0, `{"ue":"u","time":"2026-01-01T00:00:00Z","serving":"a","cells":[{"cell":"a","rsrp":-80,"beams":[1],"beam_rsrp":[-80]}]}`)
	now := 0
	allocations := func(ue string) float64 {
		return testing.AllocsPerRun(20, func() {
			now += 40
			w.send(now, strings.ReplaceAll(report("u", now, "a"), `"ue"`, ue))
		})
	}
	require.Less(t, allocations(`"ue"`), allocations(escapedUE))
}

const escapedUE = `"\u0075e"`

// withoutEscapes gives the outcome as text, in which dead letters quote their messages alike.
func withoutEscapes(t require.TestingT, all outcome) string {
	text, err := json.MarshalIndent(all, "", " ")
	require.NoError(t, err)
	return strings.NewReplacer(`\\u0075e`, "ue", `\u0075e`, "ue").Replace(string(text))
}
