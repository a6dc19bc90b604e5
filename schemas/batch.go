package schemas

import (
	"errors"
	"fmt"
	"time"
)

// LabelSource says where a feed's handovers come from.
type LabelSource string

// The label sources.
const (
	// FromA3 takes handovers from the feed's records of the event.
	FromA3 LabelSource = "a3"
	// FromServing takes them from changes of serving cell, and from handover records.
	FromServing LabelSource = "serving"
	// FromMachine takes them from eshop's event machine, which runs over the measurements.
	FromMachine LabelSource = "machine"
)

// Labelling travels with the records, so that every stage reads a feed the way its producer meant.
type Labelling struct {
	Source        LabelSource
	Event         Event
	TimeToTrigger time.Duration
	OffsetDB      float32
	HysteresisDB  float32
	// MaxGap is the silence that ends a UE's episode. Zero derives it from the UE's own report interval.
	MaxGap time.Duration
}

// PaperOffsetDB is the A3 offset of the paper's Table 1.
const PaperOffsetDB = 3

// PaperEntryDB is the margin at which A3 enters under the paper's offset and hysteresis.
const PaperEntryDB = PaperOffsetDB + 1

// PaperLabelling returns the A3 settings of the paper's Table 1.
func PaperLabelling(source LabelSource) Labelling {
	return Labelling{Source: source, TimeToTrigger: 40 * time.Millisecond, OffsetDB: PaperOffsetDB, HysteresisDB: 1}
}

// EntryMargin is the lead, in dB, at which a neighbour enters the event.
func (l Labelling) EntryMargin() float32 {
	if l.Event.A5 {
		return PaperOffsetDB + l.HysteresisDB
	}
	return l.OffsetDB + l.HysteresisDB
}

// Validate checks the settings against the ranges of TS 38.331 clause 6.3.2.
func (l Labelling) Validate() error {
	switch {
	case l.Source != FromA3 && l.Source != FromServing && l.Source != FromMachine:
		return fmt.Errorf("label source %.20q is not a3, serving or machine", l.Source)
	case l.TimeToTrigger < 0 || l.TimeToTrigger > 5120*time.Millisecond:
		return fmt.Errorf("time-to-trigger %s is outside 0 to 5.12s", l.TimeToTrigger)
	case !(l.OffsetDB >= -15 && l.OffsetDB <= 15):
		return fmt.Errorf("A3 offset %v dB is outside -15 to 15", l.OffsetDB)
	case !(l.HysteresisDB >= 0 && l.HysteresisDB <= 15):
		return fmt.Errorf("hysteresis %v dB is outside 0 to 15", l.HysteresisDB)
	case l.MaxGap < 0:
		return fmt.Errorf("maximum gap %s is negative", l.MaxGap)
	case l.Source == FromMachine && l.Event.A5 && l.Event.Threshold1 == 0:
		return errors.New("finding A5 events in the measurements needs threshold1 and threshold2")
	}
	return l.Event.validateNetworkWide()
}

// Batch is a run of records in stream order. On the bus, all of them belong to one shard.
// Records may share their beams' memory, so nobody changes one that has been handed on.
type Batch struct {
	Labelling Labelling
	Records   []Record
	// Sequence and Stored are its message's, if it was read from the report stream.
	Sequence uint64
	Stored   Time
	// Pin says which shards are to have its settings for every UE.
	Pin Pin
}

// Pin is the shard from which a replay has read a batch. Each has its own copies of the settings, in their place among its reports.
// The zero value is for a batch that is no replay.
type Pin struct{ Shard, Shards int }

// Has reports whether the settings go to that shard, of a namespace that has a multiple of the pin's Shards.
func (p Pin) Has(shard int) bool { return p.Shards == 0 || shard%p.Shards == p.Shard }

// Validate checks the settings and every record.
func (b *Batch) Validate() error {
	if err := b.Labelling.Validate(); err != nil {
		return err
	}
	for i := range b.Records {
		if err := b.Records[i].Validate(); err != nil {
			return err
		}
	}
	return nil
}

// Reports counts the records that are measurement reports.
func (b *Batch) Reports() int {
	count := 0
	for i := range b.Records {
		if b.Records[i].Kind == KindReport {
			count++
		}
	}
	return count
}
