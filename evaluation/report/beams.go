package report

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"

	"eshop/producers/simulator/radio"
)

// heatColours leaves out the map's darkest and lightest ends, which would hide what is drawn over them.
var heatColours = sync.OnceValue(func() []color.Color { return moreland.ExtendedBlackBody().Palette(256).Colors()[48:236] })

// heat colours levels from low to high.
type heat struct{ low, high float64 }

func (h heat) colour(level float64) color.NRGBA {
	colours := heatColours()
	return color.NRGBAModel.Convert(colours[int(min(max((level-h.low)/(h.high-h.low), 0), 1)*float64(len(colours)-1))]).(color.NRGBA)
}

func (h heat) legend(f *figure, unit string) {
	for level := h.low; level <= h.high; level += 5 * math.Ceil((h.high-h.low)/20) {
		f.key(fmt.Sprintf("%.0f %s", level, unit), h.colour(level))
	}
}

// beamGrid is one cell's beams as the antenna sends them, before any channel.
func beamGrid(antenna *radio.Antenna) figure {
	const columns, rows, halfWidth = 240, 120, 90
	top, bottom := antenna.Downtilt+slices.Min(antenna.Elevations)-12, antenna.Downtilt+slices.Max(antenna.Elevations)+12
	pattern, peak := radio.NewPattern(antenna), 5*math.Ceil((8+radio.Decibels(float64(antenna.Rows*antenna.Columns)))/5-0.1)
	scale, picture, gains := heat{peak - 15, peak}, image.NewNRGBA(image.Rect(0, 0, columns, rows)), make([]float32, antenna.Beams())
	for row := range rows {
		for column := range columns {
			clear(gains)
			pattern.Add(gains, radio.Direction{Azimuth: halfWidth * (2*(float64(column)+0.5)/columns - 1), Zenith: 90 + top + (bottom-top)*(float64(row)+0.5)/rows}, 1)
			picture.SetNRGBA(column, row, scale.colour(radio.Decibels(float64(slices.Max(gains)))))
		}
	}
	f := newFigure("The beam grid", "Fig. 5", "degrees from the cell's bearing", "degrees above the horizon")
	f.Caption = fmt.Sprintf("The best beam's gain in each direction, from %d by %d elements. Each SSB index stands where its beam is steered.", antenna.Rows, antenna.Columns)
	f.add(plotter.NewImage(picture, -halfWidth, -bottom, halfWidth, -top))
	for beam := range antenna.Beams() {
		at := plotter.XY{X: antenna.Azimuths[beam%len(antenna.Azimuths)], Y: -antenna.Downtilt - antenna.Elevations[beam/len(antenna.Azimuths)]}
		f.write(fmt.Sprint(beam), at, text.XCenter)
	}
	scale.legend(&f, "dBi")
	return f
}
