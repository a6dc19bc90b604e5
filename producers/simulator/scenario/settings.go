package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"eshop/producers/simulator/radio"
	"eshop/schemas"
)

// Settings are where cells and pairs of cells depart from the scenario's Event.
type Settings struct {
	// Rows override what is drawn.
	Rows        []Row       `yaml:"rows" count:"0 20000"`
	RandomCells RandomCells `yaml:"random_cells"`
	RandomPairs RandomPairs `yaml:"random_pairs"`
}

// Row is one row of a settings table, for a serving cell, a neighbour or both. What it leaves out is inherited.
type Row struct {
	Cell               string            `yaml:"cell"`
	Neighbour          string            `yaml:"neighbour"`
	Event              schemas.EventName `yaml:"event" oneof:"a3 a5 a3+a5 none"`
	Quantity           string            `yaml:"quantity" oneof:"rsrp rsrq sinr"`
	Threshold1         *float32          `yaml:"threshold1" range:"-156 40"`
	Threshold2         *float32          `yaml:"threshold2" range:"-156 40"`
	OffsetDB           *float32          `yaml:"offset_db" range:"-15 15"`
	HysteresisDB       *float32          `yaml:"hysteresis_db" range:"0 15"`
	TimeToTrigger      *time.Duration    `yaml:"time_to_trigger" oneof:"0s 40ms 64ms 80ms 100ms 128ms 160ms 256ms 320ms 480ms 512ms 640ms 1024ms 1280ms 2560ms 5120ms"`
	IndividualOffsetDB *float32          `yaml:"individual_offset_db" range:"-24 24"`
	Allowed            *bool             `yaml:"allowed"`
}

// RandomCells gives a share of the cells one value from each list. A value that is listed twice is twice as likely.
type RandomCells struct {
	// If Share is nil, every cell gets the values.
	Share         *float64        `yaml:"share" range:"0 1"`
	OffsetDB      []float32       `yaml:"offset_db" count:"0 64" range:"-15 15" single:""`
	HysteresisDB  []float32       `yaml:"hysteresis_db" count:"0 64" range:"0 15" single:""`
	TimeToTrigger []time.Duration `yaml:"time_to_trigger" count:"0 64" single:"" oneof:"0s 40ms 64ms 80ms 100ms 128ms 160ms 256ms 320ms 480ms 512ms 640ms 1024ms 1280ms 2560ms 5120ms"`
}

// RandomPairs gives an individual offset to a share of the pairs of neighbouring cells.
type RandomPairs struct {
	// If Share is nil, every pair gets an offset.
	Share              *float64  `yaml:"share" range:"0 1"`
	IndividualOffsetDB []float32 `yaml:"individual_offset_db" count:"0 64" range:"-24 24" single:""`
}

// neighbourSites is how many of the nearest sites hold a cell's neighbours, beside its own. They are a hexagon's first ring.
const neighbourSites = 6

// Check is asked by strictyaml.
func (r *Row) Check() error {
	hasA5 := r.Event == schemas.EventA5 || r.Event == schemas.EventBoth
	switch {
	case r.Cell == "" && r.Neighbour == "":
		return errors.New("needs a cell or a neighbour; the whole network's settings go under event")
	case hasA5 && r.Threshold1 == nil:
		return fmt.Errorf("needs threshold1 and threshold2 for event %s", r.Event)
	}
	err := r.settings().Validate()
	if err != nil {
		return fmt.Errorf("is wrong: %w", err)
	}
	return nil
}

func (r *Row) settings() *schemas.Settings {
	settings := &schemas.Settings{
		Cell: r.Cell, Neighbour: r.Neighbour, Event: r.Event, Threshold1: r.Threshold1, Threshold2: r.Threshold2,
		OffsetDB: r.OffsetDB, HysteresisDB: r.HysteresisDB, IndividualOffsetDB: r.IndividualOffsetDB, Allowed: r.Allowed,
	}
	if r.TimeToTrigger != nil {
		settings.TimeToTriggerMS = new(float32(r.TimeToTrigger.Milliseconds()))
	}
	for quantity, info := range schemas.Quantities {
		if info.Name == r.Quantity {
			settings.Quantity = new(schemas.Quantity(quantity))
		}
	}
	return settings
}

// SettingsRecords returns a complete scenario's settings table, with one record for each cell or pair that has
// settings of its own. They hold from the start, for every UE.
func (s *Scenario) SettingsRecords() (records []schemas.Record) {
	byScope := map[[2]string]*schemas.Settings{}
	for _, row := range slices.Concat(s.drawCells(), s.drawPairs(), s.Settings.Rows) {
		scope, settings := [2]string{row.Cell, row.Neighbour}, row.settings()
		if byScope[scope] != nil {
			byScope[scope].Override(settings)
			continue
		}
		byScope[scope] = settings
		records = append(records, schemas.Record{Kind: schemas.KindSettings, Settings: settings})
	}
	return records
}

