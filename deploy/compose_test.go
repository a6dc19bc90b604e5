//go:build linux && libtorch

package deploy_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/testbed"
)

func get(ctx context.Context, url string) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// The containers' paths go under one folder, and their addresses onto loopback.
func TestTheComposeFilesCommandLinesMakeAPipeline(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	services := composeServices(t)
	bed := &testbed.Bed{Programs: t.TempDir(), Folder: t.TempDir()}
	defer bed.Close()
	require.NoError(t, testbed.Build(ctx, bed.Programs))
	output, err := exec.CommandContext(ctx, "go", "build", "-tags", "libtorch", "-o", bed.Programs, "eshop/cmd/eshop-train").CombinedOutput()
	require.NoError(t, err, string(output))

	clients, monitoring := must(testbed.FreeAddress(ctx)), must(testbed.FreeAddress(ctx))
	host, port, _ := net.SplitHostPort(clients)
	_, monitoringPort, _ := net.SplitHostPort(monitoring)
	local := strings.NewReplacer("/data", bed.Folder, "nats:4222", clients, "4222", port, "8222", monitoringPort, "0.0.0.0:9090", "127.0.0.1:0")
	start := func(program string, s stage, more ...string) *testbed.Process {
		var arguments, env []string
		for _, argument := range s.Command {
			arguments = append(arguments, local.Replace(argument))
		}
		for name, value := range s.Environment {
			env = append(env, name+"="+local.Replace(value))
		}
		return bed.Start(program, append(arguments, more...), env...)
	}
	must(start(testbed.NATS, services["nats"], "--addr", host).Await(ctx, "Server is ready"))

	workers, metrics := map[string]*testbed.Process{}, ""
	services["predictor 2"] = services["predictor"]
	for name, service := range services {
		if service.Environment["ESHOP_NATS"] != "" && service.Profiles == nil {
			workers[name] = start(testbed.Eshop, service)
		}
	}
	require.Len(t, workers, 7)
	simulator := workers["simulator"]
	delete(workers, "simulator")
	for name, worker := range workers {
		url := must(worker.Await(ctx, `http://[\d.:]+`))
		wanted := map[string]string{"predictor": `eshop_published_total.* [1-9](?s:.*)`, "processor": `eshop_reports_total.* [1-9]`, "archiver": `eshop_reports_total.* [1-9]`}[strings.TrimSuffix(name, " 2")]
		for get(ctx, url+"/readyz") != "ok\n" || !regexp.MustCompile(wanted).MatchString(get(ctx, url+"/metrics")) {
			require.NoError(t, ctx.Err(), worker.Log())
			testbed.Pause(ctx, 50*time.Millisecond)
		}
		metrics += get(ctx, url+"/metrics")
	}
	simulator.Kill()
	for _, worker := range workers {
		require.NoError(t, worker.Stop(ctx))
		for line := range strings.Lines(worker.Log()) {
			require.True(t, json.Valid([]byte(line)), line)
		}
	}
	require.NotEmpty(t, must(filepath.Glob(filepath.Join(bed.Folder, "archive/date=*/*.parquet"))))
	require.NotEmpty(t, must(filepath.Glob(filepath.Join(bed.Folder, "triggers/date=*/*.parquet"))))

	var missing []string
	asked := string(read(t, "grafana/dashboard.json")) + string(read(t, "alerts.yaml")) + string(read(t, "kubernetes/autoscaling/rules.yaml"))
	// A name after a colon is a part of a recording rule's.
	for _, found := range regexp.MustCompile(`[^:]\b((?:eshop|process)_[a-z_]+)`).FindAllStringSubmatch(asked, -1) {
		name := found[1]
		if !strings.Contains(metrics, "\n"+name+"{") && !strings.Contains(metrics, "\n"+name+" ") {
			missing = append(missing, name)
		}
	}
	require.Empty(t, missing, "the dashboard or a rule asks for them")
}
