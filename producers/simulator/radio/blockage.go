package radio

import (
	"math"
	"math/rand/v2"
)

// Body is how the UE is held, which decides the paths that its user's body blocks (Table 7.6.4.1-1).
type Body string

// The ways to hold a UE.
const (
	NoBody    Body = "none"
	Portrait  Body = "portrait"
	Landscape Body = "landscape"
)

// LossDB is the body's loss on a path that arrives from a direction, whose azimuth counts from the UE's heading.
func (b Body) LossDB(arrival Direction) float64 {
	centre, reach := Direction{260, 100}, Direction{60, 40}
	if b == Landscape {
		centre, reach = Direction{40, 110}, Direction{80, 37.5}
	}
	if b != NoBody && math.Abs(math.Remainder(arrival.Azimuth-centre.Azimuth, 360)) < reach.Azimuth && math.Abs(arrival.Zenith-centre.Zenith) < reach.Zenith {
		return 30
	}
	return 0
}

// Outdoor blockers (Tables 7.6.4.1-2 and 7.6.4.1-4).
const (
	blockerCount = 4
	blockerRange = 10
	// blockerHeight is an angle in degrees.
	blockerHeight        = 5
	blockerDecorrelation = 10
)

// Blocker is a screen on the horizon, such as a person or a vehicle, as a UE sees it (clause 7.6.4.1).
type Blocker struct{ Azimuth, Width float64 }

// LossDB is the knife-edge loss on a path that arrives from a direction.
func (b Blocker) LossDB(arrival Direction, wavelength float64) float64 {
	across, up := math.Remainder(arrival.Azimuth-b.Azimuth, 360), arrival.Zenith-90
	if math.Abs(across) >= b.Width || math.Abs(up) >= blockerHeight {
		return 0
	}
	// An edge counts against the rest where the path passes outside it, at a negative angle.
	edge := func(inside float64) float64 {
		detour := blockerRange * (1/math.Cos(Radians(inside)) - 1)
		return math.Atan(math.Copysign(math.Pi/2, inside)*math.Sqrt(math.Pi*detour/wavelength)) / math.Pi
	}
	return -20 * math.Log10(1-(edge(b.Width/2-across)+edge(b.Width/2+across))*(edge(blockerHeight/2.0-up)+edge(blockerHeight/2.0+up)))
}

// blockerField is the blockers around any place, which all sites have in common. They stand still.
type blockerField []struct {
	azimuth Field
	width   float64
}

func newBlockerField(random *rand.Rand) blockerField {
	c := make(blockerField, blockerCount)
	for i := range c {
		c[i].azimuth, c[i].width = NewField(random, blockerDecorrelation), 5+10*random.Float64()
	}
	return c
}

func (c blockerField) at(x, y float64) (blockers []Blocker) {
	for i := range c {
		blockers = append(blockers, Blocker{360 * c[i].azimuth.Uniform(x, y), c[i].width})
	}
	return blockers
}
