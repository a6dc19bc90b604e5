//go:build linux

package deploy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"eshop/internal/fixture"
	"eshop/internal/testbed"
)

// minutes is the length of each history, which has a sample a minute.
const minutes = 40

// history gives each series' value at a minute, or NaN while there is none. A series is a metric and its labels, with spaces between.
type history map[string]func(minute int) float64

func steady(value float64) func(int) float64 { return func(int) float64 { return value } }

func rising(perMinute float64) func(int) float64 {
	return func(minute int) float64 { return perMinute * float64(minute) }
}

// changed has its new value for the last so many minutes.
func changed(from, to float64, ago int) func(int) float64 {
	return func(minute int) float64 {
		if minute < minutes-ago {
			return from
		}
		return to
	}
}

// prometheus is a real one that has loaded the rules. It is given a history that ends now, so that no test waits for one to pass.
type prometheus struct {
	*testing.T
	url string
	now time.Time
}

func startPrometheus(t *testing.T, ruleFile string) prometheus {
	program := os.Getenv("ESHOP_TEST_PROMETHEUS")
	if program == "" {
		t.Skip("ESHOP_TEST_PROMETHEUS does not name Prometheus")
	}
	rules, err := filepath.Abs(ruleFile)
	require.NoError(t, err)
	address, err := testbed.FreeAddress(t.Context())
	require.NoError(t, err)
	bed := &testbed.Bed{Programs: filepath.Dir(program), Folder: t.TempDir()}
	t.Cleanup(bed.Close)
	config := fixture.File(t, "prometheus.yaml", fmt.Sprintf("rule_files: [%q]", rules))
	process := bed.Start(filepath.Base(program), []string{
		"--config.file", config, "--storage.tsdb.path", bed.Folder, "--web.listen-address", address, "--web.enable-remote-write-receiver",
	})
	_, err = process.Await(t.Context(), "Server is ready")
	require.NoError(t, err)
	return prometheus{t, "http://" + address + "/api/v1/", time.Now().Truncate(time.Second)}
}

func (p prometheus) ask(method, path string, body []byte) []byte {
	request, err := http.NewRequestWithContext(p.Context(), method, p.url+path, bytes.NewReader(body))
	require.NoError(p, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(p, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	require.NoError(p, err)
	require.Less(p, response.StatusCode, http.StatusMultipleChoices, "%s: %s", path, answer)
	return answer
}

// store sends a WriteRequest of Prometheus's remote write protocol.
func (p prometheus) store(all history) {
	field := func(number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	var request []byte
	for name, valueAt := range all {
		var series []byte
		for _, label := range slices.Sorted(strings.FieldsSeq("__name__=" + name)) {
			key, value, _ := strings.Cut(label, "=")
			series = append(series, field(1, slices.Concat(field(1, []byte(key)), field(2, []byte(value))))...)
		}
		for minute := range minutes + 1 {
			if math.IsNaN(valueAt(minute)) {
				continue
			}
			at := p.now.Add(time.Duration(minute-minutes) * time.Minute)
			value := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(valueAt(minute)))
			stamp := protowire.AppendVarint(protowire.AppendTag(nil, 2, protowire.VarintType), uint64(at.UnixMilli()))
			series = append(series, field(2, slices.Concat(value, stamp))...)
		}
		request = append(request, field(1, series)...)
	}
	p.ask(http.MethodPost, "write", snappy.Encode(nil, request))
}

// samples are one series of an answer, each a time and a value.
type samples struct {
	Metric map[string]string
	Values [][2]any
}

// query evaluates the expression now, and at each of so many minutes before.
func (p prometheus) query(expression string, past int) []samples {
	start := p.now.Add(-time.Duration(past) * time.Minute)
	form := url.Values{"query": {expression}, "start": {fmt.Sprint(start.Unix())}, "end": {fmt.Sprint(p.now.Unix())}, "step": {"60"}}
	var answer struct{ Data struct{ Result []samples } }
	require.NoError(p, json.Unmarshal(p.ask(http.MethodGet, "query_range?"+form.Encode(), nil), &answer))
	return answer.Data.Result
}

// rule is an alert or a recording rule.
type rule struct {
	Name, Query string
	Duration    int
}

func (p prometheus) rules() []rule {
	var loaded struct {
		Data struct{ Groups []struct{ Rules []rule } }
	}
	require.NoError(p, json.Unmarshal(p.ask(http.MethodGet, "rules", nil), &loaded))
	require.Len(p, loaded.Data.Groups, 1)
	return loaded.Data.Groups[0].Rules
}
