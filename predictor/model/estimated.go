package model

import (
	"maps"
	"slices"
	"time"

	"eshop/schemas"
)

// Estimated are the A3 settings that training worked out, because none were given. They are by serving cell, and the empty id stands for any other.
type Estimated map[string]CellSettings

// CellSettings are one serving cell's.
type CellSettings struct {
	// EntryDB is the offset plus the hysteresis. Only their sum shows in a feed.
	EntryDB       float32       `json:"entry_db"`
	TimeToTrigger time.Duration `json:"time_to_trigger_ns"`
	// OffsetsDB are the individual offsets of the neighbours that have one.
	OffsetsDB map[string]float32 `json:"individual_offsets_db,omitempty"`
}

// CriteriaByCell is an Estimated in the form in which stages use settings. It may be nil.
type CriteriaByCell map[string]*schemas.Criteria

// Criteria converts the settings, and checks them.
func (e Estimated) Criteria() (CriteriaByCell, error) {
	all := CriteriaByCell{}
	for cell, settings := range e {
		criteria := &schemas.Criteria{EventSettings: schemas.PaperSettings()}
		criteria.OffsetDB = min(max(settings.EntryDB-criteria.HysteresisDB, -maxOffsetDB), maxOffsetDB)
		criteria.HysteresisDB = settings.EntryDB - criteria.OffsetDB
		criteria.TimeToTrigger = settings.TimeToTrigger
		for _, neighbour := range slices.Sorted(maps.Keys(settings.OffsetsDB)) {
			criteria.Pairs = append(criteria.Pairs, schemas.Pair{Neighbour: neighbour, OffsetDB: settings.OffsetsDB[neighbour], TimeToTrigger: settings.TimeToTrigger})
		}
		if err := criteria.Validate(); err != nil {
			return nil, err
		}
		all[cell] = criteria
	}
	return all, nil
}

// maxOffsetDB is the limit of TS 38.331 clause 6.3.2.
const maxOffsetDB = 15

// In returns the criteria for a report. Settings that were given win; a feed without any has the paper's.
func (all CriteriaByCell) In(serving string, given *schemas.Criteria) *schemas.Criteria {
	if len(all) == 0 || !given.IsPaper() {
		return given
	}
	for _, cell := range [...]string{serving, ""} {
		if criteria, isKnown := all[cell]; isKnown {
			return criteria
		}
	}
	return given
}
