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
		switch rapid.IntRange(0, 7).Draw(rt, "arrangement") {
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
		case 7: // two round-robin partitions, one after the other
			sortBy(func(r longRow) string { return fmt.Sprint(r.ms / period % 2) })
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

// seconds has a row for each of the cells in every second from one up to another.
func seconds(from, to int, serving, cells string, level int) (rows string) {
	for second := from; second < to; second++ {
		for _, cell := range cells {
			rows += fmt.Sprintf("%s,u,%s,%c,%d\n", fixture.At(1000*second), serving, cell, level)
		}
	}
	return rows
}

func TestOnlyDifferentLevelsForOneTimeConflict(t *testing.T) {
	const header = "time,ue,serving,cell,rsrp\n"
	first := seconds(0, 20, "a", "ab", -80)
	type counts struct{ reports, repeats, conflicts, rejected, clockSteps int }
	for name, c := range map[string]struct {
		rows string
		want counts
	}{
		"the same levels again":     {first + seconds(10, 20, "a", "ab", -80), counts{20, 20, 0, 0, 0}},
		"other cells":               {first + seconds(10, 20, "a", "cd", -90), counts{20, 0, 0, 0, 0}},
		"the times in between":      {first + strings.ReplaceAll(seconds(0, 20, "a", "ab", -90), "Z", ".5Z"), counts{40, 0, 0, 0, 0}},
		"a clock that was set back": {first + seconds(15, 25, "a", "ab", -90), counts{25, 0, 10, 10, 1}},
		"and in another cell":       {first + seconds(15, 25, "c", "cd", -90), counts{25, 0, 10, 10, 1}},
		"two stretches":             {first + seconds(3, 5, "a", "a", -90) + seconds(8, 9, "a", "b", -90), counts{20, 0, 3, 3, 2}},
		"a coarse clock":            {first + seconds(19, 20, "a", "ab", -90), counts{20, 0, 2, 0, 0}},
	} {
		r := read(t, feed.Options{}, fixture.File(t, "feed.csv", header+c.rows))
		require.Equal(t, c.want, counts{r.Reports(), r.Repeats, r.Conflicts, r.Rejected, r.ClockSteps}, name)
		require.Len(t, r.Records, r.Reports()+1, "%s: only a close marker comes with the reports", name)
	}
}

func TestAConflictingLevelIsKeptInADeadLetter(t *testing.T) {
	const header = "time,ue,serving,cell,rsrp\n"
	first := fixture.File(t, "first.csv", header+seconds(0, 1, "a", "ab", -80))
	second := fixture.File(t, "second.csv", header+seconds(0, 1, "a", "bc", -90))
	r := read(t, feed.Options{}, first, second)
	require.Equal(t, []string{"u@0 report a a=-80 b=-80 c=-90"}, brief(r.Records))
	require.Len(t, r.letters, 1)
	letter := r.letters[0]
	require.Equal(t, "conflict", letter.Reason)
	require.Equal(t, schemas.Origin{File: second, Line: 2}, letter.Origin)
	require.Contains(t, letter.Detail, first+": line 2")
	require.Equal(t, []string{"u@0 report a b=-90"}, brief([]schemas.Record{*letter.Report}))
}

func TestInterleavedServingCellsAreKeptAndDoubted(t *testing.T) {
	const header = "time,ue,serving,cell,rsrp\n"
	for serving, doubts := range map[string]int{"a": 0, "b": 1} {
		secondPass := strings.ReplaceAll(seconds(2, 5, serving, "ab", -90), "Z", ".5Z")
		r := read(t, feed.Options{}, fixture.File(t, "feed.csv", header+seconds(0, 5, "a", "ab", -80)+secondPass))
		require.Equal(t, 8, r.Reports())
		require.Len(t, r.Doubts, doubts)
	}
}

func TestAChangeOfCellWithinOneTickOfACoarseClock(t *testing.T) {
	path := fixture.File(t, "u.csv", "t,own,rsrp\n1767225600,a,-80\n1767225600,a,-81\n1767225600,b,-70\n1767225601,a,-80\n")
	options := feed.Options{Mapping: parsed(t, "time: t\nserving: own\nmeasurements: {cell: own, rsrp: rsrp}")}
	for _, paths := range [][]string{{path}, {path, path}} {
		r := read(t, options, paths...)
		require.Equal(t, []string{"u@0 report a a=-80", "u@0 handover a>b", "u@1000 report a a=-80"}, brief(r.Records))
		require.Equal(t, 2, r.Conflicts)
		require.Zero(t, r.Rejected)
	}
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
	folder := tree(t, map[string]string{
		"day/one.CSV": clean, "two.txt": edit(",u,", ",v,"), "LICENSE.txt": "All rights, and so on.\n", "notes.md": "#", "_SUCCESS.csv": "", ".git/x.csv": "", "rejects.jsonl": "{}",
	})
	require.Equal(t, 4, mustRead(t, nil, folder).Reports())
	require.Equal(t, 2, mustRead(t, nil, filepath.Join(folder, "*", "*.CSV")).Reports())
}

func TestALinkedFolderIsReadOnce(t *testing.T) {
	folder := tree(t, map[string]string{"one.csv": clean})
	require.NoError(t, os.Symlink(tree(t, map[string]string{"two.csv": edit(",u,", ",v,")}), filepath.Join(folder, "more")))
	require.NoError(t, os.Symlink(folder, filepath.Join(folder, "loop")))
	r := read(t, feed.Options{}, folder)
	require.Equal(t, 4, r.Reports())
	require.Zero(t, r.Repeats)
}

func TestAnAlternativeMappingHasItsOwnHold(t *testing.T) {
	m := parsed(t, "time: t\nmeasurements: {cell: x, rsrp: y}\notherwise: {time: t, hold: 1s, measurements: {cell: cell, rsrp: rsrp}}")
	path := fixture.File(t, "u.csv", "t,cell,rsrp\n1767225600000,a,-80\n1767225600030,b,-90\n")
	require.Equal(t, []string{"u@0 report  a=-80", "u@30 report  b=-90 a=-80"}, brief(mustRead(t, m, path).Records))
}
