package feed

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"eshop/schemas"
)

// fault is why one row is set aside. Its reason is one of a few, to count by.
type fault struct{ reason, detail string }

func (f *fault) Error() string { return f.detail }

func faultf(reason, format string, values ...any) error {
	return &fault{reason, fmt.Sprintf(format, values...)}
}

func reasonOf(err error) string {
	if f, ok := errors.AsType[*fault](err); ok {
		return f.reason
	}
	return "bad value"
}

// ambiguity stops the reading: any guess could be wrong for every row.
type ambiguity struct{ error }

func (a ambiguity) Unwrap() error { return a.error }

// Mismatch is a file that lacks what the mapping names.
type Mismatch struct {
	Found  []string `json:"found"`
	Needed []string `json:"needed"`
	// Preset is one that fits, if any does.
	Preset string `json:"preset,omitempty"`
	own    bool
	// isHidden is set where ids are hashed. What stands in a header's place may be a row, and a JSON key may be an id.
	isHidden bool
}

func (l *layout) newMismatch(found, needed []string) *Mismatch {
	if l.hidesIDs {
		found = []string{}
	}
	return &Mismatch{Found: found, Needed: needed, own: l.mapping.own, isHidden: l.hidesIDs}
}

// IsHidden reports whether Found is left empty because ids are hashed.
func (m *Mismatch) IsHidden() bool { return m.isHidden }

func (m *Mismatch) Error() string {
	const listed = 10
	text := fmt.Sprintf("no column %q among %.60q", m.Needed[0], m.Found[:min(len(m.Found), listed)])
	if m.isHidden {
		text = fmt.Sprintf("no column %q (without --id-key-file, its columns are listed)", m.Needed[0])
	} else if len(m.Found) > listed {
		text += fmt.Sprintf(" and %d more", len(m.Found)-listed)
	}
	switch {
	case m.Preset != "":
		return text + "; it fits --mapping " + m.Preset
	case m.own:
		return text + "; the long table needs time, ue, cell and rsrp, and any other table needs --mapping"
	}
	return text
}

// Tally counts what became of a feed's rows. In nested JSON, a row is one UE's report.
type Tally struct {
	Rows     int `json:"rows"`
	Filtered int `json:"filtered"` // by the mapping's where and unless
	Empty    int `json:"empty"`    // with no measurement or event
	Rejected int `json:"rejected"`
	// Repeats are levels that their report already had.
	Repeats int `json:"repeats"`
	// Conflicts are levels that differ from the one that their report already had for the cell and beam. The first stands.
	Conflicts int `json:"conflicts"`
	// Unnamed are levels of optional measurements that name no cell.
	Unnamed int `json:"unnamed"`
	// Reordered are rows that came after a later one of their UE's.
	Reordered int `json:"reordered"`
	// ClockSteps are the runs of a UE's reports that later rows contradict, as they do when a clock is set back.
	ClockSteps int                 `json:"clock_steps"`
	Rejects    map[string]*Rejects `json:"rejects"` // by reason
	// Doubts are signs of a mistake that sets no row aside. With Warn, they go there as they arise instead.
	Doubts []string     `json:"-"`
	Warn   func(string) `json:"-"`
	warned []string

	// aliases is set where ids are hashed, as a file's name or a row's text may hold one. It numbers the files.
	aliases map[string]string
}

// doubt tells of each text once. Input can cause any number of different ones, so only the first are told.
func (t *Tally) doubt(texts ...string) {
	const most = 50
	for _, text := range texts {
		if len(t.warned) == most || slices.Contains(t.warned, text) {
			continue
		}
		t.warned = append(t.warned, text)
		if t.Warn != nil {
			t.Warn(text)
		} else {
			t.Doubts = append(t.Doubts, text)
		}
	}
}

// hiddenDetail follows what a message can say without any of a feed's values, each of which may be an id in the wrong column.
const hiddenDetail = " (without --id-key-file, the detail is shown)"

// hideIDs keeps the names of files and subjects, and what rows hold, out of all that the tally tells.
func (t *Tally) hideIDs(key *Key, sources []source) {
	if key == nil {
		return
	}
	t.aliases = map[string]string{}
	for i, s := range sources {
		t.aliases[s.path] = fmt.Sprint("file ", i+1)
	}
}

// nameOf is what a message may call a file.
func (t *Tally) nameOf(path string) string {
	if t.aliases == nil {
		return path
	}
	return t.aliases[path]
}

// Rejects are those of one reason.
type Rejects struct {
	Count   int              `json:"count"`
	First   string           `json:"first"`   // the first one's detail
	Origins []schemas.Origin `json:"origins"` // of the first few
}

func (t *Tally) reject(letter *schemas.Reject, rows int) {
	const listed = 10
	if t.Rejects == nil {
		t.Rejects = map[string]*Rejects{}
	}
	same, origin, detail := t.Rejects[letter.Reason], letter.Origin, letter.Detail
	if t.aliases != nil {
		origin.File, origin.Subject, detail = t.nameOf(origin.File), "", letter.Reason+hiddenDetail
	}
	if same == nil {
		same = &Rejects{First: detail}
		t.Rejects[letter.Reason] = same
	}
	t.Rejected, same.Count = t.Rejected+rows, same.Count+rows
	if len(same.Origins) < listed {
		same.Origins = append(same.Origins, origin)
	}
}

// misplace sets aside rows that were read well, and made records that cannot be passed on. Each record has a letter.
func (t *Tally) misplace(origin schemas.Origin, rows int, records []schemas.Record, fault error, keep func(schemas.Reject) error) error {
	letter := schemas.Reject{Origin: origin, Reason: reasonOf(fault), Detail: fault.Error()}
	t.reject(&letter, rows)
	for _, record := range records {
		letter.Report = &record
		if err := keep(letter); err != nil {
			return err
		}
	}
	return nil
}

// Commonest lists the reasons, the commonest first.
func (t *Tally) Commonest() []string {
	return slices.SortedFunc(maps.Keys(t.Rejects), func(a, b string) int {
		if difference := t.Rejects[b].Count - t.Rejects[a].Count; difference != 0 {
			return difference
		}
		return strings.Compare(a, b)
	})
}

// Example describes the first reject of the commonest reason.
func (t *Tally) Example() string {
	same := t.Rejects[t.Commonest()[0]]
	return fmt.Sprintf("%s: %s", same.Origins[0], same.First)
}

func (t *Tally) meant() int { return t.Rows - t.Filtered - t.Empty }

// ErrMostlyRejected is a feed that is read wrongly, not one with a few bad rows.
var ErrMostlyRejected = errors.New("most rows are rejected")

// Check fails if more than half of the rows with content are rejected.
func (t *Tally) Check() error { return t.checkSince(Tally{}) }

func (t *Tally) checkSince(before Tally) error {
	if rejected, meant := t.Rejected-before.Rejected, t.meant()-before.meant(); 2*rejected > meant {
		return fmt.Errorf("%w (%d of %d), as at %s", ErrMostlyRejected, rejected, meant, t.Example())
	}
	return nil
}
