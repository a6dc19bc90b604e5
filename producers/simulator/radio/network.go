package radio

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Sight says which places have line of sight to a site.
type Sight string

// The choices of Sight.
const (
	Always     Sight = "always"
	Never      Sight = "never"
	ByDistance Sight = "by-distance" // a share of places, by Table 7.4.2-1
)

// sightDecorrelation is that of the line-of-sight state (Table 7.6.3.1-2).
const sightDecorrelation = 50

// Settings are what all sites have in common. docs/scenarios.md describes each.
type Settings struct {
	Environment    Environment `yaml:"environment" oneof:"umi uma"`
	LineOfSight    Sight       `yaml:"line_of_sight" oneof:"always never by-distance"`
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
}

// Site is a mast, with a cell on each bearing.
type Site struct {
	X, Y, Height float64
	Bearings     []float64
}

// Network is the mean channel from every cell to any place. Cells are numbered site by site.
// It is safe for concurrent use.
type Network struct {
	settings Settings
	sites    []site
	crowd    crowd
	pattern  *Pattern
	grid     grid

	Cells, Beams int
	power, noise float64 // mW in one resource element
}

type site struct {
	Site
	link     Link
	sight    Field
	channels map[bool]*Channel // by line of sight
	rays     map[bool]*rayTable
}

// NewNetwork draws the surroundings from the seed. A site's do not depend on the sites after it.
func NewNetwork(settings Settings, sites []Site, seed uint64) *Network {
	n := &Network{
		settings: settings, pattern: NewPattern(&settings.Antenna), Beams: settings.Antenna.Beams(),
		power: Linear(settings.PowerDBm) / float64(12*settings.ResourceBlocks),
		noise: Linear(-174+settings.NoiseFigureDB) * 1000 * float64(settings.SubcarrierKHz),
	}
	if settings.Blockers {
		n.crowd = newCrowd(rand.New(rand.NewPCG(seed, 0)))
	}
	rays := map[bool]*rayTable{}
	for i, place := range sites {
		random, link := rand.New(rand.NewPCG(seed, uint64(1+i))), Link{settings.Environment, settings.CarrierGHz, place.Height, settings.UEHeight}
		s := site{place, link, NewField(random, sightDecorrelation), map[bool]*Channel{}, rays}
		for _, lineOfSight := range []bool{true, false} {
			if s.channels[lineOfSight] = NewChannel(random, link, lineOfSight); i == 0 {
				rays[lineOfSight] = newRayTable(n.pattern, s.channels[lineOfSight].clusterASD)
			}
		}
		n.sites, n.Cells = append(n.sites, s), n.Cells+len(place.Bearings)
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

// Spot is what a UE receives at one place, on average over the fast fading.
type Spot struct {
	// Levels is each cell's beams' SS-RSRP in dBm, with the floor that noise and interference put under a measurement.
	Levels []float32
	fading []uint8 // each beam's row of fadingTable
	// Best is each cell's best beam, without that floor, and SINR the linear ratio on that beam.
	Best, SINR []float32
}

// sssElements is the length of the secondary synchronisation signal, which SS-RSRP is measured on (TS 38.211 clause 7.4.2.3).
const sssElements = 127

// Survey computes the Spot of a UE that is heading that way.
func (n *Network) Survey(x, y, heading float64) *Spot {
	direct, scattered, diversity := n.arriving(x, y, heading)
	size := n.Cells * n.Beams
	values := make([]float32, size+2*n.Cells)
	spot := &Spot{Levels: values[:size], fading: make([]uint8, size), Best: values[size:][:n.Cells], SINR: values[size+n.Cells:]}

	// SSBs of one index are sent at the same time in every cell. Data goes out on each beam in turn.
	sameIndex, mean, total := make([]float64, n.Beams), make([]float64, n.Cells), 0.0
	for i := range size {
		spot.Levels[i] = direct[i] + scattered[i]
		power := float64(spot.Levels[i])
		sameIndex[i%n.Beams], mean[i/n.Beams], total = sameIndex[i%n.Beams]+power, mean[i/n.Beams]+power/float64(n.Beams), total+power/float64(n.Beams)
	}
	for cell := range n.Cells {
		levels := spot.Levels[cell*n.Beams:][:n.Beams]
		best := max(float64(slices.Max(levels)), math.SmallestNonzeroFloat32)
		spot.Best[cell], spot.SINR[cell] = float32(Decibels(best)), float32(best/(n.noise+n.settings.Load*max(total-mean[cell], 0)))
		for beam, own := range levels {
			// Correlating with the known sequence suppresses all else by its length.
			i, power := cell*n.Beams+beam, float64(own)+(n.noise+max(sameIndex[beam]-float64(own), 0))/sssElements
			levels[beam], spot.fading[i] = float32(Decibels(power)), fadingRow(float64(direct[i])/power, diversity[cell])
		}
	}
	return spot
}

// arriving returns each beam's steady and fading power in mW, and for each cell the number of
// independent fades that a measurement averages over.
func (n *Network) arriving(x, y, heading float64) (direct, scattered []float32, diversity []float64) {
	direct, scattered = make([]float32, n.Cells*n.Beams), make([]float32, n.Cells*n.Beams)
	blockers := n.crowd.at(x, y)
	for number, s := range n.sites {
		sees := n.Sees(number, x, y)
		paths := s.channels[sees].At(x-s.X, y-s.Y)
		block := func(path *Path) {
			loss := n.settings.Body.LossDB(Direction{path.Arrival.Azimuth - heading, path.Arrival.Zenith})
			for _, blocker := range blockers {
				loss += blocker.LossDB(path.Arrival, s.link.Wavelength())
			}
			if loss != 0 {
				path.Gain *= Linear(-loss)
			}
		}
		block(&paths.Direct)
		for i := range paths.Clusters {
			block(&paths.Clusters[i])
		}
		rays, fades := s.rays[sees], paths.diversity(sssElements*1000*float64(n.settings.SubcarrierKHz))
		for _, bearing := range s.Bearings {
			from := func(path *Path) Direction { return Direction{path.Departure.Azimuth - bearing, path.Departure.Zenith} }
			first := len(diversity) * n.Beams
			if diversity = append(diversity, fades); sees {
				n.pattern.Add(direct[first:], from(&paths.Direct), n.power*paths.Direct.Gain)
			}
			for i := range paths.Clusters {
				rays.add(scattered[first:][:n.Beams], from(&paths.Clusters[i]), paths.RaySpread, n.power*paths.Clusters[i].Gain)
			}
		}
	}
	return direct, scattered, diversity
}
