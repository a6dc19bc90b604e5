package timestamp

import (
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"eshop/producers/feed/reject"
	"eshop/schemas"
)

// directive finds each conversion of a strptime pattern. All other letters stand for themselves.
var directive = regexp.MustCompile(`%:*(.)`)

// pattern is a strptime pattern, and what its conversions say of a time.
type pattern struct {
	text                            string
	hasYear, hasOffset, hasZoneName bool
}

func newPattern(text string) pattern {
	var letters string
	for _, match := range directive.FindAllStringSubmatch(text, -1) {
		letters += match[1]
	}
	return pattern{
		text:        text,
		hasYear:     strings.ContainsAny(letters, "YyGgFDscxv+"),
		hasOffset:   strings.ContainsAny(letters, "zs"),
		hasZoneName: strings.ContainsAny(letters, "Z+"),
	}
}

func (c *Parser) parseByPattern(text string) (schemas.Time, error) {
	parsed, err := timefmt.Parse(text, c.pattern.text)
	if err != nil {
		return 0, reject.Errorf("not a time", "%.40q does not fit the pattern %s", text, c.pattern.text)
	}
	if !c.pattern.hasYear {
		return c.place(parsed.AddDate(-parsed.Year(), 0, 0), c.pattern.hasOffset), nil
	}
	if c.pattern.hasZoneName && !c.pattern.hasOffset {
		return c.placeInNamedZone(parsed)
	}
	return c.place(parsed, c.pattern.hasOffset), nil
}

// placeInNamedZone reads a time with a zone's abbreviation. Many zones share those, so only the user's zone can tell what one means.
func (c *Parser) placeInNamedZone(parsed time.Time) (schemas.Time, error) {
	const layout = "2006-01-02 15:04:05.999999999 MST"
	name, _ := parsed.Zone()
	if name == "UTC" || name == "GMT" {
		return schemas.TimeOf(parsed), nil
	}
	local, err := time.ParseInLocation(layout, parsed.Format(layout), c.zone)
	if err == nil && local.Location() == c.zone {
		return schemas.TimeOf(local), nil
	}
	if c.zone == time.UTC {
		return 0, reject.Ambiguous(reject.Errorf("ambiguous time", "the zone %q is ambiguous; set --time-zone", name))
	}
	// A zone that is given as an offset, or that the zone database names by one, has no letters to compare.
	own, _ := parsed.In(c.zone).Zone()
	if own != "" && strings.Trim(own, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return 0, reject.Ambiguous(reject.Errorf("ambiguous time", "the zone %q is not one of %s; correct --time-zone, or give it as an offset", name, c.zone))
	}
	return c.localise(parsed), nil
}
