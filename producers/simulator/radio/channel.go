package radio

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// The angles of a path. Spreads are capped at 104° in azimuth and 52° in zenith (clause 7.5, step 4).
var angles = [...]struct {
	spread int
	widest float64
}{{asd, 104}, {zsd, 52}, {asa, 104}, {zsa, 52}}

// Channel is the paths from one site to any place around it, with line of sight or without. It is
// clause 7.5 with each random draw replaced by a Field, as clause 7.6.3.1 asks. A site's cells share it.
type Channel struct {
	link        Link
	lineOfSight bool
	statistics
	mixing *mat.TriDense
	fields [largeScale]Field
	draws  []clusterDraws
}

type clusterDraws struct {
	delay, shadow Field
	jitter        [len(angles)]Field
	// Which side of the direct path it lies on is drawn once: a change would make the cluster jump.
	side [len(angles)]float64
}

// Path is the direct path or a cluster.
type Path struct {
	Departure, Arrival Direction
	// Gain is the inverse of the path's loss, as a linear ratio.
	Gain float64
}

// Paths is the channel at one place.
type Paths struct {
	ShadowDB, KFactorDB float64
	// DelaySpread is in seconds.
	DelaySpread float64
	// Direct has no gain where there is no line of sight.
	Direct   Path
	Clusters []Path
	// RaySpread is how far a cluster's rays spread in zenith as they depart.
	RaySpread float64
}

// NewChannel draws a site's surroundings.
func NewChannel(random *rand.Rand, link Link, lineOfSight bool) *Channel {
	c := &Channel{link: link, lineOfSight: lineOfSight, statistics: link.statistics(lineOfSight)}
	c.mixing, c.draws = c.statistics.mixing(), make([]clusterDraws, c.clusters)
	for i := range c.fields {
		c.fields[i] = NewField(random, c.distance[i])
	}
	for i := range c.draws {
		draws := &c.draws[i]
		draws.delay, draws.shadow = NewField(random, c.clusterDistance), NewField(random, c.clusterDistance)
		for angle := range angles {
			draws.jitter[angle], draws.side[angle] = NewField(random, c.clusterDistance), float64(1-2*random.IntN(2))
		}
	}
	return c
}

// At returns the paths to a place, which is given from the site.
func (c *Channel) At(x, y float64) Paths {
	distance := math.Hypot(x, y)
	zenithMean, zenithOffset := c.link.zenithDeparture(distance, c.lineOfSight)
	drawn := c.largeScaleAt(x, y)
	drawn[zsd] += zenithMean
	directShare := 0.0
	if c.lineOfSight {
		directShare = 1 / (1 + Linear(-drawn[k]))
	}
	powers := c.powersAt(x, y, 1-directShare)

	azimuth, zenith := Degrees(math.Atan2(y, x)), 90+Degrees(math.Atan2(c.link.SiteHeight-c.link.UEHeight, distance))
	gain := Linear(drawn[sf] - c.link.PathLoss(distance, c.lineOfSight))
	paths := Paths{
		ShadowDB: drawn[sf], KFactorDB: drawn[k], DelaySpread: math.Pow(10, drawn[ds]), RaySpread: 3.0 / 8 * math.Pow(10, zenithMean),
		Direct: Path{Direction{azimuth, zenith}, Direction{azimuth + 180, 180 - zenith}, gain * directShare}, Clusters: make([]Path, 0, len(powers)),
	}
	// Clusters that are more than 25 dB below the strongest are left out (clause 7.5, step 6).
	weakest := slices.Max(powers) * Linear(-25)
	for i, off := range c.offsetsAt(x, y, &drawn, powers, directShare) {
		if powers[i] >= weakest {
			paths.Clusters = append(paths.Clusters, Path{
				Direction{azimuth + off[0], zenith + zenithOffset + off[1]}, Direction{azimuth + 180 + off[2], 180 - zenith + off[3]}, gain * powers[i],
			})
		}
	}
	return paths
}

// largeScaleAt draws the correlated large-scale parameters (clause 7.5, step 4).
func (c *Channel) largeScaleAt(x, y float64) (drawn [largeScale]float64) {
	for j := range c.fields {
		independent := c.fields[j].At(x, y)
		for i := j; i < largeScale; i++ {
			drawn[i] += c.mixing.At(i, j) * independent
		}
		drawn[j] = c.mean[j] + c.sigma[j]*drawn[j]
	}
	return drawn
}

// powersAt draws the clusters' delays and powers (steps 5 and 6). Once the least of some exponential delays is
// subtracted from them all, the rest are exponential again. So the first cluster has no delay, and none need be sorted.
func (c *Channel) powersAt(x, y, total float64) []float64 {
	powers, sum := make([]float64, len(c.draws)), 0.0
	for i := range powers {
		decay := 0.0
		if i > 0 {
			decay = (c.delayScaling - 1) * Decibels(c.draws[i].delay.Uniform(x, y))
		}
		powers[i] = Linear(decay - clusterShadowDB*c.draws[i].shadow.At(x, y))
		sum += powers[i]
	}
	for i := range powers {
		powers[i] *= total / sum
	}
	return powers
}

// offsetsAt draws each cluster's angles from the direct path (step 7). The weaker a cluster is, the further out it lies.
func (c *Channel) offsetsAt(x, y float64, drawn *[largeScale]float64, powers []float64, directShare float64) [][len(angles)]float64 {
	azimuthScale, zenithScale := c.azimuthScale, c.zenithScale
	if c.lineOfSight {
		kDB := min(max(drawn[k], -6), 24) // The fitted cubics turn round beyond these bounds.
		azimuthScale *= 1.1035 + kDB*(-0.028+kDB*(-0.002+kDB*0.0001))
		zenithScale *= 1.3086 + kDB*(0.0339+kDB*(-0.0077+kDB*0.0002))
	}
	var spreads [len(angles)]float64
	for angle, limits := range angles {
		spreads[angle] = min(math.Pow(10, drawn[limits.spread]), limits.widest)
	}
	offsets, strongest := make([][len(angles)]float64, len(powers)), max(slices.Max(powers), powers[0]+directShare)
	for i, power := range powers {
		if i == 0 {
			power += directShare
		}
		weakness := math.Log(strongest / power)
		inAzimuth, inZenith := 2/1.4*math.Sqrt(weakness)/azimuthScale, weakness/zenithScale
		for angle, out := range [...]float64{inAzimuth, inZenith, inAzimuth, inZenith} {
			offsets[i][angle] = spreads[angle] * (c.draws[i].side[angle]*out + c.draws[i].jitter[angle].At(x, y)/7)
		}
	}
	for i := len(offsets) - 1; i >= 0 && c.lineOfSight; i-- { // The first cluster lies on the direct path.
		for angle := range angles {
			offsets[i][angle] -= offsets[0][angle]
		}
	}
	return offsets
}
