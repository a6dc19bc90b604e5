package dataset

import (
	"fmt"

	"eshop/internal/parquetfile"
	"eshop/schemas"
)

// eventColumns hold an event, for a handover and for criteria alike. The name is NULL for A3, the quantity for RSRP,
// and the thresholds if they are unknown, so a file without these columns means A3 on RSRP.
type eventColumns struct{ name, quantity, threshold1, threshold2 *parquetfile.Column }

// storedNames are in capitals, as the first release wrote A5.
var storedNames = map[schemas.EventName]string{schemas.EventA3: "", schemas.EventA5: "A5", schemas.EventBoth: "A3+A5", schemas.EventNone: "NONE"}

func newEventColumns(column func(path string) *parquetfile.Column, parent string) eventColumns {
	return eventColumns{column(parent + ".event"), column(parent + ".quantity"), column(parent + ".threshold1"), column(parent + ".threshold2")}
}

func (c eventColumns) add(repetition byte, event schemas.Event) {
	c.name.Text(repetition, storedNames[event.Name()])
	if event.Quantity == schemas.RSRP {
		c.quantity.Null(repetition)
	} else {
		c.quantity.Text(repetition, event.Quantity.String())
	}
	c.threshold1.OptionalFloat(repetition, event.Threshold1, event.HasThresholds())
	c.threshold2.OptionalFloat(repetition, event.Threshold2, event.HasThresholds())
}

func eventDecoder(from *leaves, parent string) func() schemas.Event {
	names, quantities := from.texts(parent+".event"), from.texts(parent+".quantity")
	threshold1, threshold2 := from.floats(parent+".threshold1"), from.floats(parent+".threshold2")
	if names.isEmpty() && quantities.isEmpty() {
		return func() schemas.Event { return schemas.Event{} }
	}
	return func() schemas.Event {
		event := schemas.Event{Threshold1: threshold1.value(), Threshold2: threshold2.value()}
		event.Quantity, _ = nextQuantity(quantities)
		name, isNamed := names.next()
		if !isNamed {
			return event
		}
		for known, stored := range storedNames {
			if name == stored {
				return event.Named(known)
			}
		}
		from.fail(fmt.Errorf("event %.20q is unknown", name))
		return event
	}
}

// nextQuantity takes an entry of a column of quantities' names.
func nextQuantity(names *leaf[string]) (quantity schemas.Quantity, hasValue bool) {
	name, hasValue := names.next()
	if hasValue {
		names.fail(quantity.UnmarshalText([]byte(name)))
	}
	return quantity, hasValue
}
