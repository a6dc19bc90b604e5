// Package scenario is what the simulator simulates: sites, routes, and the settings of the radio, the
// measurements and the handover. It reads them from YAML, and holds the built-in ones. It is pure, and
// imports schemas, strictyaml, radio, events and handover.
package scenario

import (
	"math"
	"time"

	"eshop/processors/events"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/radio"
	"eshop/schemas"
)

// Scenario is a whole file. docs/scenarios.md describes each field.
//
// UEs' ids hold a hash of its JSON. A new field must therefore be omitted when zero, or the ids of every scenario would change.
type Scenario struct {
	Name          string
	Base          string            `yaml:"base" oneof:"paper-los paper-nlos city region"`
	SiteSeed      int               `yaml:"site_seed" range:"0 4294967295"`
	Sites         []Site            `yaml:"sites" count:"1 5000"`
	Layout        Layout            `yaml:"layout" json:",omitzero"`
	Routes        []Route           `yaml:"routes" count:"1 1000"`
	Radio         radio.Settings    `yaml:"radio"`
	SecondCarrier SecondCarrier     `yaml:"second_carrier" json:",omitzero"`
	Measurement   Measurement       `yaml:"measurement"`
	Report        Report            `yaml:"report"`
	Event         Event             `yaml:"event"`
	Settings      Settings          `yaml:"settings" json:",omitzero"`
	Handover      handover.Settings `yaml:"handover"`
}

// Site is a mast. Scenario.Complete fills in what it leaves out.
type Site struct {
	X      float64 `yaml:"x" range:"-100000 100000" required:""`
	Y      float64 `yaml:"y" range:"-100000 100000" required:""`
	Height float64 `yaml:"height" range:"3 150"`
	GNB    string  `yaml:"gnb"`
	Cells  []Cell  `yaml:"cells" count:"1 12"`
}

// Cell is one sector of a site.
type Cell struct {
	ID       string  `yaml:"id"`
	Bearing  float64 `yaml:"bearing" range:"-360 360" required:""`
	OffsetDB float32 `yaml:"offset_db" range:"-24 24"`
}

// MaxSpeed is in m/s.
const MaxSpeed = 150

// Route is how some of the UEs move. It has one of the three shapes.
type Route struct {
	Share   float64    `yaml:"share" range:"0.000001 1000000"`
	Speed   [2]float64 `yaml:"speed" range:"0 150" required:""`
	Circle  *Circle    `yaml:"circle"`
	Streets *Streets   `yaml:"streets"`
	Path    []Point    `yaml:"path" count:"2 10000"`
}

// PathLength is in metres.
func (r Route) PathLength() (length float64) {
	for i := 1; i < len(r.Path); i++ {
		length += math.Hypot(r.Path[i].X-r.Path[i-1].X, r.Path[i].Y-r.Path[i-1].Y)
	}
	return length
}

// Circle is driven either way round, at a radius of each UE's own.
type Circle struct {
	X      float64    `yaml:"x" range:"-100000 100000"`
	Y      float64    `yaml:"y" range:"-100000 100000"`
	Radius [2]float64 `yaml:"radius" range:"1 100000" required:""`
}

// Streets is a square grid, with a street along each of its edges. Without X and Y, it covers the sites.
type Streets struct {
	X     [2]float64 `yaml:"x" range:"-100000 100000"`
	Y     [2]float64 `yaml:"y" range:"-100000 100000"`
	Block float64    `yaml:"block" range:"10 10000"`
}

// Blocks is how many fit from west to east, and from south to north.
func (s *Streets) Blocks() (across, up int) {
	const rounding = 1e-9
	return int((s.X[1]-s.X[0])/s.Block + rounding), int((s.Y[1]-s.Y[0])/s.Block + rounding)
}

// Point is a corner of a path.
type Point struct {
	X float64 `yaml:"x" range:"-100000 100000" required:""`
	Y float64 `yaml:"y" range:"-100000 100000" required:""`
}

