package feed

import (
	"fmt"
	"slices"
)

// A mapping names what it wants, so the rest is no surprise. In eshop's own forms, a name that is not read may be a misspelt one.

// mostUnknown keeps a wide table's names from crowding out other warnings.
const mostUnknown = 20

// watchUnknown notes a table's unread columns, or has JSON note unknown fields as they come. The ignored names are known too.
func (b *binder) watchUnknown(ignored ...string) {
	isIgnored := func(name string) bool {
		return slices.ContainsFunc(ignored, func(known string) bool { return nameKey(known) == nameKey(name) })
	}
	if b.json == nil {
		for position, name := range b.table.header() {
			if !isRead(b.columns, position) && !isIgnored(name) && !isIndexColumn(name) {
				b.unknown = append(b.unknown, name)
			}
		}
		return
	}
	for _, s := range append([]*scope{b.json.report}, b.json.report.children...) {
		known := s.keys()
		s.fields.onNewKey = func(name string) {
			if !slices.Contains(known, nameKey(name)) && !isIgnored(name) {
				b.unknown = append(b.unknown, name)
			}
		}
	}
}

// isIndexColumn holds for the row numbers that pandas and R save with a table.
func isIndexColumn(name string) bool {
	return name == "" || name == "Unnamed: 0" || name == "__index_level_0__"
}

// warnOfUnknown tells of the names that have turned up since the last call.
func (r *rowReader) warnOfUnknown() {
	for _, name := range r.unknown {
		r.unknownCount++
		if r.unknownCount > mostUnknown {
			break
		}
		if r.hidesIDs {
			r.tally.doubt("some columns or fields are not eshop's, and are ignored" + hiddenDetail)
		} else {
			r.tally.doubt(fmt.Sprintf("%.60q is not one of eshop's columns or fields, and is ignored", name))
		}
	}
	r.unknown = nil
}
