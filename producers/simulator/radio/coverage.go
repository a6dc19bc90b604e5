package radio

import "math"

// A site's signal fades out over the last part of Settings.Range, so that no cell appears or vanishes at a stroke.
const (
	fadeOutShare = 0.2
	fadeOutDB    = 40
)

// rangeGain is the linear gain that Settings.Range puts on a site at that distance. It is zero beyond the range.
func (s *Settings) rangeGain(distance float64) float64 {
	start := s.Range * (1 - fadeOutShare)
	switch {
	case s.Range == 0 || distance <= start:
		return 1
	case distance >= s.Range:
		return 0
	}
	return Linear(-fadeOutDB * (distance - start) / (s.Range - start))
}

// coverage is the sites that may be heard somewhere in one tile, and their cells. Both are in order of number.
type coverage struct{ sites, cells []int32 }

// coverageOf lists the sites whose range reaches into the tile. If none does, it has the nearest, so that a UE always has a cell.
func (n *Network) coverageOf(t tile) coverage {
	if n.settings.Range == 0 {
		return n.everywhere
	}
	side := tileSteps * n.step
	x, y := (float64(t.x)+0.5)*side, (float64(t.y)+0.5)*side
	sites := n.index.Within(x, y, n.settings.Range+side/math.Sqrt2)
	if len(sites) == 0 {
		sites = n.index.Nearest(x, y, 1)
	}
	return n.coverageBy(sites)
}

func (n *Network) coverageBy(sites []int32) coverage {
	covered := coverage{sites: sites}
	for _, number := range sites {
		s := &n.sites[number]
		for i := range s.Bearings {
			covered.cells = append(covered.cells, int32(s.firstCell+i))
		}
	}
	return covered
}

// MostHeard returns the most cells that are within range of any one site. A range of zero has no limit.
func MostHeard(sites []Site, reach float64) (most int) {
	if reach == 0 {
		for _, site := range sites {
			most += len(site.Bearings)
		}
		return most
	}
	index := NewSiteIndex(sites, reach)
	for _, site := range sites {
		cells := 0
		for _, number := range index.Within(site.X, site.Y, reach) {
			cells += len(sites[number].Bearings)
		}
		most = max(most, cells)
	}
	return most
}
