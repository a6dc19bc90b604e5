// Package sim drives UEs through a scenario: it moves them, lets them measure and report, and runs their
// handovers, alone or advised by a predictor. It is pure, and imports schemas, events, radio, handover and scenario.
package sim

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"eshop/processors/events"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/radio"
	"eshop/producers/simulator/scenario"
	"eshop/schemas"
)

// Epoch is where simulated time starts: 2026-01-01 UTC.
const Epoch schemas.Time = 1_767_225_600_000_000

// Limits of a run.
const (
	MaxUEs      = 1_000_000
	MaxDuration = 366 * 24 * time.Hour
	// maxBeams bounds the memory that UEs take who drive at once: about 10 bytes for each beam that each hears.
	maxBeams = 256 << 20
)

// approach is how long a UE has driven before its first burst. It measures over the end of that, to fill its filter.
const approach = 20 * time.Second

// Config is the traffic of one run. In one scenario, equal configs give equal records.
type Config struct {
	UEs      int
	Duration time.Duration
	Seed     uint64
	// Tag goes into each UE's id, and changes nothing else.
	Tag string
	// ByUE makes Produce emit each UE's whole drive in turn. Otherwise each batch is one burst of all UEs.
	ByUE bool
}

// Simulator is a stage.Source. It is safe for concurrent use.
type Simulator struct {
	Scenario scenario.Scenario
	Radio    *radio.Network
	CellIDs  []string // by Radio's numbers
	Prefix   string   // of its UEs' ids

	config                          Config
	cells                           map[string]handover.Cell
	bursts, burstsPerReport, warmUp int
	filterWeight                    float32
}

// New draws the scenario's surroundings.
func New(scene scenario.Scenario, config Config) (*Simulator, error) {
	scene = scene.Complete()
	if err := scene.Validate(); err != nil {
		return nil, err
	}
	var sites []radio.Site
	for _, site := range scene.Sites {
		place := radio.Site{X: site.X, Y: site.Y, Height: site.Height}
		for _, cell := range site.Cells {
			place.Bearings = append(place.Bearings, cell.Bearing)
		}
		sites = append(sites, place)
	}
	return (&Simulator{Radio: radio.NewNetwork(scene.Radio, sites, uint64(scene.SiteSeed))}).With(scene, config)
}

// With returns a simulator in the same surroundings. The scenario may differ in all but its sites and radio.
func (s *Simulator) With(scene scenario.Scenario, config Config) (*Simulator, error) {
	switch most := min(MaxUEs, maxBeams/(s.Radio.Cells*s.Radio.Beams)); {
	case config.UEs < 1 || config.UEs > most:
		return nil, fmt.Errorf("the number of UEs must be from 1 to %d, not %d", most, config.UEs)
	case config.Duration < scene.Report.Period || config.Duration > MaxDuration:
		return nil, fmt.Errorf("the duration must be from %s, one report, to a year", scene.Report.Period)
	}
	settings := scene.Measurement
	s = &Simulator{
		Scenario: scene, Radio: s.Radio, config: config, cells: map[string]handover.Cell{},
		bursts: int(config.Duration / settings.SSBPeriod), burstsPerReport: int(scene.Report.Period / settings.SSBPeriod),
		filterWeight: events.FilterWeight(settings.FilterCoefficient, settings.FilterBasis, settings.SSBPeriod),
	}
	s.warmUp = int(min(3/s.filterWeight, float32(approach/settings.SSBPeriod))) // three of the filter's time constants
	for _, site := range scene.Sites {
		for _, cell := range site.Cells {
			s.cells[cell.ID], s.CellIDs = handover.Cell{Number: len(s.CellIDs), GNB: site.GNB}, append(s.CellIDs, cell.ID)
		}
	}
	// Any two UEs that drive differently have different ids, so that runs can share a namespace.
	text, err := json.Marshal(scene)
	s.Prefix = fmt.Sprintf("%.40s-%.3x-s%d%s-", strings.ToValidUTF8(scene.Name, "?"), sha256.Sum256(text), config.Seed, config.Tag)
	return s, err
}

// Config returns the traffic.
func (s *Simulator) Config() Config { return s.config }

func (s *Simulator) ueID(number int) string { return fmt.Sprintf("%s%04d", s.Prefix, number) }

// Track returns where a UE drives, at that many evenly spaced times.
func (s *Simulator) Track(number, points int) (track []scenario.Point) {
	move, speed := newMover(s.Scenario.Routes, rand.New(s.generator(number, routeDraws)))
	distance := speed * approach.Seconds()
	for range points {
		x, y, _ := move(distance)
		track, distance = append(track, scenario.Point{X: x, Y: y}), speed*s.config.Duration.Seconds()/float64(points-1)
	}
	return track
}
