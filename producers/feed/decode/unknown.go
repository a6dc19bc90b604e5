package decode

import (
	"fmt"
	"slices"

	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
)

// A mapping names what it wants, so the rest is no surprise. In eshop's own forms, a name that is not read may be a misspelt one.

// mostUnknown keeps a wide table's names from crowding out other warnings.
const mostUnknown = 20

// watchUnknown notes a table's unread columns, or has JSON note unknown fields as they come. The ignored names are known too.
func (b *binder) watchUnknown(ignored ...string) {
	isIgnored := func(name string) bool {
		return slices.ContainsFunc(ignored, func(known string) bool { return table.NameKey(known) == table.NameKey(name) })
	}
	if b.json == nil {
		for position, name := range b.table.Header() {
			if !table.IsRead(b.columns, position) && !isIgnored(name) && !isIndexColumn(name) {
				b.unknown = append(b.unknown, name)
			}
		}
		return
	}
	b.json.WatchUnknown(func(name string) bool {
		if isIgnored(name) {
			return false
		}
		b.unknown = append(b.unknown, name)
		return !isIndexColumn(name)
	})
}

// isIndexColumn holds for the row numbers that pandas and R save with a table.
func isIndexColumn(name string) bool {
	return name == "" || name == "Unnamed: 0" || name == "__index_level_0__"
}

// warnOfUnknown tells of the names that have turned up since the last call.
func (r *Decoder) warnOfUnknown() {
	for _, name := range r.unknown {
		r.unknownCount++
		if r.unknownCount > mostUnknown {
			break
		}
		if r.hidesIDs {
			r.tally.AddWarnings("some columns or fields are not eshop's, and are ignored" + reject.HiddenDetail)
		} else {
			r.tally.AddWarnings(fmt.Sprintf("%.60q is not one of eshop's columns or fields, and is ignored", name))
		}
	}
	r.unknown = nil
}
