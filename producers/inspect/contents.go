package inspect

import (
	"maps"
	"slices"
	"strings"

	"eshop/processors/episodes"
	"eshop/schemas"
)

// contents gathers which of a report's optional parts a feed has.
type contents struct {
	carriers, numbers map[string]bool
	quantities        [len(schemas.Quantities)]bool
}

func newContents() contents {
	return contents{carriers: map[string]bool{}, numbers: map[string]bool{}}
}

func (c *contents) add(report *episodes.Report) {
	for i := range report.Cells {
		cell := &report.Cells[i]
		c.quantities[schemas.RSRP] = true
		remember(c.carriers, cell.Carrier)
		for _, level := range cell.Quality {
			c.quantities[level.Quantity] = true
		}
	}
	remember(c.carriers, report.Carrier)
	if len(report.Numbers) > 0 {
		for name := range report.Numbers {
			remember(c.numbers, name)
		}
	}
}

func remember(names map[string]bool, name string) {
	if name != "" && !names[name] {
		names[strings.Clone(name)] = true
	}
}

func (c *contents) describe(f *Findings) {
	f.Carriers, f.Quantities = len(c.carriers), []string{}
	f.Numbers = append([]string{}, slices.Sorted(maps.Keys(c.numbers))...)
	for quantity, isPresent := range c.quantities {
		if isPresent {
			f.Quantities = append(f.Quantities, schemas.Quantity(quantity).String())
		}
	}
}
