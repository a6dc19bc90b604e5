package labels_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/processors/labels"
	"eshop/schemas"
)

func report(ms int, serving string, levels ...float32) schemas.Record {
	return fixture.Report("u", ms, serving, levels...)
}

func a3(ms int, target string) schemas.Record { return fixture.Event(schemas.KindA3, "u", ms, target) }

// label closes the UE, and returns each row as "ms serving: tef target", with "!" for each handover after it.
func label(t *testing.T, maxCountdown time.Duration, batch *schemas.Batch) (lines []string) {
	batch.Records = append(batch.Records, fixture.Event(schemas.KindClose, "u", 1e8, ""))
	rows, late := labels.New(maxCountdown).Handle(batch)
	require.Empty(t, late)
	for _, row := range rows {
		require.NoError(t, row.Validate())
		line := fmt.Sprintf("%d %s: NULL", row.Time.Sub(fixture.At(0)).Milliseconds(), row.Serving)
		if row.Labelled() {
			line = fmt.Sprintf("%s%g %s", line[:len(line)-len("NULL")], row.TEF, row.Target)
		}
		for range row.Handovers {
			line += "!"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestLabels(t *testing.T) {
	for name, c := range map[string]struct {
		batch *schemas.Batch
		want  []string
	}{
		"A3 rows: NULL from T0 to the cell change, and at the end": {
			fixture.Batch(schemas.FromA3, report(0, "a"), report(40, "a"), report(80, "a"), a3(80, "b"), report(120, "a"),
				report(160, "b"), report(200, "b"), a3(210, "c"), report(240, "c")),
			[]string{"0 a: 0.04 b", "40 a: 0 b", "80 a: NULL!", "120 a: NULL", "160 b: 0.01 c", "200 b: NULL!", "240 c: NULL"},
		},
		"A3 rows without a serving column lead the UE": {
			fixture.Batch(schemas.FromA3, report(0, "", -70, -80), report(40, "", -70, -80), a3(50, "b"), report(80, "", -70, -80)),
			[]string{"0 a: 0.01 b", "40 a: NULL!", "80 b: NULL"},
		},
		"serving changes, with A3 rows ignored": {
			fixture.Batch(schemas.FromServing, report(0, "a"), a3(10, "c"), report(1000, "a"), report(2000, "b"), report(3000, ""), report(4000, "a")),
			[]string{"0 a: 1.96 b", "1000 a: 0.96 b!", "2000 b: 1.96 a", "3000 b: 0.96 a!", "4000 a: NULL"},
		},
		"a handover record dates a serving change exactly": {
			fixture.Batch(schemas.FromServing, report(0, "a"), fixture.Event(schemas.KindHandover, "u", 540, "b"), report(1000, "b")),
			[]string{"0 a: 0.5 b!", "1000 b: NULL"},
		},
		"the machine skips an aborted T0 and decides the serving cell": {
			fixture.Batch(schemas.FromMachine, report(0, "", -70, -80), report(40, "", -80, -75), report(80, "", -80, -80),
				report(120, "", -80, -75), report(160, "", -80, -75), report(200, "", -80, -75)),
			[]string{"0 a: 0.12 b", "40 a: 0.08 b", "80 a: 0.04 b", "120 a: 0 b", "160 a: NULL!", "200 b: NULL"},
		},
		"the machine reports at the last report": {
			fixture.Batch(schemas.FromMachine, report(0, "a", -80, -75), report(40, "a", -80, -75)),
			[]string{"0 a: 0 b", "40 a: NULL!"},
		},
		"an A3 row at the instant of the new cell's first report": {
			fixture.Batch(schemas.FromA3, report(0, "a"), report(100, "b"), a3(100, "b"), report(200, "b")),
			[]string{"0 a: 0.06 b", "100 b: NULL!", "200 b: NULL"},
		},
		"a repeated A3 report is one handover, a later attempt another": {
			fixture.Batch(schemas.FromA3, report(0, "a"), a3(50, "b"), report(200, "a"), a3(290, "b"), report(400, "b"),
				a3(500, "c"), report(900, "b"), report(1800, "b"), a3(1900, "c")),
			[]string{"0 a: 0.01 b!", "200 a: NULL", "400 b: 0.06 c!", "900 b: 0.96 c", "1800 b: 0.06 c!"},
		},
		"handover rows without a serving column": {
			fixture.Batch(schemas.FromServing, report(0, ""), fixture.Event(schemas.KindHandover, "u", 540, "b"), report(1000, "")),
			[]string{"0 : 0.5 b!", "1000 b: NULL"},
		},
		"a gap cuts the countdown, and hides a change of cell": {
			fixture.Batch(schemas.FromServing, report(0, "a"), report(40, "a"), report(1080, "b"), report(1120, "b"), report(1160, "c")),
			[]string{"0 a: NULL", "40 a: NULL", "1080 b: 0.04 c", "1120 b: 0 c!", "1160 c: NULL"},
		},
		"an A3 report after a gap labels nothing before it": {
			fixture.Batch(schemas.FromA3, report(0, "a"), report(40, "a"), a3(5000, "b")),
			[]string{"0 a: NULL", "40 a: NULL"},
		},
		"countdowns beyond the limit": {
			fixture.Batch(schemas.FromA3, report(0, "a"), report(10, "a"), report(900, "a"), report(1800, "a"), report(2040, "a"), a3(2050, "b")),
			[]string{"0 a: NULL", "10 a: 2 b", "900 a: 1.11 b", "1800 a: 0.21 b", "2040 a: NULL!"},
		},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, label(t, 2*time.Second, c.batch)) })
	}
}

