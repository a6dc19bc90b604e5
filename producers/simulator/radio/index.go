package radio

import (
	"cmp"
	"math"
	"slices"
)

// SiteIndex finds the sites near a place without looking at the far ones. It leaves out sites that have no cells.
type SiteIndex struct {
	sites   []Site
	side    float64
	buckets map[[2]int][]int32
	count   int
}

// NewSiteIndex sorts the sites into squares. It is quickest if their side is about the radius that will be searched.
func NewSiteIndex(sites []Site, side float64) *SiteIndex {
	index := &SiteIndex{sites: sites, side: side, buckets: map[[2]int][]int32{}}
	for number, site := range sites {
		if len(site.Bearings) == 0 {
			continue
		}
		bucket := index.bucketAt(site.X, site.Y)
		index.buckets[bucket] = append(index.buckets[bucket], int32(number))
		index.count++
	}
	return index
}

func (s *SiteIndex) bucketAt(x, y float64) [2]int {
	return [2]int{int(math.Floor(x / s.side)), int(math.Floor(y / s.side))}
}

func (s *SiteIndex) squaredDistance(site int32, x, y float64) float64 {
	east, north := s.sites[site].X-x, s.sites[site].Y-y
	return east*east + north*north
}

// Within returns the numbers of the sites within the radius, in order.
func (s *SiteIndex) Within(x, y, radius float64) (found []int32) {
	search := func(bucket []int32) {
		for _, site := range bucket {
			if s.squaredDistance(site, x, y) <= radius*radius {
				found = append(found, site)
			}
		}
	}
	low, high := s.bucketAt(x-radius, y-radius), s.bucketAt(x+radius, y+radius)
	if (high[0]-low[0]+1)*(high[1]-low[1]+1) > len(s.buckets) {
		// Most squares of so wide a search would be empty.
		for _, bucket := range s.buckets {
			search(bucket)
		}
	} else {
		for column := low[0]; column <= high[0]; column++ {
			for row := low[1]; row <= high[1]; row++ {
				search(s.buckets[[2]int{column, row}])
			}
		}
	}
	slices.Sort(found)
	return found
}

// Nearest returns the numbers of at most that many sites, the nearest first.
func (s *SiteIndex) Nearest(x, y float64, most int) (found []int32) {
	most = min(most, s.count)
	for radius := s.side; len(found) < most; radius *= 2 {
		found = s.Within(x, y, radius)
	}
	slices.SortStableFunc(found, func(a, b int32) int { return cmp.Compare(s.squaredDistance(a, x, y), s.squaredDistance(b, x, y)) })
	return found[:most]
}