// Measurement is the UE's chain from an SSB burst to a cell's level (TS 38.331 clause 5.5.3).
type Measurement struct {
	SSBPeriod         time.Duration `yaml:"ssb_period" oneof:"5ms 10ms 20ms 40ms 80ms 160ms"`
	ErrorDB           float64       `yaml:"error_db" range:"0 10"`
	AverageBeams      int           `yaml:"average_beams" range:"1 16"`
	AverageAboveDBm   float32       `yaml:"average_above_dbm" range:"-156 -30"`
	FilterCoefficient int           `yaml:"filter_coefficient" oneof:"0 1 2 3 4 5 6 7 8 9 11 13 15 17 19"`
	FilterBasis       time.Duration `yaml:"filter_basis" range:"5ms 10s"`
}

// Report is when a UE reports, and what a report holds.
type Report struct {
	// Period is every UE's, or else the longest of Periods.
	Period      time.Duration `yaml:"period" range:"5ms 1m"`
	Neighbours  int           `yaml:"neighbours" range:"0 255"`
	Beams       int           `yaml:"beams" range:"0 64"`
	CellQuality bool          `yaml:"cell_quality"`
	// Periods are the choices from which each UE draws its own.
	Periods []time.Duration `yaml:"periods" count:"1 64" range:"5ms 1m" json:",omitzero"`
	// EventsOnly is the share of the UEs that have no period, and send a report only with each event.
	EventsOnly  float64 `yaml:"events_only" range:"0 1" json:",omitzero"`
	RSRQAndSINR bool    `yaml:"rsrq_and_sinr" json:",omitzero"`
}

// Event is what sets a handover off (TS 38.331 clause 6.3.2, ReportConfigNR).
type Event struct {
	Kind          schemas.Kind  `yaml:"kind" oneof:"a3 a5"`
	OffsetDB      float32       `yaml:"offset_db" range:"-15 15"`
	HysteresisDB  float32       `yaml:"hysteresis_db" range:"0 15"`
	TimeToTrigger time.Duration `yaml:"time_to_trigger" oneof:"0s 40ms 64ms 80ms 100ms 128ms 160ms 256ms 320ms 480ms 512ms 640ms 1024ms 1280ms 2560ms 5120ms"`
	Threshold1    float32       `yaml:"threshold1_dbm" range:"-156 -30"`
	Threshold2    float32       `yaml:"threshold2_dbm" range:"-156 -30"`
}

// EventOf is the inverse of Scenario.Labelling.
func EventOf(l schemas.Labelling) Event {
	return Event{l.Event.Kind(), l.OffsetDB, l.HysteresisDB, l.TimeToTrigger, l.Event.Threshold1, l.Event.Threshold2}
}

// eventsOnlyGap is the silence that ends an episode where some UEs report only events. The usual limit, ten of the UE's own
// intervals, would end theirs at random. This one is twice the longest countdown that is labelled by default.
const eventsOnlyGap = time.Minute

// Labelling is how stages are to read the scenario's stream.
func (s *Scenario) Labelling() schemas.Labelling {
	e := s.Event
	labelling := schemas.Labelling{Source: schemas.FromA3, TimeToTrigger: e.TimeToTrigger, OffsetDB: e.OffsetDB, HysteresisDB: e.HysteresisDB}
	if e.Kind == schemas.KindA5 {
		labelling.Event = schemas.Event{A5: true, Threshold1: e.Threshold1, Threshold2: e.Threshold2}
	}
	if s.Report.EventsOnly > 0 {
		labelling.MaxGap = eventsOnlyGap
	}
	return labelling
}

// EventConfig is the network-wide event as a UE evaluates it.
func (s *Scenario) EventConfig() events.Config {
	config := events.ConfigOf(s.Labelling())
	config.CellOffsets = map[string]float32{}
	for _, site := range s.Sites {
		for _, cell := range site.Cells {
			if cell.OffsetDB != 0 {
				config.CellOffsets[cell.ID] = cell.OffsetDB
			}
		}
	}
	return config
}

// At returns the scenario with every UE at one speed.
func (s Scenario) At(speed float64) Scenario {
	s.Routes = append([]Route(nil), s.Routes...)
	for i := range s.Routes {
		s.Routes[i].Speed = [2]float64{speed, speed}
	}
	return s
}
