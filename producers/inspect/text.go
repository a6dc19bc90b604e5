package inspect

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"eshop/schemas"
)

// String lays the findings out for a terminal, with the verdict last.
func (f *Findings) String() string {
	if c := f.Columns; c != nil {
		return fmt.Sprintf("It has these columns:\n%s\nIt lacks these, or a mapping that says which they are:\n%s", list(c.Found), list(c.Needed))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(name, format string, values ...any) { _, _ = fmt.Fprintf(table, name+"\t"+format+"\n", values...) } // a Builder does not fail
	line("Rows", "%d, of which %d filtered out, %d with no measurement, %d out of order", f.Rows, f.Filtered, f.Empty, f.Reordered)
	if f.Reports > 0 {
		line("Reports", "%d, of which %d with a neighbour", f.Reports, f.WithNeighbours)
		line("UEs", "%d", f.UEs)
		line("Cells", "%d, with up to %d beams each", f.Cells, f.Beams)
		line("Period", "%s at the median, %s at the 95th percentile", duration(f.MedianPeriodS), duration(f.P95PeriodS))
		line("Gaps", "%d, the longest %s; %d steps back of a clock", f.Gaps, duration(f.LongestGapS), f.ClockSteps)
		line("Repeats", "%d levels given twice; %d reports unchanged from the one before", f.Repeats, f.Unchanged)
		line("Handovers", "%d, from %s; the serving cell changes %d times", f.Handovers, strings.Join(f.Labels, " and "), f.ServingChanges)
	}
	line("Rejected", "%d", f.Rejected)
	for _, reason := range f.Commonest() {
		same := f.Rejects[reason]
		line("", "%d, %s: %s", same.Count, reason, same.First)
		line("", "  first at %s", places(same.Origins))
	}
	_ = table.Flush()
	if f.Usable {
		fmt.Fprintf(&text, "\nHandovers can be predicted from this feed. To be ready in time, a trigger must lead the event by about %s.\n"+
			"At the median, the target has been the best neighbour for %s before it.\n", duration(f.LeadS), duration(f.WarningS))
	} else {
		text.WriteString("\nHandovers cannot be predicted from this feed:\n  - " + strings.Join(f.Reasons, "\n  - ") + "\n")
	}
	for _, note := range f.Notes {
		text.WriteString(note + "\n")
	}
	return text.String()
}

func places(origins []schemas.Origin) string {
	var all []string
	for i, origin := range origins {
		if i > 0 && origin.File == origins[i-1].File && origin.Sequence == 0 {
			all = append(all, fmt.Sprint(origin.Line))
		} else {
			all = append(all, origin.String())
		}
	}
	return strings.Join(all, ", ")
}

func list(names []string) string {
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, "  %q\n", name)
	}
	return text.String()
}
