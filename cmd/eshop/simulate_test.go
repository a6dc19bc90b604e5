package main

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/closedloop"
	"eshop/internal/fixture"
	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

func (s *shell) comparison(line string) (c closedloop.Comparison) {
	require.NoError(s, json.Unmarshal([]byte(s.run(line+" --closed-loop --json")), &c))
	return c
}

func TestTheClosedLoopWithAPredictorOfItsOwnOrTheUsers(t *testing.T) {
	s := newShell(t)
	id := s.writeModel("model", 1)
	const line = "simulate --ues 8 --duration 6s"
	own := s.comparison(line + " --model model --store own")
	require.Positive(t, own.Triggers[id])
	require.EqualValues(t, unseenSeed, own.Seed, "by default, not the UEs that 'eshop run' trains on")

	s.startBus()
	s.start("predict --model model")
	users := s.comparison(line)
	require.Equal(t, own.Triggers, users.Triggers)
	require.Equal(t, own.Schemes[handover.ESHOP].HeldMs, users.Schemes[handover.ESHOP].HeldMs)
	require.Zero(t, users.Unanswered)
}

func TestAFileOfAnyScenarioNeedsNoFlags(t *testing.T) {
	s := newShell(t)
	s.write("mine.yaml", strings.Replace(s.run("simulate --show-scenario --scenario city"), "offset_db: 2", "kind: a5\n  threshold1_dbm: -80\n  threshold2_dbm: -85", 1))
	const line = "simulate --scenario mine.yaml --ues 4 --duration 20s"
	s.run(line)
	s.run("process --drain --out bus")
	want := s.episodes("bus")
	require.Positive(t, want.Size().Handovers)
	for _, name := range []string{"feed.parquet", "feed.csv", "feed.jsonl"} {
		s.run(line + " --out " + name)
		s.run("process --out rows-" + name + " --in " + name)
		got := s.episodes("rows-" + name)
		for i := range want {
			require.Equal(t, want[i].Handovers, got[i].Handovers, name)
		}
	}
}

func TestBadSimulations(t *testing.T) {
	s := newShell(t)
	s.write("bad.yaml", "radio:\n  body: pocket\n")
	for line, want := range map[string]string{
		"--scenario bad.yaml":         `scenario bad.yaml: line 2: radio.body must be one of none, portrait, landscape, not "pocket"`,
		"--scenario town":             `scenario "town" is neither a file nor one of paper-los, paper-nlos, city, region`,
		"--speed NaN":                 "--speed must be from 0 to 150 m/s",
		"--hysteresis 99":             "hysteresis 99 dB is outside 0 to 15",
		"--event a5":                  "a5 needs threshold1",
		"--event a3 --threshold1=-90": "only event A5 has thresholds",
		"--duration 10ms":             "the duration must be from 40ms",
		"--json":                      "--json needs --closed-loop",
		"--closed-loop --out f.csv":   "cannot go with --out",
		"--closed-loop --report .":    "not a plain file",
	} {
		_, log, code := s.try("simulate " + line)
		require.Equal(t, 1, code, line)
		require.Contains(t, log, want)
	}
}

// checkPage returns the titles of a report's figures, having checked that each is well-formed and that it needs no other file.
func (s *shell) checkPage(name string) (titles []string) {
	page := s.read(name)
	require.NotRegexp(s, `NaN|ZgotmplZ|%!|<script|url\(|(src|href)="[^d#]`, regexp.MustCompile(`base64,[^"]*`).ReplaceAllString(page, ""))
	for _, match := range regexp.MustCompile(`(?s)aria-label="(.*?)">(<svg.*?</svg>)`).FindAllStringSubmatch(page, -1) {
		decoder := xml.NewDecoder(strings.NewReader(match[2]))
		for _, err := decoder.Token(); !errors.Is(err, io.EOF); _, err = decoder.Token() {
			require.NoError(s, err)
		}
		titles = append(titles, match[1])
	}
	return titles
}

