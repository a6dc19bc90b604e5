package radio

import (
	"math"
	"math/rand/v2"
)

// surroundings are UMi street-canyon medians at 28 GHz (TR 38.901 Tables 7.4.1-1, 7.5-6 and 7.6.3.1-2, before Release 19).
type surroundings struct {
	shadowDB, shadowDistance    float64
	directShare                 float64 // of the power: K/(K+1)
	azimuthSpread, zenithSpread float64 // of departure, in degrees; the latter at 50 m
	clusterDistance, clusterDB  float64
}

var (
	lineOfSight   = surroundings{4, 10, Linear(9) / (Linear(9) + 1), 13.7, 1.5, 12, 3}
	noLineOfSight = surroundings{7.82, 13, 0, 15.6, 1.1, 15, 3}
)

// clusters is fewer than the standard's 12 or 19, and each is a single ray.
const clusters = 8

// Channel is the paths from one site to any place around it. The site's sectors share it (TR 38.901 clause 7.5, step 4).
type Channel struct {
	link        Link
	lineOfSight bool
	surroundings
	shadow   *Field
	clusters [clusters]struct{ azimuth, zenith, power *Field }
}

// Path is one way from the site to a UE. Its azimuth is counted from east, anticlockwise.
type Path struct {
	Direction
	Gain float64 // linear: the inverse of its loss
}

// Paths are the direct path, which has no gain without line of sight, then the clusters.
type Paths [1 + clusters]Path

// NewChannel draws a site's surroundings.
func NewChannel(random *rand.Rand, link Link, hasLineOfSight bool) *Channel {
	channel := &Channel{link: link, lineOfSight: hasLineOfSight, surroundings: noLineOfSight}
	if hasLineOfSight {
		channel.surroundings = lineOfSight
	}
	channel.shadow = NewField(random, channel.shadowDistance)
	for i := range channel.clusters {
		cluster := &channel.clusters[i]
		for _, field := range []**Field{&cluster.azimuth, &cluster.zenith, &cluster.power} {
			*field = NewField(random, channel.clusterDistance)
		}
	}
	return channel
}

// At returns the paths to a place, in metres from the site.
func (c *Channel) At(x, y float64) (paths Paths) {
	distance := math.Hypot(x, y)
	direct := Direction{Degrees(math.Atan2(y, x)), c.link.Zenith(distance)}
	gain := Linear(c.shadowDB*c.shadow.At(x, y) - c.link.PathLossUMi(distance, c.lineOfSight))
	paths[0] = Path{direct, gain * c.directShare}
	total := 0.0
	for i, cluster := range c.clusters {
		path := &paths[1+i]
		path.Azimuth = direct.Azimuth + c.azimuthSpread*cluster.azimuth.At(x, y)
		path.Zenith = direct.Zenith + c.zenithSpread*cluster.zenith.At(x, y)
		path.Gain = Linear(c.clusterDB * cluster.power.At(x, y))
		total += path.Gain
	}
	for i := range c.clusters {
		paths[1+i].Gain *= gain * (1 - c.directShare) / total
	}
	return paths
}
