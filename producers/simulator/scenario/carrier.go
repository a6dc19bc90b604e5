package scenario

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"eshop/producers/simulator/radio"
)

// SecondCarrier is another frequency, whose cells UEs measure and report but are never served by.
// What it leaves out is as on the first carrier. It does not exist if CarrierGHz is nil or zero.
type SecondCarrier struct {
	CarrierGHz     *float64      `yaml:"carrier_ghz" range:"0 100"`
	SubcarrierKHz  int           `yaml:"subcarrier_khz" oneof:"15 30 120 240 480 960"`
	ResourceBlocks int           `yaml:"resource_blocks" range:"20 275"`
	PowerDBm       float64       `yaml:"power_dbm" range:"1 80"`
	Range          float64       `yaml:"range" range:"50 100000"`
	Antenna        radio.Antenna `yaml:"antenna"`
	// Its cells are at Sites of its own, or else at a Share of the first carrier's.
	Sites []Site  `yaml:"sites" count:"1 5000"`
	Share float64 `yaml:"share" range:"0.01 1"`
	// Neighbours is how many of its cells a report holds.
	Neighbours int `yaml:"neighbours" range:"1 32"`
}

const defaultSecondNeighbours = 2

func (c *SecondCarrier) gigahertz() float64 { return *cmp.Or(c.CarrierGHz, new(0.0)) }

// Check is asked by strictyaml.
func (c *SecondCarrier) Check() error {
	if c.gigahertz() > 0 && c.gigahertz() < 0.5 {
		return errors.New("must have a carrier_ghz from 0.5 to 100, or 0 for no second carrier")
	}
	return nil
}

// Carrier is one frequency of a complete scenario.
type Carrier struct {
	// Name is the frequency in MHz. It is empty if the scenario has no other carrier.
	Name  string
	Radio radio.Settings
	// Sites may have no cells on this carrier.
	Sites []Site
	// Seed draws the surroundings. Carriers that share their sites share it too, and so have line of sight
	// at the same places (TR 38.901 clause 7.6.5).
	Seed        uint64
	Measurement Measurement
	// Neighbours is how many of its cells a report holds, beside the serving cell.
	Neighbours int
}

// Carriers returns the carrier that serves the UEs, and then the second one if there is one.
func (s *Scenario) Carriers() []Carrier {
	first := Carrier{Radio: s.Radio, Sites: s.Sites, Seed: uint64(s.SiteSeed), Measurement: s.Measurement, Neighbours: s.Report.Neighbours}
	own := &s.SecondCarrier
	if own.gigahertz() == 0 {
		return []Carrier{first}
	}
	second := first
	first.Name, second.Name = megahertz(s.Radio.CarrierGHz), megahertz(own.gigahertz())
	second.Neighbours = cmp.Or(own.Neighbours, defaultSecondNeighbours)
	second.Measurement.FilterBasis = standardPeriods(own.gigahertz(), s.Measurement.SSBPeriod).measurement
	second.Radio = own.radio(s.Radio)
	if len(own.Sites) == 0 {
		second.Sites = s.sharedSites()
	} else {
		second.Sites = completeSites(own.Sites, s.Radio.Environment)
		second.Seed += secondCarrierDraws
	}
	numberCells(second.Sites, 1+countCells(s.Sites))
	return []Carrier{first, second}
}

func megahertz(gigahertz float64) string { return strconv.Itoa(int(math.Round(1000 * gigahertz))) }

func (c *SecondCarrier) radio(settings radio.Settings) radio.Settings {
	settings.CarrierGHz = c.gigahertz()
	settings.SubcarrierKHz = cmp.Or(c.SubcarrierKHz, settings.SubcarrierKHz)
	settings.ResourceBlocks = cmp.Or(c.ResourceBlocks, settings.ResourceBlocks)
	settings.PowerDBm = cmp.Or(c.PowerDBm, settings.PowerDBm)
	settings.Range = cmp.Or(c.Range, settings.Range)
	antenna := &settings.Antenna
	antenna.Rows = cmp.Or(c.Antenna.Rows, antenna.Rows)
	antenna.Columns = cmp.Or(c.Antenna.Columns, antenna.Columns)
	antenna.Downtilt = cmp.Or(c.Antenna.Downtilt, antenna.Downtilt)
	if c.Antenna.Azimuths != nil {
		antenna.Azimuths = c.Antenna.Azimuths
	}
	if c.Antenna.Elevations != nil {
		antenna.Elevations = c.Antenna.Elevations
	}
	return settings
}

// sharedSites returns the first carrier's sites, of which a drawn share have a cell on each of the same bearings.
func (s *Scenario) sharedSites() []Site {
	sites := slices.Clone(s.Sites)
	equipped := int(math.Ceil(cmp.Or(s.SecondCarrier.Share, 1) * float64(len(sites))))
	for rank, number := range s.random(secondCarrierDraws).Perm(len(sites)) {
		sites[number].Cells = nil
		if rank >= equipped {
			continue
		}
		for _, cell := range s.Sites[number].Cells {
			sites[number].Cells = append(sites[number].Cells, Cell{Bearing: cell.Bearing})
		}
	}
	return sites
}

// RadioSites returns its sites as the radio takes them.
func (c *Carrier) RadioSites() []radio.Site { return radioSites(c.Sites) }

func radioSites(sites []Site) []radio.Site {
	places := make([]radio.Site, len(sites))
	for i, site := range sites {
		places[i] = radio.Site{X: site.X, Y: site.Y, Height: site.Height}
		for _, cell := range site.Cells {
			places[i].Bearings = append(places[i].Bearings, cell.Bearing)
		}
	}
	return places
}

// CellIDs lists its cells, by the radio's numbers.
func (c *Carrier) CellIDs() (ids []string) {
	for _, site := range c.Sites {
		for _, cell := range site.Cells {
			ids = append(ids, cell.ID)
		}
	}
	return ids
}

func countCells(sites []Site) (count int) {
	for _, site := range sites {
		count += len(site.Cells)
	}
	return count
}