func TestTheReportShowsThePartsThatApply(t *testing.T) {
	s := newShell(t)
	isMiss := func(title string) bool { return strings.HasPrefix(title, "A missed handover") }
	s.writeModel("model", 1)
	s.write("<b>.yaml", `sites: [{x: 0, y: 0, cells: [{id: "<script>", bearing: 0}, {bearing: 180}]}]`)
	s.run("evaluate --model model --scenario <b>.yaml --ues 4 --duration 15s --report all.html")
	require.Len(t, slices.DeleteFunc(s.checkPage("all.html"), isMiss), 18)
	require.Contains(t, s.read("all.html"), ">&lt;script&gt;</text>")
	require.Contains(t, s.read("all.html"), "<title>eshop: &lt;b&gt;</title>")

	s.run("simulate --ues 4 --duration 10s --out private/feed.csv")
	s.run("evaluate --model model --in private/feed.csv --report feed.html")
	figures := slices.DeleteFunc(s.checkPage("feed.html"), isMiss)
	require.Equal(t, []string{"Ready against held", "How early the target is prepared", "Predicted and actual countdown", "Predicted against actual, all drives"}, figures)
	require.Contains(t, s.read("feed.html"), "<h1>The model is worse than the rule: it costs", "its weights are random")
	require.NotContains(t, s.read("feed.html"), "private")

	s.run("evaluate --model model --scenario paper-los --speed 0 --ues 1 --duration 40ms --report parked.html")
	require.Len(t, s.checkPage("parked.html"), 3, "only the maps")
	require.Contains(t, s.read("parked.html"), "<h1>This feed cannot be used: it has no handovers")
}

func TestAGeneratedNetworkHasAShortFileAndAMap(t *testing.T) {
	s := newShell(t)
	file := s.run("simulate --show-scenario --scenario region")
	require.Less(t, strings.Count(file, "\n"), 100)
	s.write("large.yaml", strings.Replace(file, "sites: 100", "sites: 1000", 1))
	s.run("simulate --scenario large.yaml --ues 2 --duration 2s --closed-loop --store own --report loop.html")
	require.Contains(t, s.checkPage("loop.html"), "Sites and trajectories")
	require.Contains(t, s.read("loop.html"), "A part of the network of 1000 sites")
	require.Contains(t, s.read("loop.html"), "reports every 40ms to 1s")
}

func TestAFeedUnderMROIsLabelledByItsChanges(t *testing.T) {
	s := newShell(t)
	s.write("wrong.yaml", "settings: {rows: [{cell: 1, neighbour: 2, individual_offset_db: -20}]}")
	const line = "simulate --scenario wrong.yaml --ues 20 --duration 20s --mro"
	s.run(line)
	s.run("process --drain --out bus")
	want := fixture.Rows(s.episodes("bus"))
	offsets := map[float32]bool{}
	for _, row := range want {
		offsets[row.Criteria.PairOf("2").OffsetDB] = true
	}
	require.Greater(t, len(offsets), 3)
	for _, name := range []string{"feed.parquet", "feed.csv"} {
		s.run(line + " --out " + name)
		s.run("process --out rows-" + name + " --in " + name)
		fixture.RequireSame(t, want, fixture.Rows(s.episodes("rows-"+name)))
	}
}

func TestEarlyHandoverFromASettingsTable(t *testing.T) {
	s := newShell(t)
	s.write("pilot.csv", "early_share\n0.5\n")
	s.run("simulate --ues 8 --duration 10s --time-to-trigger 320ms --out feed.parquet")
	s.run("predict --in feed.parquet --settings pilot.csv --model general --out file")
	s.run("ingest feed.parquet --settings pilot.csv")
	s.run("predict --drain --model general")
	require.Equal(t, s.fileTriggers("file"), s.busTriggers())

	s.run("process --drain --out rows")
	_, log, code := s.try("evaluate --model general --in rows")
	require.Zero(t, code, log)
	require.Regexp(t, `left out \d+ reports of UEs that could be handed over early`, log)
	_, log, code = s.try("evaluate --triggers file --in rows")
	require.Zero(t, code, log)
	require.NotContains(t, log, "the feed lacks")
	require.Contains(t, s.run("evaluate --triggers file --in feed.parquet"), "give the feed its early_share")
	_, log, _ = s.try("predict --in feed.parquet --settings pilot.csv --out by-rule")
	require.Contains(t, log, "could lead to no early handover")

	first := s.fileTriggers("file")[slices.IndexFunc(s.fileTriggers("file"), func(t schemas.Trigger) bool { return t.Action == schemas.HandOver })]
	explained := s.run("explain --in feed.parquet --settings pilot.csv --model general --at "+first.Time.String()+" --ue", first.UE)
	require.Regexp(t, `handover, at a chance of (0\.9|1\.0)`, explained)
}
