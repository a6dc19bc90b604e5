package candidate

import (
	"math"
	"time"

	"eshop/predictor/policy"
	"eshop/predictor/trees"
	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

// Missing is the value of a feature that a report does not give. It is below every real one.
const Missing = -1e30

// MaxNumbers is how many of a UE's own numbers can be features.
const MaxNumbers = 16

// unheardLead stands for the lead of a candidate that does not exist.
const unheardLead = -40

// These are the ages and spans at which a candidate's past is read, in seconds.
var (
	leadAges   = [...]float32{0.08, 0.16, 0.24, 0.36, 0.48, 0.72, 1.08, 1.68, 2.56}
	levelAges  = [...]float32{0.12, 0.36, 1.08, 2.56}
	trendSpans = [...]float32{0.17, 0.41, 1.05}
)

// timerLeads are the leads in dB from which a timer is run. Reports are rounded, so the UE's own may have started at any of them.
var timerLeads = [...]float32{-1.5, -0.5, 0.5, 1.5}

// Report is one report as the features need it. Its track must have taken it already.
type Report struct {
	*episodes.Report
	Seen  *policy.Observation
	Track *Track
	// Preparation is how long a target takes to prepare.
	Preparation time.Duration
}

// notice is how many seconds before an A3 report the target must be asked for.
func (r *Report) notice() float32 {
	return float32(policy.Notice(r.Preparation, r.Seen.Interval).Seconds())
}

// IsInReach reports whether the candidate of that rank is near enough to its entry condition to be worth scoring.
func (r *Report) IsInReach(rank int) bool {
	const marginDB, fastestDBPerSecond = 9, 25
	return rank < r.Seen.Count && r.Seen.Leads[rank] > -marginDB-fastestDBPerSecond*r.notice()
}

// Encoder computes features. The zero value is ready.
type Encoder struct {
	// Row holds the features of the last candidate. See Names for their order.
	Row           trees.Row
	count         int
	series, rival series
	// names collects each feature's name, if it is not nil.
	names *[]string
}

func (e *Encoder) put(name string, value float32) {
	e.Row[uint8(e.count)] = value
	e.count++
	if e.names != nil {
		*e.names = append(*e.names, name)
	}
}

// Encode begins the row with the features that hold on any network. A report without candidates is given a very weak one.
func (e *Encoder) Encode(r *Report, rank int) {
	seen := r.Seen
	lead, timeToTrigger := float32(unheardLead), seen.Settings.TimeToTrigger
	if rank < seen.Count {
		lead, timeToTrigger = seen.Leads[rank], seen.TimesToTrigger[rank]
	}
	cell := HashOf(seen.Neighbours[rank])
	var heard float32
	e.series, heard = e.series.fill(r.Track, cell, lead)
	e.count = 0
	e.put("lead", lead)
	e.put("heard_s", heard)
	e.putRivals(r, rank, lead)
	e.putContext(r, cell)
	e.putTimers(r, seconds(timeToTrigger))
	e.putPast()
	e.putRadio(r, rank)
}

func seconds(d time.Duration) float32 { return float32(d.Microseconds()) / 1e6 }

// rivalOf returns the rank of the best candidate but this one.
func rivalOf(rank int) int {
	if rank == 0 {
		return 1
	}
	return 0
}

// putRivals describes the best other candidate, whose report would come in place of this one's.
func (e *Encoder) putRivals(r *Report, rank int, lead float32) {
	seen, rival := r.Seen, rivalOf(rank)
	rivalLead, rise, timer := float32(unheardLead), float32(Missing), float32(Missing)
	if rival < seen.Count {
		rivalLead = seen.Leads[rival]
	}
	if r.IsInReach(rival) {
		e.rival, _ = e.rival.fill(r.Track, HashOf(seen.Neighbours[rival]), rivalLead)
		rise = rivalLead - e.rival.at(leadAges[2]).lead
		timer = e.rival.timer(0)
	}
	e.put("margin", seen.Margins[rank])
	e.put("rival_lead", rivalLead)
	e.put("lead_over_rival", lead-rivalLead)
	e.put("rival_rise", rise)
	e.put("rival_timer", timer)
}

func (e *Encoder) putContext(r *Report, cell Hash) {
	track := r.Track
	e.put("interval_s", seconds(r.Seen.Interval))
	e.put("last_interval_s", e.series.back(1).age)
	e.put("in_cell_s", seconds(r.Time.Sub(track.joined)))
	e.put("in_previous_cell_s", seconds(track.stayed))
	e.put("overdue_s", seconds(track.overdue))
	var history float32
	switch track.previous {
	case 0:
	case cell:
		history = 2
	default:
		history = 1
	}
	e.put("is_previous_cell", history)
}

// putTimers describes how near the candidate is to a report (TS 38.331 clause 5.5.4.1). For one to come within the notice,
// the timer must have run for a part of its length already, or else start within the rest of the notice.
func (e *Encoder) putTimers(r *Report, timeToTrigger float32) {
	notice := r.notice()
	mustHaveRun := timeToTrigger - notice
	// A timer starts anew in each cell.
	inCell := seconds(r.Time.Sub(r.Track.joined)) + e.series.back(1).age/2
	e.put("time_to_trigger_s", timeToTrigger)
	e.put("notice_s", notice)
	e.put("must_have_run_s", mustHaveRun)
	e.put("spare_in_cell_s", inCell-mustHaveRun)
	for _, threshold := range timerLeads {
		timer := e.series.timer(threshold)
		if timer < 0 {
			e.put("timer_spare_s", timer-10)
		} else {
			e.put("timer_spare_s", min(timer, inCell)-mustHaveRun)
		}
	}
	least, _ := e.series.extremes(max(mustHaveRun, 0))
	e.put("timed_lead", least)
	least, _ = e.series.extremes(timeToTrigger)
	e.put("least_lead_in_timer", least)
	for _, span := range trendSpans {
		lead, slope := e.series.trend(span)
		e.put("slope", slope)
		e.put("trend_at_entry", lead-slope*mustHaveRun)
		e.put("trend_at_report", lead+slope*notice)
	}
	volatility := e.series.volatility()
	e.put("volatility", volatility)
	reach := max(volatility, 1) * float32(math.Sqrt(float64(max(-mustHaveRun, 0.02))))
	e.put("lead_in_deviations", e.series[0].lead/reach)
}

func (e *Encoder) putPast() {
	now := e.series[0]
	for reports := 1; reports < leastSamples; reports++ {
		e.put("lead_rise_by_report", now.lead-e.series.back(reports).lead)
	}
	e.put("previous_lead", e.series.back(1).lead)
	e.put("beams_rise_by_report", now.beams-e.series.back(1).beams)
	e.put("serving_rise_by_report", now.own-e.series.back(1).own)
	for _, age := range leadAges {
		e.put("lead_rise", now.lead-e.series.at(age).lead)
	}
	for _, age := range levelAges {
		past := e.series.at(age)
		e.put("serving_rise", now.own-past.own)
		e.put("candidate_rise", now.own+now.lead-past.own-past.lead)
		e.put("beams_rise", now.beams-past.beams)
	}
	least, greatest := e.series.extremes(1)
	e.put("least_lead", least)
	e.put("greatest_lead", greatest)
}

func (e *Encoder) putRadio(r *Report, rank int) {
	own, other := r.cell(r.Serving), r.cell(r.Seen.Neighbours[rank])
	e.put("serving_level", e.series[0].own)
	e.put("beams_over_margin", e.series[0].beams-r.Seen.Margins[rank])
	for _, cell := range [...]*schemas.Cell{own, other} {
		beams := bestBeams(cell)
		e.put("second_beam_gap", beams.gap)
		e.put("level_over_beam", beams.levelAbove)
	}
	for _, quantity := range [...]schemas.Quantity{schemas.RSRQ, schemas.SINR} {
		ownLevel, hasOwn := own.Level(quantity)
		level, isMeasured := other.Level(quantity)
		e.put("serving_quality", orMissing(ownLevel, hasOwn))
		e.put("quality_margin", orMissing(level-ownLevel, hasOwn && isMeasured))
	}
}

func orMissing(value float32, isKnown bool) float32 {
	if !isKnown {
		return Missing
	}
	return value
}

var unheardCell = schemas.Cell{RSRP: schemas.FloorRSRP}

// cell returns a cell as the UE reported it. Of several with the id, that is the one on the serving cell's carrier.
func (r *Report) cell(id string) *schemas.Cell {
	found := &unheardCell
	for i := range r.Cells {
		cell := &r.Cells[i]
		if cell.ID == id && (found == &unheardCell || cell.Carrier == r.Carrier) {
			found = cell
		}
	}
	return found
}

// beamPair describes a cell's two best beams. A beam that it lacks has the index -1.
type beamPair struct {
	first, second int32
	// gap is how far the second is below the first, and levelAbove how far the cell's own level is above the first.
	gap, levelAbove float32
}

func bestBeams(cell *schemas.Cell) beamPair {
	pair := beamPair{first: -1, second: -1}
	first, second := float32(schemas.MinRSRP-1), float32(schemas.MinRSRP-1)
	for i, level := range cell.BeamRSRP {
		beam := cell.Beams[i]
		switch {
		case level > first || level == first && beam < pair.first:
			pair.second, second = pair.first, first
			pair.first, first = beam, level
		case level > second || level == second && beam < pair.second:
			pair.second, second = beam, level
		}
	}
	pair.gap = orMissing(first-second, pair.second >= 0)
	pair.levelAbove = orMissing(cell.RSRP-first, pair.first >= 0)
	return pair
}

// AddSite continues the row with the features that only a model of one network can use: the general model's opinion, the
// beams' indices, and the UE's own numbers of those names.
func (e *Encoder) AddSite(r *Report, rank int, generalLogOdds float32, numbers []string) {
	e.put("general_log_odds", generalLogOdds)
	for _, id := range [...]string{r.Serving, r.Seen.Neighbours[rank]} {
		beams := bestBeams(r.cell(id))
		e.put("best_beam", float32(beams.first))
		e.put("second_beam", float32(beams.second))
	}
	for _, name := range numbers {
		value, isGiven := r.Numbers[name]
		e.put("number", orMissing(float32(min(max(value, Missing/2), -Missing)), isGiven))
	}
}

// AddPlaces ends the row with what the table knows of the candidate's places.
func (e *Encoder) AddPlaces(r *Report, rank int, table *Places) {
	for _, key := range r.Keys(rank) {
		for i, value := range table.Find(key) {
			e.put(statisticNames[i], value)
		}
	}
}

// Names lists the features in their order, for a model that takes those numbers. A name repeats for each age, span, cell or place.
// The first GeneralWidth come from Encode, and the last PlaceWidth from AddPlaces.
func Names(numbers []string) (names []string) {
	e, r := Encoder{names: &names}, blankReport()
	e.Encode(r, 0)
	e.AddSite(r, 0, 0, numbers)
	e.AddPlaces(r, 0, new(Places))
	return names
}

// GeneralWidth is how many features Encode gives.
var GeneralWidth = func() int {
	var e Encoder
	e.Encode(blankReport(), events.Ranks-1)
	return e.count
}()

func blankReport() *Report {
	track := new(Track)
	track.samples.add(0)
	return &Report{Report: new(episodes.Report), Seen: new(policy.Observation), Track: track}
}
