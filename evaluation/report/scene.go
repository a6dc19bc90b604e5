package report

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"eshop/producers/simulator/radio"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

const (
	tracksShown = 5
	// A map takes about this many surveys of a site, however many sites there are.
	mapSurveys = 60_000
	// squareHeight makes a metre as long up the page as across it.
	squareHeight = 345
)

var cellColours = []color.NRGBA{sky, orange, green, purple, blue, vermilion, {0xf0, 0xe4, 0x42, 0xff}}

// square is a part of the ground.
type square struct{ west, south, side float64 }

func around(points []scenario.Point) square {
	low, high := points[0], points[0]
	for _, p := range points {
		low, high = scenario.Point{X: min(low.X, p.X), Y: min(low.Y, p.Y)}, scenario.Point{X: max(high.X, p.X), Y: max(high.Y, p.Y)}
	}
	side := 1.25 * max(high.X-low.X, high.Y-low.Y, 100)
	return square{(low.X + high.X - side) / 2, (low.Y + high.Y - side) / 2, side}
}

// survey calls each with the pixels of a picture of the square.
func (s square) survey(simulator *sim.Simulator, each func(pixel image.Point, spot *radio.Spot)) (pixels int) {
	pixels = int(min(max(math.Sqrt(mapSurveys/float64(len(simulator.Scenario.Sites))), 40), 160))
	for row := range pixels {
		for column := range pixels {
			at := func(index int) float64 { return s.side * (float64(index) + 0.5) / float64(pixels) }
			each(image.Pt(column, pixels-1-row), simulator.Radio.Survey(s.west+at(column), s.south+at(row), 0))
		}
	}
	return pixels
}

func (s square) figure(title, paper string, picture image.Image, scene *scenario.Scenario) figure {
	f := newFigure(title, paper, "metres east", "metres north")
	f.height = squareHeight
	f.add(plotter.NewImage(picture, s.west, s.south, s.west+s.side, s.south+s.side))
	for _, site := range scene.Sites {
		for _, cell := range site.Cells {
			sine, cosine := math.Sincos(radio.Radians(cell.Bearing))
			f.line("", ink, plotter.XYs{{X: site.X, Y: site.Y}, {X: site.X + s.side/30*cosine, Y: site.Y + s.side/30*sine}})
		}
		f.dots(ink, 2.5, plotter.XY{X: site.X, Y: site.Y})
	}
	return f
}

func (s square) frame(p *plot.Plot) {
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = s.west, s.west+s.side, s.south, s.south+s.side
}

func sceneFigures(simulator *sim.Simulator) []figure {
	var tracks [][]scenario.Point
	var points []scenario.Point
	for number := range min(simulator.Config().UEs, tracksShown) {
		tracks = append(tracks, simulator.Track(number, 400))
	}
	for _, site := range simulator.Scenario.Sites {
		points = append(points, scenario.Point{X: site.X, Y: site.Y})
	}
	ground := around(slices.Concat(append(tracks, points)...))
	spots := map[image.Point]*radio.Spot{}
	pixels := ground.survey(simulator, func(pixel image.Point, spot *radio.Spot) { spots[pixel] = spot })
	bounds := image.Rect(0, 0, pixels, pixels)
	return []figure{cellMap(simulator, ground, bounds, spots, tracks), beamMap(simulator, ground, bounds, spots), beamGrid(&simulator.Scenario.Radio.Antenna)}
}

func strongest(levels []float32) int { return slices.Index(levels, slices.Max(levels)) }

func cellMap(simulator *sim.Simulator, ground square, bounds image.Rectangle, spots map[image.Point]*radio.Spot, tracks [][]scenario.Point) figure {
	picture := image.NewNRGBA(bounds)
	for pixel, spot := range spots {
		picture.SetNRGBA(pixel.X, pixel.Y, translucent(cellColours[strongest(spot.Best)%len(cellColours)], 0x70))
	}
	f := ground.figure("Sites and trajectories", "Fig. 4", picture, &simulator.Scenario)
	f.Caption = fmt.Sprintf("Colours tell the strongest cell at each place. The lines are the first %d UEs' drives, each from its dot.", len(tracks))
	for i, id := range simulator.CellIDs {
		if len(simulator.CellIDs) <= len(cellColours) {
			f.key("cell "+id, cellColours[i])
		}
	}
	for _, track := range tracks {
		var line plotter.XYs
		for _, point := range track {
			line = append(line, plotter.XY(point))
		}
		f.line("", translucent(ink, 0x90), line)
		f.dots(ink, 3, line[0])
	}
	ground.frame(f.plot)
	return f
}

func beamMap(simulator *sim.Simulator, ground square, bounds image.Rectangle, spots map[image.Point]*radio.Spot) figure {
	var levels []float64
	for _, spot := range spots {
		levels = append(levels, float64(slices.Max(spot.Best)))
	}
	slices.Sort(levels)
	scale, picture := heat{5 * math.Floor(levels[len(levels)/100]/5), 5 * math.Floor(levels[len(levels)*99/100]/5+1)}, image.NewNRGBA(bounds)
	for pixel, spot := range spots {
		picture.SetNRGBA(pixel.X, pixel.Y, scale.colour(float64(slices.Max(spot.Best))))
	}
	f := ground.figure("The beams on the ground", "Fig. 5", picture, &simulator.Scenario)
	f.Caption = "The best SSB beam's RSRP at each place, with shadowing and without fast fading."
	scale.legend(&f, "dBm")
	ground.frame(f.plot)
	return f
}

func sceneFacts(simulator *sim.Simulator) [][2]string {
	s := &simulator.Scenario
	event := fmt.Sprintf("A3, %g dB offset", s.Event.OffsetDB)
	if s.Event.Kind == schemas.KindA5 {
		event = s.Labelling().Event.String()
	}
	slowest := slices.MinFunc(s.Routes, func(a, b scenario.Route) int { return cmp.Compare(a.Speed[0], b.Speed[0]) }).Speed[0]
	fastest := slices.MaxFunc(s.Routes, func(a, b scenario.Route) int { return cmp.Compare(a.Speed[1], b.Speed[1]) }).Speed[1]
	return [][2]string{
		{"Radio", fmt.Sprintf("%s at %g GHz, line of seen %s, site seed %d", map[radio.Environment]string{radio.UMi: "UMi", radio.UMa: "UMa"}[s.Radio.Environment],
			s.Radio.CarrierGHz, strings.ReplaceAll(string(s.Radio.LineOfSight), "-", " "), s.SiteSeed)},
		{"Cells", fmt.Sprintf("%d, each with %d beams at %g dBm", simulator.Radio.Cells, simulator.Radio.Beams, s.Radio.PowerDBm)},
		{"Speed", span(slowest, fastest) + " m/s"},
		{"Measurement", fmt.Sprintf("SSBs every %s, filter coefficient %d on %s, reports every %s",
			s.Measurement.SSBPeriod, s.Measurement.FilterCoefficient, s.Measurement.FilterBasis, s.Report.Period)},
		{"Event", fmt.Sprintf("%s, %g dB hysteresis, %s time-to-trigger", event, s.Event.HysteresisDB, s.Event.TimeToTrigger)},
		{"Preparation", fmt.Sprintf("%s within a gNB, %s between two",
			span(s.Handover.IntraGNB.Total(0), s.Handover.IntraGNB.Total(1)), span(s.Handover.InterGNB.Total(0), s.Handover.InterGNB.Total(1)))},
	}
}

func span[T comparable](least, most T) string {
	if least == most {
		return fmt.Sprint(least)
	}
	return fmt.Sprint(least, " to ", most)
}
