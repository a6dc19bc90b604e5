package schemas

import (
	"errors"
	"fmt"
	"math"
	"sort"
)

// Handover is one A3 report, or what stands for it in a feed that has none.
type Handover struct {
	// T0 is when the entry condition began to hold.
	T0 Time
	// A3 is when the UE reported it, one time-to-trigger later.
	A3     Time
	Target string
	Event  Event
	// The offset and hysteresis in force, as in EventSettings.
	OffsetDB, HysteresisDB float32
}

// Settings returns those under which the handover came.
func (h Handover) Settings() EventSettings {
	return EventSettings{OffsetDB: h.OffsetDB, HysteresisDB: h.HysteresisDB, TimeToTrigger: h.A3.Sub(h.T0)}
}

// NextHandover returns the index of the first of the ordered handovers that is still to come for a
// UE in the serving cell, or their number. One at this very instant is over if the UE is in its target.
func NextHandover(handovers []Handover, now Time, serving string) int {
	return sort.Search(len(handovers), func(i int) bool {
		return handovers[i].A3 > now || handovers[i].A3 == now && handovers[i].Target != serving
	})
}

// Row is a report with its label. It keeps every beam and every handover, so that any model can be
// trained and scored from rows alone.
type Row struct {
	UE   string
	Time Time
	// Episode is the time of the first report since the UE appeared or last fell silent.
	Episode Time
	Serving string
	Cells   []Cell
	// TEF is the seconds to the next T0, and Target that handover's cell. Without a Target, the label is NULL.
	TEF    float64
	Target string
	// Handovers came after this report and before the UE's next one.
	Handovers []Handover
	// ServingCarrier is as the report stated it or its cells showed it, or else as the UE's earlier reports did.
	ServingCarrier string
	Numbers        map[string]float64
	// Criteria were in force for the report. They are nil for the paper's, and in rows that did not keep them.
	Criteria *Criteria
}

// Labelled reports whether the row's countdown is known.
func (r *Row) Labelled() bool { return r.Target != "" }

// Validate checks the row's shape and limits.
func (r *Row) Validate() error {
	err := firstOf(ValidateID("ue", r.UE), r.Time.Validate(), optionalID("serving", r.Serving),
		optionalID("target", r.Target), validateCells(r.Cells), optionalID("serving_carrier", r.ServingCarrier), validateNumbers(r.Numbers))
	if r.Criteria != nil {
		err = firstOf(err, r.Criteria.Validate())
	}
	if r.TEF < 0 || math.IsNaN(r.TEF) || math.IsInf(r.TEF, 0) {
		err = firstOf(err, fmt.Errorf("tef %v is not a countdown", r.TEF))
	}
	if r.Episode > r.Time {
		err = firstOf(err, errors.New("its episode begins after it"))
	}
	for _, handover := range r.Handovers {
		err = firstOf(err, ValidateID("a handover's target", handover.Target), handover.Event.Validate(), handover.Settings().Validate())
	}
	if err != nil {
		return fmt.Errorf("row of UE %.40q at %s: %w", r.UE, r.Time, err)
	}
	return nil
}

// Announcement says that a Parquet file of rows has appeared, whole.
type Announcement struct {
	Version int `json:"version"`
	// Path is absolute, as the processor sees it.
	Path      string `json:"path"`
	Partition int    `json:"partition"`
	Rows      int    `json:"rows"`
	Labelled  int    `json:"labelled"`
	Handovers int    `json:"handovers"`
}
