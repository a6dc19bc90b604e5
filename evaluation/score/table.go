package score

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table is some methods' figures side by side, for a terminal or a page.
type Table struct {
	Columns []string
	Rows    []Row
}

// Row is one figure of each method.
type Row struct {
	Name  string
	Cells []Cell
}

// Cell is a formatted figure, and its interval if it has one.
type Cell struct{ Value, Bounds string }

// Cell formats the interval.
func (i Interval) Cell(format string) Cell { return Cell{i.Value.Show(format), i.Bounds(format)} }

func (c Cell) String() string {
	if c.Bounds == "" {
		return c.Value
	}
	return c.Value + " (" + c.Bounds + ")"
}

// String lays the table out for a terminal.
func (t Table) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(table, "\t", strings.Join(t.Columns, "\t")) // Writing to a Builder cannot fail.
	for _, row := range t.Rows {
		_, _ = fmt.Fprint(table, "\n", row.Name)
		for _, cell := range row.Cells {
			_, _ = fmt.Fprint(table, "\t", cell.String())
		}
	}
	_ = table.Flush()
	return text.String() + "\n"
}
