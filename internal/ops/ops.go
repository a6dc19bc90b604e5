// Package ops serves a worker's Prometheus metrics, health and readiness. Of eshop it imports only bus.
// No label holds a UE's or a cell's id.
package ops

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
)

// Ops is one process's. Its metrics count whether or not they are served.
type Ops struct {
	registry *prometheus.Registry
	factory  promauto.Factory
	watched  atomic.Pointer[watched]
}

type watched struct {
	*bus.Bus
	*group.Monitor
	// maxLag is for readiness. A router gives way sooner.
	maxLag time.Duration
}

// New labels every metric of eshop's with the stage.
func New(stage string) *Ops {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	own := prometheus.WrapRegistererWithPrefix("eshop_", prometheus.WrapRegistererWith(prometheus.Labels{"stage": stage}, registry))
	o := &Ops{registry: registry, factory: promauto.With(own)}
	o.Gauge("info", "Always 1. It tells eshop's processes from others, and gives their own metrics a stage.").WithLabelValues().Set(1)
	return o
}

// Counter adds one, with those labels.
func (o *Ops) Counter(name, help string, labels ...string) *prometheus.CounterVec {
	return o.factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// Gauge adds one, with those labels.
func (o *Ops) Gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return o.factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

// Connected makes a process that runs no stage ready.
func (o *Ops) Connected(connection *bus.Bus) {
	o.watched.Store(&watched{Bus: connection, Monitor: new(group.Monitor)})
}

// Watch returns the monitor for a worker, which is ready while it lags by no more than maxLag.
func (o *Ops) Watch(connection *bus.Bus, maxLag time.Duration) *group.Monitor {
	latency := o.factory.NewHistogram(prometheus.HistogramOpts{
		Name: "output_latency_seconds", Help: "From a report's storing to that of the trigger or announcement which it led to.",
		Buckets: []float64{0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.04, 0.1, 0.25, 1, 3, 10, 60},
	})
	monitor := &group.Monitor{Published: func(delay time.Duration) { latency.Observe(delay.Seconds()) }}
	o.count(monitor, "published_total", "Triggers or announcements stored.", nil, func(v group.Vitals) int { return v.Handled.Published })
	o.count(monitor, "expired_total", "Triggers that were stored too late to be sent to plain subscribers.", nil, func(v group.Vitals) int { return v.Handled.Expired })
	o.count(monitor, "rejects_total", RejectsHelp, prometheus.Labels{"reason": "late"}, func(v group.Vitals) int { return v.Handled.Late })
	o.count(monitor, "rejects_total", RejectsHelp, prometheus.Labels{"reason": "broken"}, func(v group.Vitals) int { return v.Handled.Broken })
	o.count(monitor, "recoveries_total", "Times that a partition's state was rebuilt.", nil, func(v group.Vitals) int { return v.Recoveries })
	o.WatchInput(connection, monitor, maxLag)
	return monitor
}

// WatchInput is the part of Watch that suits a router too.
func (o *Ops) WatchInput(connection *bus.Bus, monitor *group.Monitor, maxLag time.Duration) {
	gauge := func(name, help string, value func() float64) {
		o.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	o.count(monitor, "reports_total", "Reports handled.", nil, func(v group.Vitals) int { return v.Handled.Reports })
	o.count(monitor, "gaps_total", "Places where input was lost.", nil, func(v group.Vitals) int { return v.Handled.Gaps })
	gauge("lag_seconds", "The age of the oldest input that waits in this worker's partitions.", func() float64 { return monitor.Vitals().Lag.Seconds() })
	gauge("giving_way", "1 while this worker leaves its partitions to its peers for being slow.", func() float64 { return float64(min(len(monitor.Vitals().GivesWay), 1)) })
	gauge("partitions", "Partitions served.", func() float64 { return float64(monitor.Vitals().Partitions) })
	gauge("namespace_partitions", "Partitions that the stage's workers have to serve between them.", func() float64 { return float64(monitor.Vitals().Total) })
	monitor.MaxLag = maxLag
	o.watched.Store(&watched{connection, monitor, maxLag})
}

func (o *Ops) count(monitor *group.Monitor, name, help string, labels prometheus.Labels, value func(group.Vitals) int) {
	o.factory.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value(monitor.Vitals())) })
}

// RejectsHelp describes rejects_total, which the router has too.
const RejectsHelp = "Input set aside, by reason."

// unready says why, or nothing.
func (o *Ops) unready() string {
	w := o.watched.Load()
	if w == nil || !w.IsConnected() {
		return "not connected to NATS"
	}
	vitals := w.Vitals()
	if vitals.GivesWay != "" {
		return "giving way: " + vitals.GivesWay
	} else if vitals.Lag > w.maxLag {
		return fmt.Sprintf("%s behind, which is more than %s", vitals.Lag.Round(time.Millisecond), w.maxLag)
	}
	return ""
}

// unhealthy is only for what a restart may mend, which a lost server or a backlog is not.
func (o *Ops) unhealthy() string {
	if w := o.watched.Load(); w != nil && w.Vitals().Stuck > group.StuckAfter {
		return fmt.Sprintf("a partition has been stuck for more than %s", group.StuckAfter)
	}
	return ""
}

// Serve listens until stop is called. An address with no host is on loopback.
func (o *Ops) Serve(ctx context.Context, address string) (url string, stop func(), err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", nil, fmt.Errorf("metrics address %q is not HOST:PORT", address)
	} else if host == "" {
		host = "127.0.0.1"
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(o.registry, promhttp.HandlerOpts{}))
	for path, fault := range map[string]func() string{"GET /healthz": o.unhealthy, "GET /readyz": o.unready} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			if why := fault(); why != "" {
				http.Error(w, why, http.StatusServiceUnavailable)
			} else {
				_, _ = fmt.Fprintln(w, "ok")
			}
		})
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }() // Serve ends when the server is closed.
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }, nil
}