// choose takes one draw even from an empty list, so that changing one list leaves the draws from the others alone.
func choose[T any](choices []T, random *rand.Rand) *T {
	draw := random.Float64()
	if len(choices) == 0 {
		return nil
	}
	return new(choices[int(draw*float64(len(choices)))])
}

func (s *Scenario) drawCells() (rows []Row) {
	choices, random := &s.Settings.RandomCells, s.random(cellSettingsDraws)
	for _, site := range s.Sites {
		for _, cell := range site.Cells {
			row := Row{
				Cell:          cell.ID,
				OffsetDB:      choose(choices.OffsetDB, random),
				HysteresisDB:  choose(choices.HysteresisDB, random),
				TimeToTrigger: choose(choices.TimeToTrigger, random),
			}
			isChosen := random.Float64() < *cmp.Or(choices.Share, new(1.0))
			if isChosen && row != (Row{Cell: cell.ID}) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// drawPairs gives the way back the opposite offset. That moves the border between two cells, as load balancing does
// (TS 38.300 clause 15.5.1), where two offsets of one sign could send a UE to and fro for ever.
func (s *Scenario) drawPairs() (rows []Row) {
	choices, random := &s.Settings.RandomPairs, s.random(pairSettingsDraws)
	if len(choices.IndividualOffsetDB) == 0 {
		return nil
	}
	for _, pair := range s.neighbouringCells() {
		offset := *choose(choices.IndividualOffsetDB, random)
		isChosen := random.Float64() < *cmp.Or(choices.Share, new(1.0))
		if isChosen && offset != 0 {
			rows = append(rows,
				Row{Cell: pair[0], Neighbour: pair[1], IndividualOffsetDB: new(offset)},
				Row{Cell: pair[1], Neighbour: pair[0], IndividualOffsetDB: new(-offset)})
		}
	}
	return rows
}

// neighbouringCells lists each pair once.
func (s *Scenario) neighbouringCells() (pairs [][2]string) {
	index := radio.NewSiteIndex(radioSites(s.Sites), cmp.Or(s.Radio.Range, maxCoordinate))
	isListed := map[[2]int]bool{}
	for own, site := range s.Sites {
		for _, near := range index.Nearest(site.X, site.Y, 1+neighbourSites) {
			other := int(near)
			sites := [2]int{min(own, other), max(own, other)}
			if isListed[sites] {
				continue
			}
			isListed[sites] = true
			for i, cell := range site.Cells {
				for j, neighbour := range s.Sites[other].Cells {
					if other != own || i < j {
						pairs = append(pairs, [2]string{cell.ID, neighbour.ID})
					}
				}
			}
		}
	}
	return pairs
}

// WithHysteresis returns the scenario with one hysteresis in every cell.
func (s Scenario) WithHysteresis(hysteresisDB float32) Scenario {
	s.Event.HysteresisDB = hysteresisDB
	s.Settings.RandomCells.HysteresisDB = nil
	s.Settings.Rows = slices.Clone(s.Settings.Rows)
	for i := range s.Settings.Rows {
		s.Settings.Rows[i].HysteresisDB = nil
	}
	return s
}

func (s *Scenario) validateSettings() error {
	isCell := map[string]bool{"": true}
	for _, site := range s.Sites {
		for _, cell := range site.Cells {
			isCell[cell.ID] = true
		}
	}
	rowOf := map[[2]string]int{}
	for i, row := range s.Settings.Rows {
		field, scope := fmt.Sprintf("settings.rows[%d]", i+1), [2]string{row.Cell, row.Neighbour}
		switch {
		case !isCell[row.Cell]:
			return faultAt(field+".cell", "must be a cell of the first carrier, not %.40q", row.Cell)
		case !isCell[row.Neighbour]:
			return faultAt(field+".neighbour", "must be a cell of the first carrier, not %.40q", row.Neighbour)
		case rowOf[scope] != 0:
			return faultAt(field, "is for the same cell and neighbour as row %d", rowOf[scope])
		case row.Quantity != "" && row.Quantity != schemas.RSRP.String() && !s.Report.RSRQAndSINR:
			return faultAt(field+".quantity", "is %s, which needs report.rsrq_and_sinr", row.Quantity)
		}
		rowOf[scope] = i + 1
	}
	return nil
}
