package scenario

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// maxCoordinate is how far from the origin a site may be, along either axis.
const maxCoordinate = 100_000

// Grid is the pattern of a Layout.
type Grid string

// The grids.
const (
	// Hexagonal has three sectors at each site (TR 38.901 Table 7.2-1).
	Hexagonal Grid = "hexagonal"
	// StreetGrid has its sites at junctions, with a cell facing down each of the four streets.
	StreetGrid Grid = "streets"
)

// Layout generates the sites, row by row from the south-west, in a block that is about square and centred on the origin.
type Layout struct {
	Grid    Grid    `yaml:"grid" oneof:"hexagonal streets"`
	Sites   int     `yaml:"sites" range:"1 5000"`
	Spacing float64 `yaml:"spacing" range:"50 10000"`
	// Jitter is the furthest that a site is moved from its place on the grid, as a share of the spacing.
	Jitter float64 `yaml:"jitter" range:"0 0.4"`
}

const (
	// rangeInSpacings lets a UE hear about the two rings of sites, 19 in all, that TR 38.901 Table 7.2-1 simulates.
	rangeInSpacings = 2.5
	// kerb is how far a street's site stands from the middle of the street.
	kerb = 6
	// defaultBlock is for streets over listed sites.
	defaultBlock = 100
)

// The purposes for which the site seed is drawn on. The radio numbers its own streams from zero.
const (
	layoutDraws = 1<<32 + iota
	secondCarrierDraws
	cellSettingsDraws
	pairSettingsDraws
)

func (s *Scenario) random(purpose uint64) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(s.SiteSeed), purpose))
}

// IsZero reports whether the scenario lists its sites instead.
func (l Layout) IsZero() bool { return l == Layout{} }

func (l Layout) rowSpacing() float64 {
	if l.Grid == StreetGrid {
		return l.Spacing
	}
	return l.Spacing * math.Sqrt(3) / 2
}

func (l Layout) columns() int {
	return int(math.Ceil(math.Sqrt(float64(l.Sites) * l.rowSpacing() / l.Spacing)))
}

// place returns a site's place on the grid, before any jitter.
func (l Layout) place(site int) Point {
	columns := l.columns()
	rows := (l.Sites + columns - 1) / columns
	column, row := site%columns, site/columns
	place := Point{X: l.Spacing * (float64(column) - float64(columns-1)/2), Y: l.rowSpacing() * (float64(row) - float64(rows-1)/2)}
	if l.Grid != StreetGrid {
		place.X += l.Spacing * (float64(row%2)/2 - 0.25)
	}
	return place
}

func (l Layout) generate(random *rand.Rand) []Site {
	sites := make([]Site, l.Sites)
	for i := range sites {
		place, reach := l.place(i), l.Jitter*l.Spacing
		if l.Grid == StreetGrid {
			sites[i] = streetSite(place, reach, random)
		} else {
			sites[i] = hexagonalSite(place, reach, random)
		}
	}
	return sites
}

// hexagonalSite is anywhere in a disc around its place, with equal chance.
func hexagonalSite(place Point, reach float64, random *rand.Rand) Site {
	distance := reach * math.Sqrt(random.Float64())
	sine, cosine := math.Sincos(2 * math.Pi * random.Float64())
	return Site{X: place.X + distance*cosine, Y: place.Y + distance*sine, Cells: []Cell{{Bearing: 30}, {Bearing: 150}, {Bearing: 270}}}
}

// streetSite is moved along one of its junction's two streets, so that it stays at a kerb.
func streetSite(junction Point, reach float64, random *rand.Rand) Site {
	site := Site{X: junction.X + kerb, Y: junction.Y + kerb, Cells: []Cell{{Bearing: 0}, {Bearing: 90}, {Bearing: 180}, {Bearing: 270}}}
	shift := reach * (2*random.Float64() - 1)
	if random.IntN(2) == 0 {
		site.X += shift
	} else {
		site.Y += shift
	}
	return site
}

// corners returns the south-west and north-east corners of the ground that the sites cover.
func (s *Scenario) corners() (low, high Point) {
	layout := s.Layout
	if layout.Sites > 0 && layout.Spacing > 0 {
		// A last row that is not full is left out, as UEs would find no site along a part of it.
		inFullRows := layout.Sites - layout.Sites%layout.columns()
		return layout.place(0), layout.place(inFullRows - 1)
	}
	for i, site := range s.Sites {
		if i == 0 {
			low, high = Point{site.X, site.Y}, Point{site.X, site.Y}
		}
		low = Point{min(low.X, site.X), min(low.Y, site.Y)}
		high = Point{max(high.X, site.X), max(high.Y, site.Y)}
	}
	return low, high
}

// completeLayout generates the sites, and limits how far they are heard.
func (s *Scenario) completeLayout() {
	if s.Layout.Sites == 0 || s.Layout.Spacing == 0 {
		return
	}
	s.Layout.Grid = cmp.Or(s.Layout.Grid, Hexagonal)
	s.Sites = s.Layout.generate(s.random(layoutDraws))
	s.Radio.Range = cmp.Or(s.Radio.Range, rangeInSpacings*s.Layout.Spacing)
}

// completeRoutes gives each route its share, and lays streets that have no spans over the sites.
func (s *Scenario) completeRoutes() {
	s.Routes = slices.Clone(s.Routes)
	for i := range s.Routes {
		route := &s.Routes[i]
		route.Share = cmp.Or(route.Share, 1)
		if route.Streets == nil {
			continue
		}
		streets := *route.Streets
		streets.Block = cmp.Or(streets.Block, s.Layout.Spacing/2, defaultBlock)
		if streets.X == [2]float64{} && streets.Y == [2]float64{} {
			low, high := s.corners()
			streets.X = [2]float64{low.X, max(high.X, low.X+streets.Block)}
			streets.Y = [2]float64{low.Y, max(high.Y, low.Y+streets.Block)}
		}
		route.Streets = &streets
	}
}

func (l Layout) validate() error {
	switch {
	case l.IsZero():
		return nil
	case l.Sites == 0 || l.Spacing == 0:
		return faultAt("layout", "needs sites and spacing")
	}
	corner := l.place(0)
	if max(-corner.X, -corner.Y)+l.Spacing > maxCoordinate {
		return faultAt("layout", "reaches more than %d km from the origin; give it fewer sites or less spacing", maxCoordinate/1000)
	}
	return nil
}
