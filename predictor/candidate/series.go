package candidate

import "math"

// point is a candidate and the serving cell at one past report.
type point struct {
	// age is in seconds before the report in hand.
	age float32
	// lead is what the candidate's lead would have been, under the settings that hold now.
	lead float32
	// own is the serving cell's level, and beams how far the candidate's best beams were above that cell's.
	own, beams float32
}

// series is a candidate's points, the newest first. It has at least one.
type series []point

// fill returns the series of a candidate whose lead is now that, and for how many seconds it has been heard without a break.
func (s series) fill(track *Track, cell Hash, lead float32) (_ series, heard float32) {
	s = s[:0]
	newest := track.Newest()
	offset := lead - newest.Margin(cell, track.serving)
	isUnbroken := true
	for i := track.samples.len() - 1; i >= 0; i-- {
		sample := track.samples.at(i)
		other, isHeard := sample.find(cell)
		own, _ := sample.find(track.serving)
		age := float32(newest.Time-sample.Time) / 1e6
		s = append(s, point{age, other.level - own.level + offset, own.level, other.beams - own.beams})
		isUnbroken = isUnbroken && isHeard
		if isUnbroken {
			heard = age
		}
	}
	return s, heard
}

// back returns the point that many reports ago, or the oldest.
func (s series) back(reports int) point { return s[min(reports, len(s)-1)] }

// at interpolates the point of that age, or returns the oldest.
func (s series) at(age float32) point {
	for i := 1; i < len(s); i++ {
		if s[i].age >= age {
			newer, older := &s[i-1], &s[i]
			share := (age - newer.age) / (older.age - newer.age)
			between := func(a, b float32) float32 { return a + share*(b-a) }
			return point{age, between(newer.lead, older.lead), between(newer.own, older.own), between(newer.beams, older.beams)}
		}
	}
	return s[len(s)-1]
}

// timer is for how long the lead has been above the threshold. If it is not, the result is by how much it falls short, as a negative number.
func (s series) timer(threshold float32) float32 {
	if s[0].lead <= threshold {
		return s[0].lead - threshold
	}
	for i := 1; i < len(s); i++ {
		if s[i].lead <= threshold {
			newer, older := &s[i-1], &s[i]
			return newer.age + (older.age-newer.age)*(newer.lead-threshold)/(newer.lead-older.lead)
		}
	}
	return s[len(s)-1].age
}

// extremes returns the least and the greatest lead over that many seconds.
func (s series) extremes(span float32) (least, greatest float32) {
	least = s.at(span).lead
	greatest = least
	for i := 0; i < len(s) && s[i].age < span; i++ {
		if s[i].lead < least {
			least = s[i].lead
		}
		if s[i].lead > greatest {
			greatest = s[i].lead
		}
	}
	return least, greatest
}

// trend fits a line to the leads over that many seconds, and over at least two reports. It returns its value now and its slope in dB a second.
func (s series) trend(span float32) (lead, slope float32) {
	var count, ages, squares, leads, products float32
	for i := 0; i < len(s) && (i < 2 || s[i].age <= span); i++ {
		count++
		ages += s[i].age
		squares += s[i].age * s[i].age
		leads += s[i].lead
		products += s[i].age * s[i].lead
	}
	spread := count*squares - ages*ages
	if spread <= 0 {
		return s[0].lead, 0
	}
	slope = (ages*leads - count*products) / spread
	return (leads + slope*ages) / count, slope
}

// volatility is how far the lead wanders in a second, if it were a random walk.
func (s series) volatility() float32 {
	if len(s) < 2 {
		return Missing
	}
	var squares float32
	for i := 1; i < len(s); i++ {
		step := s[i].lead - s[i-1].lead
		squares += step * step
	}
	return float32(math.Sqrt(float64(squares / s[len(s)-1].age)))
}