func TestAnA3ReportExplainsTheChangeInTheNextFile(t *testing.T) {
	labeller := labels.New(time.Minute)
	first, _ := labeller.Handle(fixture.Batch(schemas.FromA3, report(0, "a"), a3(50, "b")))
	rest, _ := labeller.Handle(fixture.Batch(schemas.FromServing, report(80, "a"), report(120, "b"), report(160, "a"), fixture.Event(schemas.KindClose, "u", 160, "")))
	var targets []string
	for _, row := range append(first, rest...) {
		for _, handover := range row.Handovers {
			targets = append(targets, handover.Target)
		}
	}
	require.Equal(t, []string{"b", "a"}, targets)
}

func TestTheStreamCanSetTheGap(t *testing.T) {
	batch := fixture.Batch(schemas.FromServing, report(0, "a"), report(40, "a"), report(5040, "b"))
	batch.Labelling.MaxGap = 5 * time.Second
	require.Equal(t, []string{"0 a: 5 b", "40 a: 4.96 b!", "5040 b: NULL"}, label(t, time.Minute, batch))
}

func TestLateAndRepeatedRecordsAreReturned(t *testing.T) {
	labeller := labels.New(time.Minute)
	feed := fixture.Batch(schemas.FromA3, report(40, "a"), report(40, "a"), report(0, "a"), a3(80, "b"), a3(80, "b"), fixture.Event(schemas.KindClose, "u", 80, ""))
	rows, late := labeller.Handle(feed)
	require.Len(t, rows, 1)
	require.Equal(t, []schemas.Record{report(40, "a"), report(0, "a"), a3(80, "b")}, late)

	rows, late = labeller.Handle(feed)
	require.Empty(t, rows, "a feed that is sent again adds nothing")
	require.Len(t, late, 5)
}

func TestAParkedUEHoldsBackOnlyTheLongestCountdown(t *testing.T) {
	batch := fixture.Batch(schemas.FromA3)
	for ms := 0; ms < 10_000; ms += 40 {
		batch.Records = append(batch.Records, report(ms, "a"))
	}
	rows, _ := labels.New(time.Second).Handle(batch)
	require.Len(t, rows, 250-27)
}

func open() stage.Stage[[]schemas.Row] { return labels.New(time.Second) }

func TestRowsDoNotDependOnBatchesOrRestarts(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		batch := fixture.Stream(t)
		want, _ := open().Handle(batch)
		require.Equal(t, want, slices.Concat(fixture.Restarting(t, batch, open)...))
	})
}

func TestEveryReportBecomesOneRowOrIsLate(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		batch := closed(fixture.Stream(t))
		rows, late := open().Handle(batch)
		var counts stage.Counts
		counts.Count(batch, late)
		require.Len(t, rows, counts.Reports)
	})
}

func TestCuttingAFeedShortOnlyTakesLabelsAway(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		batch := fixture.Stream(t)
		cut := &schemas.Batch{Labelling: batch.Labelling, Records: batch.Records[:rapid.IntRange(0, len(batch.Records)).Draw(t, "cut")]}
		whole, _ := open().Handle(closed(batch))
		short, _ := open().Handle(closed(cut))
		for _, row := range short {
			full := whole[slices.IndexFunc(whole, func(r schemas.Row) bool { return r.UE == row.UE && r.Time == row.Time })]
			if !row.Labelled() {
				full.TEF, full.Target = 0, ""
			}
			require.Equal(t, row.Handovers, append([]schemas.Handover(nil), full.Handovers[:len(row.Handovers)]...))
			full.Handovers = row.Handovers
			require.Equal(t, full, row)
		}
	})
}

func closed(batch *schemas.Batch) *schemas.Batch {
	result := &schemas.Batch{Labelling: batch.Labelling, Records: slices.Clone(batch.Records)}
	for _, record := range batch.Records {
		result.Records = append(result.Records, fixture.Event(schemas.KindClose, record.UE, 1e9, ""))
	}
	return result
}

func TestTheEventMachineTellsOfReportsThatLackItsQuantity(t *testing.T) {
	onSINR := schemas.Record{Kind: schemas.KindSettings, Time: fixture.At(40), Settings: &schemas.Settings{Quantity: new(schemas.SINR)}}
	records := []schemas.Record{onSINR, report(0, "a", -80, -90), report(40, "a", -80, -90), report(80, "a", -80, -90)}
	for source, want := range map[schemas.LabelSource]int{schemas.FromMachine: 2, schemas.FromA3: 0} {
		labeller, lacking := labels.New(time.Second), 0
		labeller.OnLackingQuantity(func() { lacking++ })
		labeller.Handle(&schemas.Batch{Labelling: schemas.PaperLabelling(source), Records: records})
		require.Equal(t, want, lacking, source)
	}
}
