package inspect

import (
	"cmp"
	"fmt"
	"strings"

	"eshop/processors/episodes"
	"eshop/schemas"
)

// ignoredEvents are the reports of one event that count for nothing, as the other is in force in their cell.
type ignoredEvents struct {
	count     int
	firstCell string
}

// walk shows the batch to the visitor. A visitor is not told of an ignored event report, so it stops after each to see what became of it.
func (v *visitor) walk(table *episodes.Table[episode], batch *schemas.Batch) {
	start := 0
	walkTo := func(end int) (late []schemas.Record) {
		part := *batch
		part.Records, start = batch.Records[start:end], end
		return table.Walk(&part, v)
	}
	for i := range batch.Records {
		record := &batch.Records[i]
		isEvent := record.Kind == schemas.KindA3 || record.Kind == schemas.KindA5
		if !isEvent || batch.Labelling.Source != schemas.FromA3 {
			continue
		}
		walkTo(i)
		late := walkTo(i + 1)
		if len(late) > 0 {
			continue
		}
		tracker := &table.Live[record.UE].Tracker
		if tracker.LastA3 != record.Time {
			v.ignore(record.Kind, cmp.Or(record.Serving, tracker.Serving))
		}
	}
	walkTo(len(batch.Records))
}

func (f *Findings) ignore(kind schemas.Kind, cell string) {
	ignored := &f.ignoredA3
	if kind == schemas.KindA5 {
		ignored = &f.ignoredA5
	}
	ignored.count++
	if ignored.firstCell == "" {
		ignored.firstCell = strings.Clone(cell)
	}
	f.IgnoredEvents++
}

// notes is empty if no report of the event was ignored.
func (e ignoredEvents) notes(event, inForce schemas.EventName) []string {
	if e.count == 0 {
		return nil
	}
	example := ""
	if e.firstCell != "" {
		example = fmt.Sprintf(", such as cell %q", e.firstCell)
	}
	return []string{fmt.Sprintf("Ignored %s from where the event in force is %s%s; if handovers follow those, give such cells event=%s or %s in --settings.",
		count(e.count, strings.ToUpper(string(event))+" report"), inForce, example, event, schemas.EventBoth)}
}
