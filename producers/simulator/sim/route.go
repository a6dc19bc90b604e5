package sim

import (
	"math"
	"math/rand/v2"

	"eshop/producers/simulator/radio"
	"eshop/producers/simulator/scenario"
)

// mover advances a UE by a distance, and returns its new place and heading.
type mover func(distance float64) (x, y, heading float64)

// laneOffset is how far right of a street's middle UEs keep.
const laneOffset = 2

func within(span [2]float64, random *rand.Rand) float64 {
	return span[0] + (span[1]-span[0])*random.Float64()
}

// newMover draws one of the routes in proportion to their shares, and then a starting place and a speed.
func newMover(routes []scenario.Route, random *rand.Rand) (move mover, speed float64) {
	total, route := 0.0, &routes[0]
	for i := range routes {
		total += routes[i].Share
		if random.Float64()*total < routes[i].Share {
			route = &routes[i]
		}
	}
	switch {
	case route.Circle != nil:
		move = circle(route.Circle, random)
	case route.Streets != nil:
		move = follow(turns(route.Streets, random), laneOffset)
		move(route.Streets.Block * random.Float64())
	default:
		move = follow(corners(route.Path), 0)
		move(2 * route.PathLength() * random.Float64())
	}
	return move, within(route.Speed, random)
}

func circle(c *scenario.Circle, random *rand.Rand) mover {
	radius, angle, turn := within(c.Radius, random), 2*math.Pi*random.Float64(), float64(1-2*random.IntN(2))
	return func(distance float64) (x, y, heading float64) {
		angle += turn * distance / radius
		sine, cosine := math.Sincos(angle)
		return c.X + radius*cosine, c.Y + radius*sine, radio.Degrees(angle) + 90*turn
	}
}

// follow goes straight from each corner to the next, keeping offset metres to the right of the line.
func follow(next func() scenario.Point, offset float64) mover {
	var from scenario.Point
	var gone, length, east, north, heading float64
	to := next()
	return func(distance float64) (float64, float64, float64) {
		for gone += distance; gone >= length; {
			from, to, gone = to, next(), gone-length
			length = math.Hypot(to.X-from.X, to.Y-from.Y)
			east, north = (to.X-from.X)/length, (to.Y-from.Y)/length
			heading = radio.Degrees(math.Atan2(north, east))
		}
		return from.X + gone*east + offset*north, from.Y + gone*north - offset*east, heading
	}
}

// corners yields a path's corners for ever. It goes round a path that ends where it began, and to and fro along any other.
func corners(path []scenario.Point) func() scenario.Point {
	index, last := -1, len(path)-1
	return func() scenario.Point {
		index++
		if path[0] == path[last] {
			return path[index%last]
		}
		return path[min(index%(2*last), 2*last-index%(2*last))]
	}
}

// turns yields the junctions of a random drive. It goes straight on as often as it turns, and never turns back.
func turns(s *scenario.Streets, random *rand.Rand) func() scenario.Point {
	across, up := s.Blocks()
	column, row := random.IntN(across+1), random.IntN(up+1)
	steps, facing := [4][2]int{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}, random.IntN(4)
	return func() scenario.Point {
		for {
			turned := (facing + [...]int{0, 0, 1, 3}[random.IntN(4)]) % 4
			c, r := column+steps[turned][0], row+steps[turned][1]
			if c >= 0 && c <= across && r >= 0 && r <= up {
				column, row, facing = c, r, turned
				return scenario.Point{X: s.X[0] + s.Block*float64(c), Y: s.Y[0] + s.Block*float64(r)}
			}
		}
	}
}
