package decode

import (
	"fmt"
	"slices"

	"eshop/producers/feed/reject"
	"eshop/schemas"
)

// A bad RSRQ, SINR or number costs only itself. A report that lost its serving cell's RSRP with it would look like a handover.

// badColumn is an optional column of which values have been left out.
type badColumn struct {
	name  string
	holds string // It says what the values are, for when the name is hidden.
	count int
	first schemas.Origin
	cause error // It is the first value's, and names the column.
}

// leaveOut counts a bad value. A file's are told of at its end; live input has no end, so each column's first is told of at once.
func (r *Decoder) leaveOut(line int, column, holds string, cause error) {
	r.tally.BadValues++
	index := slices.IndexFunc(r.badColumns, func(bad badColumn) bool { return bad.name == column })
	if index >= 0 {
		r.badColumns[index].count++
		return
	}
	bad := badColumn{name: column, holds: holds, count: 1, first: schemas.Origin{Line: line, Sequence: r.sequence}, cause: cause}
	r.badColumns = append(r.badColumns, bad)
	if r.isLive {
		r.tally.AddWarnings("bad values are left out, and the rest of their rows is read; " + r.describeFirst(&bad))
	}
}

// badValueWarnings has one warning for each such column of a file.
func (r *Decoder) badValueWarnings() (texts []string) {
	if r.isLive {
		return nil
	}
	for _, bad := range r.badColumns[:min(len(r.badColumns), mostUnknown)] {
		what := "1 bad value is left out, and the rest of its row is read"
		if bad.count > 1 {
			what = fmt.Sprintf("%d bad values are left out, and the rest of their rows is read", bad.count)
		}
		texts = append(texts, fmt.Sprintf("%s: %s; %s", r.tally.NameOf(r.source.Path), what, r.describeFirst(&bad)))
	}
	return texts
}

func (r *Decoder) describeFirst(bad *badColumn) string {
	place := fmt.Sprint("line ", bad.first.Line)
	if bad.first.Sequence > 0 {
		place = bad.first.String()
	}
	if r.hidesIDs {
		return fmt.Sprintf("the first is at %s, in a column of %s%s", place, bad.holds, reject.HiddenDetail)
	}
	return fmt.Sprintf("the first is at %s: %v", place, bad.cause)
}
