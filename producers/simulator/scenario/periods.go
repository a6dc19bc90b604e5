package scenario

import (
	"cmp"
	"slices"
	"time"
)

const (
	// fr2GHz is where frequency range 2 begins (TS 38.104 clause 5.1).
	fr2GHz = 24.25
	// fr2Sweeps is how many SSB bursts a UE takes in FR2 to try each of its receive beams.
	fr2Sweeps = 8
)

// periods are the times over which a UE measures. They must all come from one frequency range. With
// FR2's slow filter and FR1's short windows, the link would seem to fail before most handovers.
type periods struct {
	measurement time.Duration
	qout, qin   time.Duration
}

// standardPeriods follows TS 38.133 for a UE without DRX or measurement gaps. Clause 9.2.5.2 gives the
// measurement period, and clause 8.1.2.2 the evaluation periods of radio link monitoring.
func standardPeriods(carrierGHz float64, ssb time.Duration) periods {
	if carrierGHz < fr2GHz {
		return periods{
			measurement: max(200*time.Millisecond, 5*ssb),
			qout:        max(200*time.Millisecond, 10*ssb),
			qin:         max(100*time.Millisecond, 5*ssb),
		}
	}
	return periods{
		measurement: max(400*time.Millisecond, 24*ssb),
		qout:        max(200*time.Millisecond, 10*fr2Sweeps*ssb),
		qin:         max(100*time.Millisecond, 5*fr2Sweeps*ssb),
	}
}

// completePeriods gives the standard's value to each period that the file leaves out.
func (s *Scenario) completePeriods() {
	standard := standardPeriods(s.Radio.CarrierGHz, s.Measurement.SSBPeriod)
	if len(s.Report.Periods) > 0 {
		s.Report.Period = slices.Max(s.Report.Periods)
	}
	monitoring := &s.Handover.Monitoring
	s.Measurement.FilterBasis = cmp.Or(s.Measurement.FilterBasis, standard.measurement)
	monitoring.QoutWindow = cmp.Or(monitoring.QoutWindow, standard.qout)
	monitoring.QinWindow = cmp.Or(monitoring.QinWindow, standard.qin)
}

// OverstatesFailures reports whether a complete scenario's own periods make the link monitor
// quicker than the standard's, or the filter slower.
func (s *Scenario) OverstatesFailures() bool {
	standard := standardPeriods(s.Radio.CarrierGHz, s.Measurement.SSBPeriod)
	return s.Handover.Monitoring.QoutWindow < standard.qout || s.Measurement.FilterBasis > standard.measurement
}
