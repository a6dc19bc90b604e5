package feed_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/schemas"
)

type longRow struct {
	ms       int
	ue, cell string
	beam     int
}

func (r longRow) String() string {
	return fmt.Sprintf("%s,%s,a,%s,%d,%d\n", fixture.At(r.ms), r.ue, r.cell, r.beam, -80-r.beam-r.ms%7)
}

func longFile(folder, name string, rows []longRow) string {
	var text strings.Builder
	text.WriteString("time,ue,serving,cell,beam,rsrp\n")
	for _, row := range rows {
		text.WriteString(row.String())
	}
	path := filepath.Join(folder, name)
	_ = os.WriteFile(path, []byte(text.String()), 0o600) // reading it would fail
	return path
}

// canonical leaves out the order of UEs, and of a report's cells and beams, which follow the rows'.
func canonical(records []schemas.Record) (levels []string) {
	for _, r := range records {
		levels = append(levels, fmt.Sprint(r.UE, r.Time, r.Kind, r.Serving, len(r.Cells)))
		for _, cell := range r.Cells {
			for i, beam := range cell.Beams {
				levels = append(levels, fmt.Sprint(r.UE, r.Time, cell.ID, cell.RSRP, beam, cell.BeamRSRP[i]))
			}
		}
	}
	return slices.Sorted(slices.Values(levels))
}

func TestAnyArrangementOfRowsGivesTheSameRecords(t *testing.T) {
	fixture.Check(t, func(rt *rapid.T) {
		var rows []longRow
		period := rapid.SampledFrom([]int{10, 330, 5000}).Draw(rt, "period")
		for step := range rapid.IntRange(1, 40).Draw(rt, "reports") {
			for _, ue := range []string{"u", "v"} {
				for _, cell := range []string{"a", "b", "c"}[:1+min(step/8, 2)] {
					rows = append(rows, longRow{step * period, ue, cell, 0}, longRow{step * period, ue, cell, 1})
				}
			}
		}
		folder := t.TempDir()
		want, err := tryRead(rt, feed.Options{}, longFile(folder, "sorted.csv", rows))
		require.NoError(rt, err)

		arranged, cut := slices.Clone(rows), rapid.IntRange(0, len(rows)).Draw(rt, "cut")
		sortBy := func(key func(longRow) string) {
			slices.SortStableFunc(arranged, func(a, b longRow) int { return cmp.Compare(key(a), key(b)) })
		}
		switch rapid.IntRange(0, 6).Draw(rt, "arrangement") {
		case 0:
			sortBy(func(r longRow) string { return r.ue })
		case 1:
			sortBy(func(r longRow) string { return r.cell })
		case 2:
			sortBy(func(r longRow) string { return fmt.Sprint(r.cell, r.beam) })
		case 3:
			slices.Reverse(arranged)
		case 4:
			fixedShuffle(arranged, rapid.Uint64().Draw(rt, "seed"))
		case 5: // a stretch that was delayed
			from := rapid.IntRange(0, cut).Draw(rt, "from")
			for from > 0 && from < len(rows) && rows[from-1].ms == rows[from].ms {
				from--
			}
			for cut > 0 && cut < len(rows) && rows[cut-1].ms == rows[cut].ms {
				cut--
			}
			arranged = slices.Concat(rows[:from], rows[cut:], rows[from:cut])
		case 6: // a stretch that was sent again
			for cut > 0 && cut < len(rows) && rows[cut-1].ms == rows[cut].ms {
				cut--
			}
			arranged = slices.Concat(rows, rows[cut:])
		}
		options, split := feed.Options{ByTime: rapid.Bool().Draw(rt, "by time")}, rapid.SampledFrom([]int{0, 0, len(rows) / 2}).Draw(rt, "split")
		got, err := tryRead(rt, options, longFile(folder, "2.csv", arranged[split:]), longFile(folder, "1.csv", arranged[:split]))
		require.NoError(rt, err)
		require.Empty(rt, got.letters)
		require.Equal(rt, canonical(want.Records), canonical(got.Records))
		require.True(rt, slices.IsSortedFunc(got.Records, func(a, b schemas.Record) int {
			if options.ByTime || a.UE == b.UE {
				return cmp.Compare(a.Time, b.Time)
			}
			return 0
		}))
	})
}

func fixedShuffle(rows []longRow, seed uint64) {
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
}

func TestAClockThatStepsBackIsNotSortedIntoItsPast(t *testing.T) {
	for _, offset := range []int{0, 300} { // onto the very same times, or between them
		text := "time,ue,serving,cell,rsrp\n"
		for second := range 30 {
			ms, cell := 1000*second, "a"
			if second >= 20 {
				ms, cell = ms-6000+offset, "b"
			}
			text += fmt.Sprintf("%s,u,%s,%[2]s,-80\n%[1]s,u,%[2]s,c,-90\n", fixture.At(ms), cell)
		}
		r := read(t, feed.Options{}, fixture.File(t, "feed.csv", text))
		lost := 6 - offset/300
		require.Equal(t, []int{30 - lost, lost, 2 * lost, 1}, []int{r.Reports(), len(r.letters), r.Rejected, r.ClockSteps})
		require.Equal(t, []any{"clock stepped back", 42, "b"}, []any{r.letters[0].Reason, r.letters[0].Line, r.letters[0].Report.Serving})
		require.Zero(t, fixture.Corpus(t, &r.Batch).Episodes.Size().Handovers, "nothing tells when it changed cell")
	}
}

