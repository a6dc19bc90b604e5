package feed

import (
	"reflect"
	"slices"
	"sort"

	"eshop/schemas"
)

// settingsChanges finds the changes among the settings that a mapping reads from every row.
type settingsChanges map[settingsKey][]datedSettings

// settingsKey is what a row of settings applies to.
type settingsKey struct{ ue, cell, neighbour string }

func keyOf(record *schemas.Record) settingsKey {
	return settingsKey{record.UE, record.Cell, record.Neighbour}
}

// datedSettings are all the values that are in force for one key from a time on.
type datedSettings struct {
	from schemas.Time
	schemas.Settings
}

// isChange notes the record, and reports whether it changes what was in force at its time. Live rows may come out
// of order, so a few earlier changes are kept. A record without values marks its UE's close.
func (c settingsChanges) isChange(record *schemas.Record) bool {
	const kept = 16
	key := keyOf(record)
	changes := c[key]
	next := sort.Search(len(changes), func(i int) bool { return changes[i].from > record.Time })
	var before schemas.Settings
	if next > 0 {
		before = changes[next-1].Settings
	}
	after := before
	after.Override(record.Settings)
	isEnd := *record.Settings == schemas.Settings{UntilClose: true}
	if isEnd {
		after = schemas.Settings{}
	}
	if reflect.DeepEqual(before, after) {
		return false
	}
	changes = slices.Insert(changes, next, datedSettings{record.Time, after})
	c[key] = changes[max(len(changes)-kept, 0):]
	return !isEnd
}
