package parquetfile

// Sparse is a group of columns that many feeds leave NULL throughout. Until a row group has a value for one of them,
// nothing is added to any. Their NULLs are then taken all at once from a guide column, so they cost no time for each row.
type Sparse struct {
	writer *Writer
	// guide is a required column with one entry wherever the group has one: beside it in a list's item, or at the top of the row.
	guide   *Column
	columns []*Column
	isInUse bool
	// marks are where each column's last row begins, after BeginRow. repeats counts its copies that are yet to be added.
	marks   []mark
	repeats int
}

// Sparse begins a group whose columns lie beside the guide, or under fields that do.
func (w *Writer) Sparse(guide *Column) *Sparse {
	group := &Sparse{writer: w, guide: guide}
	w.sparse = append(w.sparse, group)
	return group
}

// Column is Writer.Column for a member of the group.
func (s *Sparse) Column(path string) *Column {
	column := s.writer.Column(path)
	s.columns = append(s.columns, column)
	return column
}

// Needs reports whether the caller must add the entry in hand to every column of the group.
// It must be asked before the guide is given that entry.
func (s *Sparse) Needs(hasValue bool) bool {
	if hasValue && !s.isInUse {
		s.catchUp()
		s.isInUse = true
	}
	return s.isInUse
}

// BeginRow comes before each row that is added to a group which uses RepeatRow.
func (s *Sparse) BeginRow() {
	s.addRepeats()
	for _, column := range s.columns {
		s.marks = append(s.marks, column.mark())
	}
}

// RepeatRow adds the group's last row again, which takes no time until another follows. It reports false if it cannot.
func (s *Sparse) RepeatRow() bool {
	// The writer must soon see the entries, to end a row group of very wide rows in time.
	const mostWaiting = 255
	if len(s.marks) == 0 || s.repeats == mostWaiting {
		return false
	}
	s.repeats++
	return true
}

func (s *Sparse) addRepeats() {
	for i := 0; s.repeats > 0 && i < len(s.marks); i++ {
		s.columns[i].repeat(s.marks[i], s.repeats)
	}
	s.marks, s.repeats = s.marks[:0], 0
}

// Absent adds a row whose outermost list is empty, or whose field is NULL, if the group needs it.
func (s *Sparse) Absent() {
	for i := 0; s.isInUse && i < len(s.columns); i++ {
		s.columns[i].Absent()
	}
}

// catchUp gives each column a NULL for every entry of the guide. A NULL field has the levels of a required one beside it.
func (s *Sparse) catchUp() {
	for _, column := range s.columns {
		column.entries, column.nulls = s.guide.entries, s.guide.entries
		if s.guide.deepest > 0 {
			column.repetitions, column.definitions = s.guide.repetitions.shared(), s.guide.definitions.shared()
			continue
		}
		// A guide at the top of the row stores no levels, as all of them are 0.
		column.definitions.add(0, s.guide.entries)
		if column.deepest > 0 {
			column.repetitions.add(0, s.guide.entries)
		}
	}
}

// complete readies the columns for the end of a row group.
func (s *Sparse) complete() {
	s.addRepeats()
	if !s.isInUse {
		s.catchUp()
	}
}

// clear leaves the group unused for the next row group. Its columns let go of their levels, which may be the guide's memory.
func (s *Sparse) clear() {
	s.isInUse = false
	for _, column := range s.columns {
		column.repetitions, column.definitions = runs{}, runs{}
	}
}