func TestOnlyTheSameCellsMeasuredAgainMakeAClockStep(t *testing.T) {
	// section has a row for each second and cell. The serving cell, s, changes every ten; n is the other.
	section := func(from, to, offset int, cells, rest string) (text string) {
		for second := from; second < to; second++ {
			serving, other := string("ab"[second/10%2]), string("ba"[second/10%2])
			for _, cell := range strings.NewReplacer("s", serving, "n", other).Replace(cells) {
				text += fmt.Sprintf("%s,u,%s,%c,%s\n", fixture.At(1000*second+offset), serving, cell, rest)
			}
		}
		return text
	}
	both := section(0, 40, 0, "sn", "-80,")
	for name, c := range map[string]struct {
		rows     string
		rejected int
	}{
		"events after the levels":        {both + section(9, 13, 0, "n", ",A3"), 0},
		"events before the levels":       {section(9, 10, 0, "n", ",A3") + section(39, 40, 0, "n", ",A3") + both, 0},
		"levels that go on after events": {section(0, 10, 0, "s", "-80,") + section(39, 40, 0, "n", ",A3") + section(9, 20, 0, "s", "-80,"), 0},
		"back, and in other cells":       {both + strings.NewReplacer("a", "x", "b", "y").Replace(section(30, 50, 300, "sn", "-80,")), 18},
		"neighbours after serving":       {section(0, 40, 0, "s", "-80,") + section(5, 40, 0, "nc", "-90,"), 0},
		"the same at their own time":     {section(0, 40, 0, "s", "-80,") + section(5, 40, 10, "nc", "-90,"), 0},
		"repeats with a new cell":        {both + section(5, 40, 0, "sc", "-80,"), 0},
		"back to near the start":         {both + section(1, 50, 0, "sn", "-90,"), 78},
		"back to before the start":       {section(20, 40, 0, "sn", "-80,") + section(0, 50, 0, "sn", "-90,"), 40},
	} {
		r := read(t, feed.Options{}, fixture.File(t, "feed.csv", "time,ue,serving,cell,rsrp,event\n"+c.rows))
		require.Equal(t, []int{c.rejected, min(c.rejected, 1)}, []int{r.Rejected, r.ClockSteps}, name)
	}
}

func TestAChangeOfCellWithinOneTickOfACoarseClock(t *testing.T) {
	path := fixture.File(t, "u.csv", "t,own,rsrp\n1767225600,a,-80\n1767225600,a,-81\n1767225600,b,-70\n1767225601,a,-80\n")
	r := read(t, feed.Options{Mapping: parsed(t, "time: t\nserving: own\nmeasurements: {cell: own, rsrp: rsrp}")}, path)
	require.Equal(t, []string{"u@0 report a a=-80", "u@0 handover a>b", "u@1000 report a a=-80"}, brief(r.Records))
	require.Equal(t, 2, r.Repeats)
}

func TestHoldingUsesOnlyThePast(t *testing.T) {
	a := fixture.File(t, "a.csv", "time,ue,cell,rsrp\n1767225600000,u,a,-80\n1767225600100,u,a,-81\n1767225600400,u,a,-82\n")
	b := fixture.File(t, "b.csv", "time,ue,cell,rsrp\n1767225600030,u,b,-90\n1767225600130,u,b,-91\n")
	require.Equal(t, []string{"u@0 report  a=-80", "u@30 report  b=-90 a=-80", "u@100 report  a=-81 b=-90", "u@130 report  b=-91 a=-81", "u@400 report  a=-82"},
		brief(read(t, feed.Options{Hold: 200 * time.Millisecond}, a, b).Records))

	beams := fixture.File(t, "f.csv", "time,ue,cell,beam,rsrp\n1767225600000,u,a,0,-70\n1767225600005,u,a,1,-100\n1767225600010,u,a,0,-71\n1767225600208,u,a,2,-90\n")
	require.Equal(t, []string{"u@0 report  a=-70[0=-70]", "u@5 report  a=-70[1=-100][0=-70]", "u@10 report  a=-71[0=-71][1=-100]", "u@208 report  a=-71[2=-90][0=-71]"},
		brief(read(t, feed.Options{Hold: 200 * time.Millisecond}, beams).Records))
}

func TestTimesOfDayThatBeginAfterMidnight(t *testing.T) {
	const header, before, after = "time,ue,cell,rsrp\n", "23:59:59,u,a,-80\n00:00:00,u,a,-80\n", "00:00:00,u,b,-70\n"
	for _, files := range [][]string{{before, after}, {after, before}, {after + before}} {
		var paths []string
		for _, rows := range files {
			paths = append(paths, fixture.File(t, "feed.csv", header+rows))
		}
		r := read(t, feed.Options{}, paths...)
		require.Equal(t, []any{2, 3, schemas.Time(86_400e6), 2}, []any{r.Reports(), r.Rows, r.Records[1].Time, len(r.Records[1].Cells)}, files)
	}
}

func TestAFolderGivesItsFeedsAndPassesOverTheRest(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"day/one.CSV": clean, "two.txt": edit(",u,", ",v,"), "LICENSE.txt": "All rights, and so on.\n", "notes.md": "#", "_SUCCESS.csv": "", ".git/x.csv": "", "rejects.jsonl": "{}",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	require.Equal(t, 4, mustRead(t, nil, folder).Reports())
	require.Equal(t, 2, mustRead(t, nil, filepath.Join(folder, "*", "*.CSV")).Reports())
}
