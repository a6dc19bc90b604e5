package extsort

// radixSort orders the entries by key, and keeps the order of equal ones. It returns them, and the other slice for next time.
//
// It makes one pass for each byte in which the keys differ. A run's UEs and times differ in few, so that is several times
// faster than comparing them.
func radixSort(entries, spare []entry) (sorted, unused []entry) {
	if cap(spare) < len(entries) {
		spare = make([]entry, len(entries), cap(entries))
	}
	spare = spare[:len(entries)]
	for part := len(Key{}) - 1; part >= 0; part-- {
		var differing uint64
		for i := range entries {
			differing |= uint64(entries[i].key[part] ^ entries[0].key[part])
		}
		for shift := 0; differing>>shift != 0; shift += 8 {
			if byte(differing>>shift) != 0 {
				distribute(spare, entries, part, shift)
				entries, spare = spare, entries
			}
		}
	}
	return entries, spare
}

// distribute copies the entries in the order of one byte of their keys.
func distribute(to, from []entry, part, shift int) {
	const signBit = 1 << 63 // With it flipped, negative numbers come first.
	digit := func(e *entry) byte { return byte((uint64(e.key[part]) ^ signBit) >> shift) }
	var next [256]int
	for i := range from {
		next[digit(&from[i])]++
	}
	start := 0
	for value, count := range next {
		next[value] = start
		start += count
	}
	for i := range from {
		value := digit(&from[i])
		to[next[value]] = from[i]
		next[value]++
	}
}
