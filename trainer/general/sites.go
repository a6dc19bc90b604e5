package general

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

type drawer struct{ *rand.Rand }

func oneOf[T any](d drawer, values ...T) T { return values[d.IntN(len(values))] }

func (d drawer) between(least, most float64) float64 { return least + (most-least)*d.Float64() }

// simulatedPeriod is how often the simulated UEs report. Slower feeds are thinned out from theirs.
const simulatedPeriod = 40 * time.Millisecond

// scenario draws the file of a site. Every setting is one that TS 38.331 allows.
func (d drawer) scenario(number int) string {
	isMillimetreWave := d.Float64() < 0.6
	ground := d.ground(isMillimetreWave)
	hasManyCells := strings.HasPrefix(ground, "layout")
	return strings.Join([]string{
		fmt.Sprint("site_seed: ", 1000+number), ground, d.radio(isMillimetreWave), d.measurement(), d.report(), d.settings(hasManyCells),
	}, "\n")
}

// strides draws how many simulated periods lie between the reports of a site's fast, middling and slow feed.
func (d drawer) strides() []int { return []int{1, oneOf(d, 2, 3, 3, 4, 6), oneOf(d, 8, 12, 16, 25)} }

func (d drawer) preparation() time.Duration {
	return oneOf[time.Duration](d, 15, 25, 35, 35, 50, 87, 87, 150) * time.Millisecond
}

// ground is one site that UEs circle, or several over streets or along a railway.
func (d drawer) ground(isMillimetreWave bool) string {
	spacing := d.between(300, 700)
	if isMillimetreWave {
		spacing = d.between(130, 280)
	}
	chance := d.Float64()
	if chance < 0.25 {
		radius := d.between(0.15, 0.5) * spacing
		return fmt.Sprintf("routes: [{circle: {x: 0, y: 0, radius: [%.0f, %.0f]}, speed: [%.0f, 35]}]", radius, 1.5*radius, d.between(8, 25))
	}
	layout := fmt.Sprintf("layout: {grid: %s, sites: 9, spacing: %.0f, jitter: %.2f}\n", oneOf(d, "hexagonal", "hexagonal", "streets"), spacing, d.between(0, 0.3))
	if chance < 0.35 {
		const railway = "routes: [{path: [{x: %.0f, y: %.0f}, {x: %.0f, y: %.0f}], speed: [15, 70]}]"
		across := func() float64 { return d.between(-0.7, 0.7) * spacing }
		return layout + fmt.Sprintf(railway, -1.4*spacing, across(), 1.4*spacing, across())
	}
	speeds := oneOf(d, "[1, 8]", "[5, 15]", "[8, 25]", "[8, 25]", "[15, 35]")
	return layout + fmt.Sprintf("routes: [{streets: {block: %.0f}, speed: %s}]", d.between(0.35, 0.8)*spacing, speeds)
}

func (d drawer) radio(isMillimetreWave bool) string {
	band := fmt.Sprintf("environment: uma, carrier_ghz: %g, subcarrier_khz: 30, resource_blocks: 106, power_dbm: %.0f, grid_step: 4",
		oneOf(d, 0.8, 2.1, 3.5, 3.5), d.between(40, 49))
	antenna := oneOf(d, "{rows: 4, columns: 1, azimuths: [0], elevations: [8]}", "{rows: 8, columns: 4, azimuths: [-45, -15, 15, 45], elevations: [6, 14]}")
	if isMillimetreWave {
		band = fmt.Sprintf("carrier_ghz: %d, power_dbm: %.0f, grid_step: %d, blockers: %t", oneOf(d, 26, 28, 39), d.between(33, 43), oneOf(d, 1, 2), d.Float64() < 0.3)
		antenna = oneOf(d, "{rows: 8, columns: 2, azimuths: [-40, 0, 40], elevations: [3, 11, 19, 27]}", "{rows: 4, columns: 4, azimuths: [-45, -15, 15, 45], elevations: [5, 20]}")
	}
	return fmt.Sprintf("radio: {%s, line_of_sight: %s, antenna: %s}", band, oneOf(d, "always", "never", "never", "by-distance"), antenna)
}

// measurement gives filters whose memory halves in anything from no time to about a second.
func (d drawer) measurement() string {
	return fmt.Sprintf("measurement: {ssb_period: %s, error_db: %.1f, average_beams: %d, filter_coefficient: %d, filter_basis: %s}",
		oneOf(d, "10ms", "20ms", "20ms"), d.between(0.3, 2), oneOf(d, 1, 1, 1, 2), oneOf(d, 1, 2, 4, 4, 4, 6, 8), oneOf(d, "40ms", "100ms", "200ms", "200ms", "400ms"))
}

func (d drawer) report() string {
	return fmt.Sprintf("report: {period: %s, neighbours: %d, beams: %d, cell_quality: %t, rsrq_and_sinr: %t}",
		simulatedPeriod, oneOf(d, 2, 3, 4, 8), oneOf(d, 1, 2, 2, 4, 4, 64), d.Float64() < 0.3, d.Float64() < 0.25)
}

// settings may leave two cells with no event, as real networks do at times. The feed is not told of those; see untold.
func (d drawer) settings(hasManyCells bool) string {
	const timers = "[40ms, 40ms, 64ms, 80ms, 100ms, 160ms, 160ms, 256ms, 320ms, 480ms, 640ms]"
	timer := oneOf(d, "0ms", "40ms", "40ms", "40ms", "80ms", "160ms", "320ms", "640ms")
	event := fmt.Sprintf("event: {offset_db: %d, hysteresis_db: %g, time_to_trigger: %s}", oneOf(d, 1, 2, 3, 3, 4), oneOf(d, 0, 0.5, 1, 1, 2), timer)
	if d.Float64() < 0.4 {
		return event
	}
	rows := ""
	if hasManyCells && d.Float64() < 0.25 {
		rows = fmt.Sprintf("rows: [{cell: %d, event: none}, {cell: %d, event: none}], ", 10+d.IntN(4), 14+d.IntN(5))
	}
	return event + "\nsettings: {" + rows + "random_cells: {offset_db: [1, 2, 3, 4, 5], hysteresis_db: [0, 1, 1.5, 2], time_to_trigger: " + timers +
		"}, random_pairs: {share: 0.3, individual_offset_db: [-2, -1, 1, 2]}}"
}
