package radio

import "math"

// Direction is in degrees, in the panel's frame: azimuth 0 and zenith 90 is its boresight.
type Direction struct{ Azimuth, Zenith float64 }

// Panel is a uniform array of elements half a wavelength apart.
type Panel struct{ Rows, Columns int }

// ElementGain is one element's gain in dBi (TR 38.901 Table 7.3-1).
func ElementGain(toward Direction) float64 {
	cut := func(offset float64) float64 { return min(12*(offset/65)*(offset/65), 30) }
	return 8 - min(cut(toward.Zenith-90)+cut(math.Remainder(toward.Azimuth, 360)), 30)
}

// Gain is the linear power gain toward a direction of the beam that is steered to another.
func (p Panel) Gain(steered, toward Direction) float64 {
	up, across := toward.cosines()
	steeredUp, steeredAcross := steered.cosines()
	return Linear(ElementGain(toward)) * lineGain(p.Rows, up-steeredUp) * lineGain(p.Columns, across-steeredAcross)
}

func (d Direction) cosines() (up, across float64) {
	sine, cosine := math.Sincos(radians(d.Zenith))
	return cosine, sine * math.Sin(radians(d.Azimuth))
}

// lineGain is |Σ exp(jπ·k·offset)|² / n over n elements, in closed form.
func lineGain(n int, offset float64) float64 {
	half := math.Pi * offset / 2
	if math.Abs(math.Sin(half)) < 1e-9 {
		return float64(n)
	}
	ratio := math.Sin(float64(n)*half) / math.Sin(half)
	return ratio * ratio / float64(n)
}

// BeamTable holds a set of beams' linear gains at every whole degree.
type BeamTable struct {
	beams int
	gains []float32 // [zenith][azimuth][beam]
}

// NewBeamTable tabulates the panel's beams.
func NewBeamTable(panel Panel, beams []Direction) *BeamTable {
	table := &BeamTable{beams: len(beams), gains: make([]float32, 0, 181*360*len(beams))}
	for zenith := range 181 {
		for azimuth := range 360 {
			for _, beam := range beams {
				table.gains = append(table.gains, float32(panel.Gain(beam, Direction{float64(azimuth), float64(zenith)})))
			}
		}
	}
	return table
}

// Receive adds to each beam's total the power that it sends along one path, interpolated between whole degrees.
func (t *BeamTable) Receive(totals []float32, toward Direction, power float64) {
	azimuth, zenith := toward.Azimuth-360*math.Floor(toward.Azimuth/360), min(max(toward.Zenith, 0), 179)
	column, row := int(azimuth), int(zenith)
	right, down := azimuth-float64(column), zenith-float64(row)
	at := func(row, column int) []float32 { return t.gains[(row*360+column%360)*t.beams:][:len(totals)] }
	a, b, c, d := at(row, column), at(row, column+1), at(row+1, column), at(row+1, column+1)
	wa, wb := float32(power*(1-down)*(1-right)), float32(power*(1-down)*right)
	wc, wd := float32(power*down*(1-right)), float32(power*down*right)
	for i := range totals {
		totals[i] += wa*a[i] + wb*b[i] + wc*c[i] + wd*d[i]
	}
}
