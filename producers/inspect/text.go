package inspect

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"eshop/schemas"
)

// String lays the findings out for a terminal, with the verdict last.
func (f *Findings) String() string {
	if f.Columns != nil {
		found := "It has these columns:\n" + list(f.Columns.Found)
		if f.Columns.IsHidden() {
			found = "With --id-key-file its columns are not listed, as a name may hold an id.\n"
		}
		return found + "\nIt lacks these, or a mapping that says which they are:\n" + list(f.Columns.Needed)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	// Writing to a strings.Builder cannot fail.
	line := func(name, format string, values ...any) { _, _ = fmt.Fprintf(table, name+"\t"+format+"\n", values...) }
	line("Rows", "%d, of which %d filtered out, %d with no measurement, %d out of order", f.Rows, f.Filtered, f.Empty, f.Reordered)
	if f.Reports > 0 {
		line("Reports", "%d, of which %d with a neighbour", f.Reports, f.WithNeighbours)
		line("UEs", "%d", f.UEs)
		line("Cells", "%d, with up to %s each", f.Cells, count(f.Beams, "beam"))
		if f.Carriers > 0 {
			line("Carriers", "%d", f.Carriers)
		}
		line("Quantities", "%s", strings.Join(f.Quantities, ", "))
		if len(f.Numbers) > 0 {
			line("Numbers", "%s", strings.Join(f.Numbers, ", "))
		}
		line("Period", "%s at the median, %s at the 95th percentile", duration(f.MedianPeriodS), duration(f.P95PeriodS))
		line("Gaps", "%d, the longest %s; %s back of a clock", f.Gaps, duration(f.LongestGapS), count(f.ClockSteps, "step"))
		line("Repeats", "%s given twice, and %d in conflict; %s unchanged from the one before", count(f.Repeats, "level"), f.Conflicts, count(f.Unchanged, "report"))
		line("Handovers", "%d, from %s; the serving cell changes %s", f.Handovers, strings.Join(f.Labels, " and "), count(f.ServingChanges, "time"))
		line("Settings", "%s", f.settingsSummary())
	}
	line("Rejected", "%d", f.Rejected)
	for _, reason := range f.Commonest() {
		same := f.Rejects[reason]
		line("", "%d, %s: %s", same.Count, reason, same.First)
		line("", "  first at %s", places(same.Origins))
	}
	_ = table.Flush()
	if f.Usable {
		fmt.Fprintf(&text, "\nHandovers can be predicted from this feed. To be ready in time, a trigger must come about %s before the event.\n"+
			"At the median, the target has been the best neighbour for %s before it.\n", duration(f.LeadS), duration(f.WarningS))
	} else {
		text.WriteString("\nHandovers cannot be predicted from this feed:\n  - " + strings.Join(f.Reasons, "\n  - ") + "\n")
	}
	for _, note := range f.Notes {
		text.WriteString(note + "\n")
	}
	return text.String()
}

func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprint(number, " ", noun)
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
