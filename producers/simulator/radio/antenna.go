package radio

import "math"

// Direction is an azimuth and a zenith angle.
type Direction struct{ Azimuth, Zenith float64 }

// Antenna is a cell's panel of elements half a wavelength apart, and its grid of SSB beams.
// Beam e·len(Azimuths)+a is steered to elevation e and azimuth a, from the panel's boresight.
type Antenna struct {
	Rows     int       `yaml:"rows" range:"1 32"`
	Columns  int       `yaml:"columns" range:"1 32"`
	Downtilt float64   `yaml:"downtilt" range:"-90 90"`
	Azimuths []float64 `yaml:"azimuths" count:"1 16" range:"-90 90"`
	// Elevations count downwards.
	Elevations []float64 `yaml:"elevations" count:"1 16" range:"-90 90"`
}

// Beams is the number of SSB beams.
func (a *Antenna) Beams() int { return len(a.Azimuths) * len(a.Elevations) }

// Cut is the parabolic pattern of Table 7.3-1 in one plane, in dB, at an angle off its peak.
func Cut(angle, beamwidth, floorDB float64) float64 {
	off := math.Remainder(angle, 360) / beamwidth
	return -min(12*off*off, floorDB)
}

// ElementGain is one element's gain in dBi, towards a direction in its panel's frame (Table 7.3-1).
func ElementGain(toward Direction) float64 {
	return 8 + max(Cut(toward.Zenith-90, 65, 30)+Cut(toward.Azimuth, 65, 30), -30)
}

// Pattern gives an Antenna's gains. Its azimuths count from the cell's bearing.
type Pattern struct {
	rows, columns        int
	tiltSine, tiltCosine float64
	// steered holds each beam's direction cosines.
	steered []struct{ up, across float64 }
}

// NewPattern steers the antenna's beams.
func NewPattern(antenna *Antenna) *Pattern {
	p := &Pattern{rows: antenna.Rows, columns: antenna.Columns}
	p.tiltSine, p.tiltCosine = math.Sincos(Radians(antenna.Downtilt))
	for _, elevation := range antenna.Elevations {
		for _, azimuth := range antenna.Azimuths {
			sine, cosine := math.Sincos(Radians(90 + elevation))
			p.steered = append(p.steered, struct{ up, across float64 }{cosine, sine * math.Sin(Radians(azimuth))})
		}
	}
	return p
}

// Add adds to each beam's total the power that it sends in one direction: its linear gain times power.
func (p *Pattern) Add(totals []float32, toward Direction, power float64) {
	// This turns the direction into the panel's frame (clause 7.1.3).
	zenithSine, zenithCosine := math.Sincos(Radians(toward.Zenith))
	azimuthSine, azimuthCosine := math.Sincos(Radians(toward.Azimuth))
	up, across := p.tiltCosine*zenithCosine+p.tiltSine*azimuthCosine*zenithSine, azimuthSine*zenithSine
	ahead := p.tiltCosine*zenithSine*azimuthCosine - p.tiltSine*zenithCosine
	power *= Linear(ElementGain(Direction{Degrees(math.Atan2(across, ahead)), Degrees(math.Acos(min(max(up, -1), 1)))}))
	var rowGain float64
	for i, beam := range p.steered {
		if i == 0 || beam.up != p.steered[i-1].up {
			rowGain = power * lineGain(p.rows, up-beam.up)
		}
		totals[i] += float32(rowGain * lineGain(p.columns, across-beam.across))
	}
}

// lineGain is |Σ exp(jπ·k·offset)|² / n over n elements. The sum is a Chebyshev polynomial of one cosine.
func lineGain(n int, offset float64) float64 {
	twice := 2 * math.Cos(math.Pi*offset/2)
	before, sum := 0.0, 1.0
	for range n - 1 {
		before, sum = sum, twice*sum-before
	}
	return sum * sum / float64(n)
}
