package scenario

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"eshop/internal/strictyaml"
	"eshop/schemas"
)

// The built-in scenarios.
const (
	PaperLOS  = "paper-los"
	PaperNLOS = "paper-nlos"
	City      = "city"
)

// BuiltIns lists them.
var BuiltIns = []string{PaperLOS, PaperNLOS, City}

//go:embed builtin/*.yaml
var builtIn embed.FS

// maxBeams is the most SSBs that a cell can have.
const maxBeams = 64

// Text returns a built-in scenario's file.
func Text(name string) ([]byte, bool) {
	text, err := builtIn.ReadFile("builtin/" + strings.ToLower(name) + ".yaml")
	return text, err == nil
}

// BuiltIn returns one of BuiltIns.
func BuiltIn(name string) Scenario {
	var scenario Scenario
	if name != PaperLOS { // which is what the others change
		scenario = BuiltIn(PaperLOS)
	}
	text, _ := Text(name)
	document, err := strictyaml.Parse(text)
	if err == nil {
		err = scenario.change(name, document)
	}
	if err != nil {
		panic(fmt.Sprintf("built-in scenario %s: %v", name, err))
	}
	return scenario
}

// Parse reads a user's file. What it leaves out is as in its base.
func Parse(name string, text []byte) (Scenario, error) {
	document, err := strictyaml.Parse(text)
	if err != nil {
		return Scenario{}, err
	}
	var own Scenario
	if err := document.Decode(&own); err != nil {
		return Scenario{}, err
	}
	scenario := BuiltIn(cmp.Or(own.Base, PaperLOS))
	err = scenario.change(name, document)
	return scenario, err
}

func (s *Scenario) change(name string, document strictyaml.Document) error {
	if err := document.Decode(s); err != nil {
		return err
	}
	s.Name = name
	return s.Complete().Validate()
}

// Complete fills in what a site or route may leave out, and the periods that follow from the carrier.
func (s Scenario) Complete() Scenario {
	s.completePeriods()
	s.Sites, s.Routes = slices.Clone(s.Sites), slices.Clone(s.Routes)
	cells := 0
	for i := range s.Sites {
		site := &s.Sites[i]
		site.Height, site.GNB = cmp.Or(site.Height, s.Radio.Environment.SiteHeight()), cmp.Or(site.GNB, "site "+strconv.Itoa(i+1))
		if site.Cells = slices.Clone(site.Cells); len(site.Cells) == 0 {
			site.Cells = []Cell{{Bearing: 0}, {Bearing: 120}, {Bearing: 240}}
		}
		for j := range site.Cells {
			cells++
			site.Cells[j].ID = cmp.Or(site.Cells[j].ID, strconv.Itoa(cells))
		}
	}
	for i := range s.Routes {
		s.Routes[i].Share = cmp.Or(s.Routes[i].Share, 1)
	}
	return s
}

// Validate checks what no single field of a complete scenario shows.
func (s Scenario) Validate() error {
	switch burst := s.Measurement.SSBPeriod; {
	case s.Radio.Antenna.Beams() > maxBeams:
		return fmt.Errorf("radio.antenna has %d beams, its azimuths times its elevations; it may have 1 to %d", s.Radio.Antenna.Beams(), maxBeams)
	case s.Report.Period%burst != 0:
		return fmt.Errorf("report.period must be a multiple of measurement.ssb_period (%s), not %s", burst, s.Report.Period)
	case s.Handover.Monitoring.QinDB < s.Handover.Monitoring.QoutDB:
		return fmt.Errorf("handover.monitoring.qin_db must be from qout_db (%v) to 30", s.Handover.Monitoring.QoutDB)
	case s.Event.Kind == schemas.KindA5 && (s.Event.Threshold1 == 0 || s.Event.Threshold2 == 0):
		return errors.New("event a5 needs threshold1_dbm and threshold2_dbm, each from -156 to -30")
	case s.Event.Kind == schemas.KindA3 && (s.Event.Threshold1 != 0 || s.Event.Threshold2 != 0):
		return errors.New("event.kind must be a5 for it to have thresholds")
	}
	for i, route := range s.Routes {
		if err := route.validate(); err != nil {
			return fmt.Errorf("routes[%d]%w", i+1, err)
		}
	}
	return cmp.Or(s.validateSites(), s.Labelling().Validate())
}

// respelt are the ids that reading a feed would change, or take for no value.
var respelt = regexp.MustCompile(`(?i)^\s|\s$|^(\d+[.,]0|-|#?n/a|null|nan)$`)

func (s Scenario) validateSites() error {
	ids := map[string]bool{}
	for i, site := range s.Sites {
		if site.Height <= s.Radio.UEHeight {
			return fmt.Errorf("sites[%d].height must be above radio.ue_height (%v), and at most 150", i+1, s.Radio.UEHeight)
		}
		for j, cell := range site.Cells {
			field := fmt.Sprintf("sites[%d].cells[%d].id", i+1, j+1)
			if err := schemas.ValidateID(field, cell.ID); err != nil {
				return err
			} else if respelt.MatchString(cell.ID) {
				return fmt.Errorf("%s must be text that a table keeps as it is, with no space at either end and no .0 after a number, not %q", field, cell.ID)
			} else if ids[cell.ID] {
				return fmt.Errorf("%s must differ from every other cell's, but %q comes twice; a cell without one takes its number", field, cell.ID)
			}
			ids[cell.ID] = true
		}
	}
	if len(ids) < 2 || len(ids) > schemas.MaxCells {
		return fmt.Errorf("sites must have 2 to %d cells in all, not %d", schemas.MaxCells, len(ids))
	}
	return nil
}

func (r Route) validate() error {
	shapes := 0
	for _, given := range []bool{r.Circle != nil, r.Streets != nil, r.Path != nil} {
		if given {
			shapes++
		}
	}
	switch {
	case shapes != 1:
		return errors.New(" must have one of circle, streets and path")
	case r.Path != nil && r.PathLength() < 1:
		return errors.New(".path must be at least 1 m long")
	case r.Streets != nil && min(r.Streets.Blocks()) < 1:
		return errors.New(".streets.x and y must each be [least, most], at least a block apart")
	}
	return nil
}

// PathLength is in metres.
func (r Route) PathLength() (length float64) {
	for i := 1; i < len(r.Path); i++ {
		length += math.Hypot(r.Path[i].X-r.Path[i-1].X, r.Path[i].Y-r.Path[i-1].Y)
	}
	return length
}
