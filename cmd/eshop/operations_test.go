package main

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
)

func (s *shell) status() (now status) {
	require.NoError(s, json.Unmarshal([]byte(s.run("status --json")), &now))
	return now
}

func (s *shell) get(url string) (code int, body string) {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, url, nil)
	require.NoError(s, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	return response.StatusCode, string(text)
}

// awaitAnswer asks until the body has the text.
func (s *shell) awaitAnswer(url, text string) (code int, body string) {
	for deadline := time.Now().Add(time.Minute); !strings.Contains(body, text); code, body = s.get(url) {
		require.True(s, time.Now().Before(deadline), "%s never said %q, but %s", url, text, body)
	}
	return code, body
}

func TestStatusAndMetrics(t *testing.T) {
	s := newShell(t)
	_, broker := s.startBus()
	id := s.writeModel("model", 1)
	s.run("process --drain --out data")
	worker := s.start("predict --model model --metrics :0 --log json")
	url := s.await(worker.stderr, `http://127\.0\.0\.1:\d+`)
	s.awaitAnswer(url+"/metrics", `eshop_partitions{stage="predictor"} 16`)
	s.run("simulate --ues 4 --duration 10s")
	s.run("predict --model model --drain")

	now := s.status()
	predictor, processor := now.Stages[0], now.Stages[1]
	require.Positive(t, processor.LagS)
	require.Empty(t, processor.Workers)
	require.Zero(t, predictor.LagS)
	require.Equal(t, []any{id, worker.Process.Pid}, []any{predictor.Workers[0].Model, predictor.Workers[0].PID})
	require.Regexp(t, `(?s)reports +\d+ .* GiB.*predictor .*1 running.*`+id+`.*processor .*0 running +0 of 16 served`, s.run("status"))
	watch := s.start("status --watch --json")
	s.await(watch.stdout, `^{"namespace":"default",.*}\n`)
	_, code := s.interrupt(watch)
	require.Zero(t, code)

	s.run("simulate --ues 4 --duration 10s --seed 2")
	_, metrics := s.awaitAnswer(url+"/metrics", `eshop_lag_seconds{stage="predictor"} 0`+"\n")
	for _, name := range []string{`reports_total{`, `handovers_total{`, `output_latency_seconds_count{`, `preparations_total{outcome="cancelled",`} {
		require.Regexp(t, `eshop_`+name+`stage="predictor"} [1-9]`, metrics)
	}
	require.NotContains(t, metrics, "paper-los", "no UE's id")
	code, _ = s.awaitAnswer(url+"/readyz", "ok")
	require.Equal(t, http.StatusOK, code)

	s.interrupt(broker)
	code, _ = s.awaitAnswer(url+"/readyz", "not connected")
	require.Equal(t, http.StatusServiceUnavailable, code)
	code, _ = s.get(url + "/healthz")
	require.Equal(t, http.StatusOK, code, "a restart would not help")
	log, _ := s.interrupt(worker)
	for line := range strings.Lines(log) {
		require.True(t, json.Valid([]byte(line)), line)
	}
}

func TestAPredictorThatIsBehindIsNotReady(t *testing.T) {
	s := newShell(t)
	s.startBus()
	_, slow := fixture.Model(t, "paper", 1)
	s.write("model", string(slow))
	s.run("simulate --ues 100 --duration 30s")
	worker := s.start("predict --model model --metrics :0 --max-lag 1ms")
	url := s.await(worker.stderr, `http://[\d.:]+`)
	code, _ := s.awaitAnswer(url+"/readyz", "behind, which is more than 1ms")
	require.Equal(t, http.StatusServiceUnavailable, code)
	s.awaitAnswer(url+"/readyz", "ok")
}

func TestRowsAreInAFolderForEachDate(t *testing.T) {
	s := newShell(t)
	rows := "time,ue,cell,rsrp\n"
	for _, date := range []string{"01", "02", "03", "04", "05", "06"} {
		rows += "2026-01-" + date + "T23:59:59.9Z,u,a,-80\n"
	}
	s.write("feed.csv", rows+"2026-01-07T00:00:00Z,u,a,-80\n")
	s.run("ingest feed.csv")
	s.run("process --drain --out data")
	entries, err := filepath.Glob(s.path("data/[^.]*"))
	require.NoError(t, err)
	require.Len(t, entries, 7)
	for _, entry := range entries {
		rows := s.rows(filepath.Join("data", filepath.Base(entry)))
		require.Len(t, rows, 1)
		require.Equal(t, "date="+rows[0].Time.String()[:10], filepath.Base(entry))
	}
}
