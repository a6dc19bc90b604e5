package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"

	"eshop/producers/simulator/radio"
	"eshop/schemas"
)

const (
	// maxBeams is the most SSBs that a cell can have.
	maxBeams = 64
	// minRange is the least that radio.range can be, if it is not zero.
	minRange = 50
)

// fieldError names its field apart, so that the field's line can be looked up.
type fieldError struct{ field, problem string }

func (e *fieldError) Error() string { return e.field + " " + e.problem }

func faultAt(field, format string, values ...any) error {
	return &fieldError{field, fmt.Sprintf(format, values...)}
}

// Validate checks what no single field of a complete scenario shows.
func (s Scenario) Validate() error {
	switch {
	case s.Handover.Monitoring.QinDB < s.Handover.Monitoring.QoutDB:
		return faultAt("handover.monitoring.qin_db", "must be from qout_db (%v) to 30", s.Handover.Monitoring.QoutDB)
	case s.Event.Kind == schemas.KindA5 && (s.Event.Threshold1 == 0 || s.Event.Threshold2 == 0):
		return faultAt("event", "a5 needs threshold1_dbm and threshold2_dbm, each from -156 to -30")
	case s.Event.Kind == schemas.KindA3 && (s.Event.Threshold1 != 0 || s.Event.Threshold2 != 0):
		return faultAt("event.kind", "must be a5 for it to have thresholds")
	case s.SecondCarrier.CarrierGHz == nil && !reflect.ValueOf(s.SecondCarrier).IsZero():
		return faultAt("second_carrier", "needs carrier_ghz")
	case s.Radio.Range != 0 && s.Radio.Range < minRange:
		return faultAt("radio.range", "must be from %d to 100000, or 0", minRange)
	}
	for i, route := range s.Routes {
		err := route.validate(fmt.Sprintf("routes[%d]", i+1))
		if err != nil {
			return err
		}
	}
	return cmp.Or(s.Layout.validate(), s.validatePeriods(), s.validateCarriers(), s.validateSettings(), s.Labelling().Validate())
}

func (s *Scenario) validatePeriods() error {
	const problem = "must be a multiple of measurement.ssb_period (%s), not %s"
	burst := s.Measurement.SSBPeriod
	for i, period := range s.Report.Periods {
		if period%burst != 0 {
			return faultAt(fmt.Sprintf("report.periods[%d]", i+1), problem, burst, period)
		}
	}
	if s.Report.Period%burst != 0 {
		return faultAt("report.period", problem, burst, s.Report.Period)
	}
	return nil
}

func (s *Scenario) validateCarriers() error {
	carriers, ids := s.Carriers(), map[string]bool{}
	first, sitesField := &carriers[0], "sites"
	if !s.Layout.IsZero() {
		sitesField = "layout"
	}
	err := cmp.Or(first.validateSites("sites", ids), first.validateRadio("radio", sitesField))
	switch {
	case err != nil:
		return err
	case len(ids) < 2:
		return faultAt("sites", "must have 2 to %d cells in all, not %d", schemas.MaxCells, len(ids))
	case len(carriers) == 1:
		return nil
	}
	second := &carriers[1]
	switch {
	case second.Name == first.Name:
		return faultAt("second_carrier.carrier_ghz", "must differ from radio.carrier_ghz by 1 MHz or more")
	case 1+first.Neighbours+second.Neighbours > schemas.MaxCells:
		return faultAt("report.neighbours", "and second_carrier.neighbours must be at most %d together", schemas.MaxCells-1)
	}
	return cmp.Or(second.validateSites("second_carrier.sites", ids), second.validateRadio("second_carrier", "second_carrier.sites"))
}

// validateRadio bounds the work that one UE takes.
func (c *Carrier) validateRadio(field, sitesField string) error {
	beams, heard := c.Radio.Antenna.Beams(), radio.MostHeard(c.RadioSites(), c.Radio.Range)
	switch {
	case beams > maxBeams:
		return faultAt(field+".antenna", "has %d beams, its azimuths times its elevations; it may have 1 to %d", beams, maxBeams)
	case heard <= schemas.MaxCells:
		return nil
	case c.Radio.Range == 0:
		return faultAt(sitesField, "must have 2 to %d cells in all, not %d; with %s.range there can be more", schemas.MaxCells, heard, field)
	}
	return faultAt(field+".range", "puts %d cells within range of one site; it may put %d", heard, schemas.MaxCells)
}

// respelt matches the ids that reading a feed would change, or take for no value.
var respelt = regexp.MustCompile(`(?i)^\s|\s$|^(\d+[.,]0|-|#?n/a|null|nan)$`)

// validateSites adds the cells' ids to those that are taken.
func (c *Carrier) validateSites(list string, taken map[string]bool) error {
	for i, site := range c.Sites {
		if site.Height <= c.Radio.UEHeight {
			return faultAt(fmt.Sprintf("%s[%d].height", list, i+1), "must be above radio.ue_height (%v), and at most 150", c.Radio.UEHeight)
		}
		for j, cell := range site.Cells {
			err := validateCellID(cell.ID, taken)
			if err != nil {
				return faultAt(fmt.Sprintf("%s[%d].cells[%d].id", list, i+1, j+1), "%v", err)
			}
			taken[cell.ID] = true
		}
	}
	return nil
}

func validateCellID(id string, taken map[string]bool) error {
	switch {
	case schemas.ValidateID("id", id) != nil:
		return fmt.Errorf("must be UTF-8 text of at most %d bytes", schemas.MaxIDBytes)
	case respelt.MatchString(id):
		return fmt.Errorf("must be text that a table keeps as it is, with no space at either end and no .0 after a number, not %q", id)
	case taken[id]:
		return fmt.Errorf("must differ from every other cell's, but %q comes twice; a cell without one takes its number", id)
	}
	return nil
}

func (r Route) validate(field string) error {
	shapes := 0
	for _, given := range []bool{r.Circle != nil, r.Streets != nil, r.Path != nil} {
		if given {
			shapes++
		}
	}
	switch {
	case shapes != 1:
		return faultAt(field, "must have one of circle, streets and path")
	case r.Path != nil && r.PathLength() < 1:
		return faultAt(field+".path", "must be at least 1 m long")
	case r.Streets != nil && min(r.Streets.Blocks()) < 1:
		return faultAt(field+".streets.x", "and y must each be [least, most], at least a block apart")
	}
	return nil
}
