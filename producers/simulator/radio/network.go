package radio

import (
	"cmp"
	"math"
	"math/rand/v2"
)

// LineOfSight says which places have line of sight to a site.
type LineOfSight string

// The choices of LineOfSight.
const (
	Always LineOfSight = "always"
	Never  LineOfSight = "never"
	// ByDistance gives line of sight to a share of the places at each distance (Table 7.4.2-1).
	ByDistance LineOfSight = "by-distance"
)

// sightDecorrelation is that of the line-of-sight state (Table 7.6.3.1-2).
const sightDecorrelation = 50

// Settings are what all sites have in common. docs/scenarios.md describes each.
type Settings struct {
	Environment    Environment `yaml:"environment" oneof:"umi uma"`
	LineOfSight    LineOfSight `yaml:"line_of_sight" oneof:"always never by-distance"`
	CarrierGHz     float64     `yaml:"carrier_ghz" range:"0.5 100"`
	SubcarrierKHz  int         `yaml:"subcarrier_khz" oneof:"15 30 120 240 480 960"`
	ResourceBlocks int         `yaml:"resource_blocks" range:"20 275"`
	PowerDBm       float64     `yaml:"power_dbm" range:"0 60"`
	UEHeight       float64     `yaml:"ue_height" range:"1.5 12.9"`
	NoiseFigureDB  float64     `yaml:"noise_figure_db" range:"0 20"`
	Load           float64     `yaml:"load" range:"0 1"`
	Blockers       bool        `yaml:"blockers"`
	Body           Body        `yaml:"body" oneof:"none portrait landscape"`
	Antenna        Antenna     `yaml:"antenna"`
	// Range is how far a site is heard. Zero has no limit.
	Range float64 `yaml:"range" range:"0 100000" json:",omitzero"`
	// GridStep is the distance between the places at which the mean channel is computed. Zero is one metre,
	// the longest step of clause 7.6.3.2.
	GridStep float64 `yaml:"grid_step" range:"1 10" json:",omitzero"`
}

// Site is a mast, with a cell on each bearing.
type Site struct {
	X, Y, Height float64
	Bearings     []float64
}

// Network is the mean channel from every cell to any place. Cells are numbered site by site.
// It is safe for concurrent use.
type Network struct {
	settings     Settings
	sites        []site
	blockerField blockerField
	pattern      *Pattern
	grid         grid
	// step is the distance between the grid's points.
	step float64

	// A network with a range has an index. In any other, the coverage is the same everywhere.
	index      *SiteIndex
	everywhere coverage

	Cells, Beams int
	// MostHeard is about the most cells that a UE measures at once.
	MostHeard int

	// power and noise are in mW per resource element.
	power, noise float64
}

type site struct {
	Site
	firstCell int
	link      Link
	sight     Field
	// channels holds the channel with line of sight under true, and the one without under false.
	channels map[bool]*Channel
	rays     map[bool]*rayTable
}

// NewNetwork draws the surroundings from the seed. A site's do not depend on the sites after it.
func NewNetwork(settings Settings, sites []Site, seed uint64) *Network {
	n := &Network{
		settings: settings, pattern: NewPattern(&settings.Antenna), Beams: settings.Antenna.Beams(),
		step: cmp.Or(settings.GridStep, 1), MostHeard: MostHeard(sites, settings.Range),
		power: Linear(settings.PowerDBm) / float64(12*settings.ResourceBlocks),
		noise: Linear(-174+settings.NoiseFigureDB) * 1000 * float64(settings.SubcarrierKHz),
	}
	if settings.Blockers {
		n.blockerField = newBlockerField(rand.New(rand.NewPCG(seed, 0)))
	}
	rays := map[bool]*rayTable{}
	var withCells []int32
	for i, place := range sites {
		random := rand.New(rand.NewPCG(seed, uint64(1+i)))
		link := Link{settings.Environment, settings.CarrierGHz, place.Height, settings.UEHeight}
		s := site{place, n.Cells, link, NewField(random, sightDecorrelation), map[bool]*Channel{}, rays}
		for _, lineOfSight := range []bool{true, false} {
			s.channels[lineOfSight] = NewChannel(random, link, lineOfSight)
			if i == 0 {
				rays[lineOfSight] = newRayTable(n.pattern, s.channels[lineOfSight].clusterASD)
			}
		}
		n.sites = append(n.sites, s)
		n.Cells += len(place.Bearings)
		if len(place.Bearings) > 0 {
			withCells = append(withCells, int32(i))
		}
	}
	if settings.Range == 0 {
		n.everywhere = n.coverageBy(withCells)
	} else {
		n.index = NewSiteIndex(sites, settings.Range)
	}
	return n
}

// Sees reports whether a place has line of sight to a site.
func (n *Network) Sees(site int, x, y float64) bool {
	if n.settings.LineOfSight != ByDistance {
		return n.settings.LineOfSight == Always
	}
	s := &n.sites[site]
	return s.sight.Uniform(x-s.X, y-s.Y) < s.link.LineOfSightChance(math.Hypot(x-s.X, y-s.Y))
}
