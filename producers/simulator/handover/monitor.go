package handover

import (
	"math"
	"time"

	"eshop/schemas"
)

// Monitoring is the settings of radio link monitoring (TS 38.331 clause 5.3.10.1, TR 36.839 clause 5.2.1).
type Monitoring struct {
	QoutDB     float64       `yaml:"qout_db" range:"-30 30"`
	QinDB      float64       `yaml:"qin_db" range:"-30 30"`
	QoutWindow time.Duration `yaml:"qout_window" range:"5ms 15s"`
	QinWindow  time.Duration `yaml:"qin_window" range:"5ms 15s"`
	N310       int           `yaml:"n310" oneof:"1 2 3 4 6 8 10 20"`
	N311       int           `yaml:"n311" oneof:"1 2 3 4 5 6 8 10"`
	T310       time.Duration `yaml:"t310" oneof:"0s 50ms 100ms 200ms 500ms 1s 2s 4s 6s"`
}

const never = schemas.MaxTime

// monitor watches the serving cell's SINR, and gives one in-sync or out-of-sync indication for each sample.
type monitor struct {
	settings *Monitoring
	// qout and qin are the thresholds as linear ratios, not in dB.
	qout, qin float64
	out, in   window
	// streak counts the indications in a row towards starting or stopping T310.
	streak int
	// t310 is when the T310 timer runs out.
	t310 schemas.Time
}

func newMonitor(settings *Monitoring, burst time.Duration) monitor {
	return monitor{
		settings: settings, qout: math.Pow(10, settings.QoutDB/10), qin: math.Pow(10, settings.QinDB/10), t310: never,
		out: window{values: make([]float32, max(settings.QoutWindow/burst, 1))}, in: window{values: make([]float32, max(settings.QinWindow/burst, 1))},
	}
}

func (m *monitor) reset() {
	m.out, m.in, m.streak, m.t310 = window{values: m.out.values}, window{values: m.in.values}, 0, never
}

func (m *monitor) sample(now schemas.Time, sinr float32) {
	m.out.add(sinr)
	m.in.add(sinr)
	counts, enough, next := m.out.sum < m.qout*float64(m.out.count), m.settings.N310, now.Add(m.settings.T310)
	if m.t310 != never {
		counts, enough, next = m.in.sum > m.qin*float64(m.in.count), m.settings.N311, never
	}
	m.streak++
	if !counts {
		m.streak = 0
	} else if m.streak == enough {
		m.streak, m.t310 = 0, next
	}
}

// window sums the latest values.
type window struct {
	values      []float32
	next, count int
	sum         float64
}

func (w *window) add(value float32) {
	if w.count == len(w.values) {
		w.sum -= float64(w.values[w.next])
	} else {
		w.count++
	}
	w.values[w.next] = value
	w.sum += float64(value)
	w.next++
	if w.next == len(w.values) {
		w.next = 0
	}
}
