// Package idmap is a map for the few ids that every report repeats, such as those of cells. Go's own takes longer to hash
// such an id than a stage takes for the rest of its work on the cell. The package is pure, and imports nothing of eshop.
package idmap

// slotBits gives enough slots for a city's cells to seldom share one.
const slotBits = 9

// Map is safe for concurrent reading. The zero value is empty.
type Map[V any] struct {
	all map[string]V
	// front has the entry that was put last for each slot.
	front *[1 << slotBits]entry[V]
}

type entry[V any] struct {
	id    string
	value V
	isSet bool
}

// slotOf goes by an id's last bytes, which are where ids differ.
func slotOf(id string) uint32 {
	const golden = 0x9e3779b1
	var last uint32
	size := len(id)
	if size >= 4 {
		end := id[size-4:]
		last = uint32(end[0]) | uint32(end[1])<<8 | uint32(end[2])<<16 | uint32(end[3])<<24
	} else if size > 0 {
		last = uint32(id[0]) | uint32(id[size/2])<<8 | uint32(id[size-1])<<16
	}
	return last * golden >> (32 - slotBits)
}

// Get returns the id's value, or the zero value.
func (m *Map[V]) Get(id string) (value V, isFound bool) {
	if m.front == nil {
		return value, false
	}
	first := &m.front[slotOf(id)]
	if first.id == id || !first.isSet {
		return first.value, first.isSet
	}
	value, isFound = m.all[id]
	return value, isFound
}

// Put keeps the id.
func (m *Map[V]) Put(id string, value V) {
	if m.front == nil {
		m.all, m.front = map[string]V{}, new([1 << slotBits]entry[V])
	}
	m.all[id] = value
	m.front[slotOf(id)] = entry[V]{id, value, true}
}

// Len counts the ids.
func (m *Map[V]) Len() int { return len(m.all) }

// Clear keeps the memory.
func (m *Map[V]) Clear() {
	if len(m.all) > 0 {
		clear(m.all)
		clear(m.front[:])
	}
}
