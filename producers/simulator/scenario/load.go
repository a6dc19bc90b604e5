package scenario

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"eshop/internal/strictyaml"
	"eshop/producers/simulator/radio"
)

// The built-in scenarios.
const (
	PaperLOS  = "paper-los"
	PaperNLOS = "paper-nlos"
	City      = "city"
	Region    = "region"
)

// BuiltIns lists them.
var BuiltIns = []string{PaperLOS, PaperNLOS, City, Region}

//go:embed builtin/*.yaml
var builtIn embed.FS

// Text returns a built-in scenario's file.
func Text(name string) ([]byte, bool) {
	text, err := builtIn.ReadFile("builtin/" + strings.ToLower(name) + ".yaml")
	return text, err == nil
}

// BuiltIn returns one of BuiltIns.
func BuiltIn(name string) Scenario {
	var scenario Scenario
	if name != PaperLOS { // The others are changes to that one.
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

// change applies a file to its base. A fault names its line, if the file has the field at fault.
func (s *Scenario) change(name string, document strictyaml.Document) error {
	s.Name = name
	err := s.apply(document)
	if err == nil {
		err = s.Complete().Validate()
	}
	fault, isOfField := errors.AsType[*fieldError](err)
	if isOfField && document.Line(fault.field) > 0 {
		return fmt.Errorf("line %d: %w", document.Line(fault.field), err)
	}
	return err
}

// apply sets the file's fields. Where two fields are alternatives, the one in the file replaces the other in the base.
func (s *Scenario) apply(document strictyaml.Document) error {
	var own Scenario
	err := document.Decode(&own)
	switch {
	case err != nil:
		return err
	case own.Sites != nil && !own.Layout.IsZero():
		return faultAt("layout", "cannot go with sites")
	case own.Report.Period != 0 && own.Report.Periods != nil:
		return faultAt("report.periods", "cannot go with report.period")
	case own.SecondCarrier.Sites != nil && own.SecondCarrier.Share != 0:
		return faultAt("second_carrier.share", "cannot go with second_carrier.sites")
	}
	if own.Sites != nil {
		s.Layout = Layout{}
	}
	if !own.Layout.IsZero() && s.Layout.IsZero() {
		// The base's routes were made for the base's sites.
		s.Sites = nil
		s.Routes = []Route{{Speed: townSpeeds, Streets: &Streets{}}}
	}
	if own.Report.Period != 0 {
		s.Report.Periods, s.Report.EventsOnly = nil, 0
	}
	return document.Decode(s)
}

// townSpeeds are about 30 to 90 km/h.
var townSpeeds = [2]float64{8, 25}

// Complete generates a layout's sites. It also fills in what a site or route may leave out, and the periods that follow from the carrier.
func (s Scenario) Complete() Scenario {
	s.completePeriods()
	s.completeLayout()
	s.Sites = completeSites(s.Sites, s.Radio.Environment)
	numberCells(s.Sites, 1)
	s.completeRoutes()
	return s
}

// completeSites returns a copy in which each site has its height, gNB and cells.
func completeSites(sites []Site, environment radio.Environment) []Site {
	sites = slices.Clone(sites)
	for i := range sites {
		site := &sites[i]
		site.Height = cmp.Or(site.Height, environment.SiteHeight())
		site.GNB = cmp.Or(site.GNB, "site "+strconv.Itoa(i+1))
		site.Cells = slices.Clone(site.Cells)
		if len(site.Cells) == 0 {
			site.Cells = []Cell{{Bearing: 0}, {Bearing: 120}, {Bearing: 240}}
		}
	}
	return sites
}

// numberCells gives each cell that has no id its number, counting on from the one given.
func numberCells(sites []Site, number int) {
	for _, site := range sites {
		for i := range site.Cells {
			site.Cells[i].ID = cmp.Or(site.Cells[i].ID, strconv.Itoa(number))
			number++
		}
	}
}
