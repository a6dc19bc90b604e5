// Package sim drives UEs through a scenario: it moves them, lets them measure and report, and runs their
// handovers, alone or advised by a predictor. It is pure, and imports schemas, events, settings, radio, handover, mro and scenario.
package sim

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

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
	// maxBeams bounds the memory of the UEs that drive at once. Each takes about 10 bytes for each beam that it hears.
	maxBeams = 256 << 20
)

// approach is how long a UE has driven before its first burst. It measures during the last part of that time, so that its filter has settled.
const approach = 20 * time.Second

// Config is the traffic of one run. In one scenario, equal configs give equal records.
type Config struct {
	UEs      int
	Duration time.Duration
	Seed     uint64
	// Tag goes into each UE's id, and changes nothing of its drive.
	Tag string
	// ByUE makes Produce emit each UE's whole drive in turn. Otherwise each batch is one burst of all UEs.
	ByUE bool
}

// Simulator is a stage.Source. It is safe for concurrent use.
type Simulator struct {
	Scenario scenario.Scenario
	// Radio is the radio network of the carrier that serves the UEs.
	Radio *radio.Network
	// CellIDs holds each cell's id, by its number in Radio.
	CellIDs []string
	// Prefix begins the id of every UE.
	Prefix string

	config   Config
	carriers []carrier
	cells    map[string]handover.Cell
	// settingsRecords are the scenario's table.
	settingsRecords []schemas.Record
	// comparesQuality means that some cell's event compares another quantity than RSRP.
	comparesQuality bool
	// These count SSB bursts.
	bursts, longestPeriod, warmUp int
}

// New draws the scenario's surroundings.
func New(scene scenario.Scenario, config Config) (*Simulator, error) {
	scene = scene.Complete()
	if err := scene.Validate(); err != nil {
		return nil, err
	}
	var networks []*radio.Network
	for _, carrier := range scene.Carriers() {
		networks = append(networks, radio.NewNetwork(carrier.Radio, carrier.RadioSites(), carrier.Seed))
	}
	return newOver(networks, scene, config)
}

// With returns a simulator in the same surroundings. The scenario may differ in all but its sites and radio, and may leave out the second carrier.
func (s *Simulator) With(scene scenario.Scenario, config Config) (*Simulator, error) {
	var networks []*radio.Network
	for _, carrier := range s.carriers {
		networks = append(networks, carrier.network)
	}
	return newOver(networks, scene, config)
}

// newOver takes a complete scenario, and the radio network of each of its carriers.
func newOver(networks []*radio.Network, scene scenario.Scenario, config Config) (*Simulator, error) {
	burst := scene.Measurement.SSBPeriod
	s := &Simulator{
		Scenario: scene, Radio: networks[0], config: config, cells: map[string]handover.Cell{}, settingsRecords: scene.SettingsRecords(),
		bursts: int(config.Duration / burst), longestPeriod: int(scene.Report.Period / burst),
	}
	for i, carrier := range scene.Carriers() {
		s.carriers = append(s.carriers, newCarrier(carrier, networks[i], scene.Report.RSRQAndSINR))
	}
	most := min(MaxUEs, maxBeams/s.beamsHeard())
	switch {
	case config.UEs < 1 || config.UEs > most:
		return nil, fmt.Errorf("the number of UEs must be from 1 to %d, not %d", most, config.UEs)
	case config.Duration < scene.Report.Period || config.Duration > MaxDuration:
		return nil, fmt.Errorf("the duration must be from %s, one report, to a year", scene.Report.Period)
	}
	// A filter has settled after three of its time constants.
	s.warmUp = int(min(3/s.carriers[0].filterWeight, float32(approach/burst)))
	s.CellIDs = s.carriers[0].cellIDs
	for _, site := range scene.Sites {
		for _, cell := range site.Cells {
			number := len(s.cells)
			s.cells[cell.ID] = handover.Cell{Number: number, GNB: site.GNB}
		}
	}
	s.comparesQuality = slices.ContainsFunc(s.settingsRecords, func(record schemas.Record) bool {
		return record.Quantity != nil && *record.Quantity != schemas.RSRP
	})
	// Any two UEs that drive differently have different ids, so that runs can share a namespace.
	text, err := json.Marshal(scene)
	s.Prefix = fmt.Sprintf("%.40s-%.3x-s%d%s-", strings.ToValidUTF8(scene.Name, "?"), sha256.Sum256(text), config.Seed, config.Tag)
	return s, err
}

// beamsHeard is about the most that one UE measures in a burst.
func (s *Simulator) beamsHeard() (beams int) {
	for _, carrier := range s.carriers {
		beams += carrier.network.MostHeard * carrier.network.Beams
	}
	return beams
}

// Config returns the traffic.
func (s *Simulator) Config() Config { return s.config }

func (s *Simulator) timeOf(burst int) schemas.Time {
	return Epoch.Add(time.Duration(burst) * s.Scenario.Measurement.SSBPeriod)
}

// lastBurst is the one after which every UE has finished, as they begin at different ones.
func (s *Simulator) lastBurst() int { return s.bursts + min(s.longestPeriod, s.config.UEs) - 2 }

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
