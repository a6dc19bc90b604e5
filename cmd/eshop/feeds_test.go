package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/producers/inspect"
)

func (s *shell) inspect(arguments ...string) (findings inspect.Findings) {
	require.NoError(s, json.Unmarshal([]byte(s.run("inspect --json", arguments...)), &findings))
	return findings
}

func (s *shell) pipe(input, line string) {
	command := s.command(line)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(s, err, string(output))
}

func example(t *testing.T, name string) string {
	path, err := filepath.Abs("../../examples/" + name)
	require.NoError(t, err)
	return path
}

func TestPublicFeedsAgreeWithTheirPublishedCounts(t *testing.T) {
	type counts struct {
		UEs     int     `json:"distinct_ues"`
		Changes int     `json:"serving_cell_changes"`
		Period  float64 `json:"median_period_s"`
	}
	var facts struct {
		Files map[string]struct {
			counts
			LTE, NR *counts
		}
	}
	text, err := os.ReadFile(fixture.Shared(t, "feeds/facts.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &facts))
	require.Len(t, facts.Files, 16)
	s := newShell(t)
	check := func(name, mapping string, want counts) {
		got := s.inspect(fixture.Shared(t, "feeds/"+name), "--mapping", mapping)
		if strings.Contains(name, "mobility_sample") {
			// Its clock goes back five times. Thrice it logs the same 108 reports again, and twice it runs
			// between its own earlier times. The published counts take the rows in file order, and eshop sorts them.
			require.Equal(t, 1215-108, got.Reports)
			require.Contains(t, strings.Join(got.Notes, " "), "if a clock was set back")
			want.Changes, want.Period = 275, 1.28
		}
		require.Zero(t, got.Rejected, name)
		require.Equal(t, []int{want.UEs, want.Changes}, []int{got.UEs, got.ServingChanges}, name)
		require.InDelta(t, want.Period, *got.MedianPeriodS, 1e-4, name)
	}
	for name, file := range facts.Files {
		if file.LTE == nil {
			folder, _, _ := strings.Cut(name, "/")
			check(name, map[string]string{"uav-lte": "nemo", "ucc-gnettrack": "gnettrack", "oran-sc-ad": "oran", "mobileinsight-rrc": "tshark-rrc"}[folder], file.counts)
		} else if check(name, example(t, "mappings/rrc-lte.yaml"), *file.LTE); file.NR != nil {
			check(name, example(t, "mappings/rrc-nr.yaml"), *file.NR)
		}
	}
	wide := s.inspect(fixture.Shared(t, "feeds/kit-vienna/*.csv"), "--mapping", example(t, "mappings/column-per-cell.yaml"))
	require.Equal(t, []any{2, 0.01, true}, []any{wide.UEs, *wide.MedianPeriodS, wide.Usable})
	require.Equal(t, 467_050, s.inspect(fixture.Shared(t, "feeds/kit-vienna/drives.parquet")).Reports)
}

func TestInspectingAFileThatNeedsAMapping(t *testing.T) {
	s := newShell(t)
	s.write("export.csv", "Zeit;PCI;Pegel\n")
	stdout, _, code := s.try("inspect export.csv")
	require.Equal(t, 1, code)
	require.Regexp(t, `(?s)It has.*"Pegel".*It lacks.*"time".*"rsrp"`, stdout)
	stdout, _, _ = s.try("inspect export.csv --json")
	require.Regexp(t, `(?s)"found": \[\s*"Zeit".*"usable": false`, stdout)
}

func TestEveryCommandStopsAtLabelsThatMakeNoSense(t *testing.T) {
	s := newShell(t)
	text := "time,ue,serving,cell,rsrp\n"
	for i := range 40 {
		text += fmt.Sprintf("%s,u,%d,%[2]d,-80\n", fixture.At(100*i), i%2)
	}
	s.write("feed.csv", text)
	findings := s.inspect("feed.csv")
	require.False(t, findings.Usable)
	require.EqualValues(t, "flipping-serving", findings.Problems[0].Kind)

	s.startBus()
	for _, line := range []string{"process --in feed.csv --out data", "run --in feed.csv --out run", "ingest feed.csv"} {
		_, log, code := s.try(line)
		require.Equal(t, 1, code, line)
		require.Contains(t, log, findings.Problems[0].Cause, line)
	}
	rows, err := filepath.Glob(s.path("data/*.parquet"))
	require.NoError(t, err)
	require.Empty(t, rows)

	s.run("ingest feed.csv --accept flipping-serving")
	require.Equal(t, 40, strings.Count(s.run("tail reports --all"), `"kind":"report"`))
	s.run("process --in feed.csv --out data --accept flipping-serving")
	_, log, _ := s.try("train --data data --out model.safetensors")
	require.Contains(t, log, "no report measures a neighbour")
}

const twoUEs = "time,ue,cell,rsrp\n1767225600,u,a,-80\n1767225601,u,a,-81\n1767225600,v,a,76\n"

func TestRejectedRowsCanBeSentAgain(t *testing.T) {
	s := newShell(t)
	s.write("feed.csv", twoUEs)
	_, log, _ := s.try("process --in feed.csv --out data")
	require.Regexp(t, `rejected 1 of 3 rows, as at feed.csv: line 4: .* they are in data/feed\.\w+\.rejects.jsonl`, log)
	s.run("predict --in feed.csv --out predicted")
	require.Contains(t, s.read("predicted/rejects.jsonl"), `"record":{"time":"1767225600","ue":"v","cell":"a","rsrp":"76"}`)
	s.write("feed.csv", strings.Replace(twoUEs, ",76", ",-81", 1))
	s.run("predict --in feed.csv --out predicted")
	require.NoFileExists(t, s.path("predicted/rejects.jsonl"), "an earlier run's")

	s.startBus()
	for range 2 {
		s.pipe(twoUEs, "ingest -")
	}
	letters := s.run("tail rejects --all")
	require.Equal(t, 1, strings.Count(letters, "\n"))
	for range 2 {
		s.pipe(letters, "ingest - --resend --unit nr-index")
	}
	records := s.run("tail reports --all")
	require.Equal(t, 3, strings.Count(records, `"kind":"report"`))
	require.Contains(t, records, `"ue":"v","time":"2026-01-01T00:00:00Z","cells":[{"cell":"a","rsrp":-81}]`)
}

func TestStandardInputMayBeParquetOrFollowed(t *testing.T) {
	s := newShell(t)
	for _, name := range []string{"feed.parquet", "feed.csv"} {
		s.run("simulate --ues 3 --duration 10s --out " + name)
	}
	s.pipe(s.read("feed.parquet"), "process --in - --out whole")
	s.pipe(s.read("feed.csv"), "ingest - --follow --labels a3")
	s.run("process --drain --out followed")
	require.Equal(t, 750, s.episodes("whole").Size().Reports)
	fixture.RequireSame(t, s.rows("whole"), s.rows("followed"))
}

func TestASettingsTableLabelsAFileAndAFollowedFeedAlike(t *testing.T) {
	s := newShell(t)
	s.run("simulate --ues 3 --duration 10s --offset 0 --out feed.csv")
	s.write("settings.csv", "time_to_trigger_ms\n320\n")
	s.run("process --in feed.csv --offset 0 --time-to-trigger 320ms --out flags")
	s.run("process --in feed.csv --settings settings.csv --out whole")
	s.pipe(s.read("feed.csv"), "ingest - --follow --settings settings.csv")
	s.run("process --drain --out followed")
	fixture.RequireSame(t, s.rows("flags"), s.rows("whole"))
	fixture.RequireSame(t, s.rows("flags"), s.rows("followed"))

	s.write("settings.csv", "time_to_trigger_ms\n320\n9999\n")
	_, stderr, code := s.try("route --drain --settings settings.csv")
	require.NotZero(t, code)
	require.Contains(t, stderr, "settings.csv: line 3")
}

func TestALiveReportWaitsForTheRowsThatAreToJoinIt(t *testing.T) {
	joining := feed.Options{SameTime: 80 * time.Millisecond}
	require.Zero(t, liveFlags{}.timing(0, feed.Options{}).Disorder)
	require.Equal(t, 160*time.Millisecond, liveFlags{}.timing(0, joining).Disorder)
	require.Equal(t, time.Millisecond, liveFlags{MaxDisorder: new(time.Millisecond)}.timing(0, joining).Disorder)
}

func TestAVendorsJSONIsRoutedWithHashedIDs(t *testing.T) {
	const imsi = "001010000000007"
	s := newShell(t)
	url, _ := s.startBus()
	s.write("key", "0123456789abcdef")
	router := s.start("route --subject vendor.> --id-key-file key --idle 200ms --mapping " + example(t, "mappings/nested.yaml"))
	s.await(router.stderr, "routing")
	s.start("predict")
	client, err := nats.Connect(url)
	require.NoError(t, err)
	defer client.Close()
	everything, err := client.SubscribeSync("eshop.>")
	require.NoError(t, err)
	for _, index := range []string{"500", "76"} {
		require.NoError(t, client.Publish("vendor."+imsi, []byte(`{"ts":1767225600040,"ues":[{"imsi":"`+imsi+`","cells":[
			{"pci":1,"arfcn":9,"primary":true,"ssb":[{"index":4,"rsrp":`+index+`}]},{"pci":2,"arfcn":9,"ssb":[{"index":0,"rsrp":80}]}]}]}`)))
	}
	// A letter, a trigger, the report, and its UE's close.
	for awaited := map[string]int{"rejects": 1, "triggers": 1, "reports": 2}; awaited["rejects"]+awaited["triggers"]+awaited["reports"] > 0; {
		message, err := everything.NextMsg(time.Minute)
		require.NoError(t, err)
		require.False(t, strings.Contains(message.Subject, imsi) || bytes.Contains(message.Data, []byte(imsi)), message.Subject)
		awaited[strings.Split(message.Subject, ".")[2]]--
	}
	require.Equal(t, "2/9", s.busTriggers()[0].Target)
	log, code := s.interrupt(router)
	require.Zero(t, code, log)
	require.Contains(t, log, "stored 1 reports")
}

func TestTheClientExample(t *testing.T) {
	s := newShell(t)
	s.startBus()
	s.start("predict")
	program := exec.CommandContext(t.Context(), "go", "run", example(t, "client"))
	program.Env = append(os.Environ(), s.env...)
	output, err := program.CombinedOutput()
	require.NoError(t, err, string(output))
	require.Regexp(t, `^prepare cell 202 for phone \d+, until 2`, string(output))
}

func TestOwnOutputsAreNotLabelledAgainUnasked(t *testing.T) {
	s := newShell(t)
	s.run("simulate --ues 3 --duration 10s --out feed.parquet")
	s.run("process --in feed.parquet --out rows")
	s.run("ingest feed.parquet")
	s.run("archive --drain --out archive")
	s.write("rows.jsonl", `{"ue":"u","time":1767225600,"tef":null,"cells":[{"cell":"a","rsrp":-80}],"handovers":[]}`)
	for input, want := range map[string]string{"rows": "labelled rows", "rows.jsonl": "labelled rows", "archive": "eshop replay --archive"} {
		for _, command := range []string{"inspect", "ingest", "process --out again --in", "predict --out predicted --in"} {
			_, log, code := s.try(command, input)
			require.Equal(t, 1, code, command)
			require.Contains(t, log, want)
		}
	}
	require.Equal(t, 750, s.inspect("rows", "--labels", "serving").Reports)
}

func TestAKeyKeepsIDsOutOfEveryMessage(t *testing.T) {
	const imsi, header = "999991234567890", "time,ue,serving,cell,rsrp\n"
	s := newShell(t)
	s.write("key", "0123456789abcdef")
	s.write("flag.yaml", "time: time\nmeasurements: {cell: cell, rsrp: rsrp, serving_when: {ue: true}}")
	s.write("headless.csv", "1767225600,"+imsi+",a,a,n/a\n")
	s.write("keyed.json", `{"`+imsi+`":{"time":1767225600}}`)
	s.write("as-time.csv", header+imsi+",u,a,a,-80\n")
	s.write("as-serving.csv", header+"1767225600,u,"+imsi+",a,-80\n")
	s.write("good.csv", header+"1767225600,"+imsi+",a,a,-80\n")
	s.write(imsi+".csv", header+"1767225600,"+imsi+",a,a,-81\n")
	require.NoError(t, os.MkdirAll(s.path("empty/"+imsi), 0o700))
	for _, feed := range []string{
		"headless.csv", "keyed.json", "as-time.csv", "as-serving.csv", "good.csv --mapping flag.yaml", imsi + ".csv good.csv", "empty/" + imsi,
	} {
		for _, command := range []string{"inspect ", "inspect --json ", "predict --out predicted --in "} {
			stdout, log, _ := s.try(command + feed)
			require.Contains(t, stdout+log, imsi, "without a key: "+command+feed)
			stdout, log, _ = s.try(command + feed + " --id-key-file key")
			require.NotContains(t, stdout+log, imsi, command+feed)
		}
	}
}
