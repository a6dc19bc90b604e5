package schemas

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// EventName says which events are in force.
type EventName string

// The events that settings can name.
const (
	EventA3 EventName = "a3"
	EventA5 EventName = "a5"
	// EventBoth runs A3 and A5 with one quantity, hysteresis and time-to-trigger.
	EventBoth EventName = "a3+a5"
	EventNone EventName = "none"
)

// Settings is one row of a settings table: a part of the network's measurement configuration (TS 38.331 clause 5.5.2).
// It travels in a Record of KindSettings, whose UE is optional, and whose Time is that from which it holds; zero is from the start.
//
// A nil or empty value is inherited, from an earlier row for the same UE, cell and neighbour, or else from a more general row.
type Settings struct {
	// Cell is the serving cell that the row is for, and Neighbour the target. Each is empty for any.
	Cell      string `json:"cell,omitempty"`
	Neighbour string `json:"neighbour,omitempty"`

	// These three groups are the same for all of a cell's neighbours, so a row with a Neighbour cannot have them.
	Event    EventName `json:"event,omitempty"`
	Quantity *Quantity `json:"quantity,omitempty"`
	// A5's thresholds, for the serving cell and for the neighbour, are in the quantity's unit.
	Threshold1 *float32 `json:"threshold1,omitempty"`
	Threshold2 *float32 `json:"threshold2,omitempty"`

	OffsetDB        *float32 `json:"offset_db,omitempty"`
	HysteresisDB    *float32 `json:"hysteresis_db,omitempty"`
	TimeToTriggerMS *float32 `json:"time_to_trigger_ms,omitempty"`

	// These two need a Neighbour. By default, a neighbour is allowed as a target if it is on the serving cell's carrier.
	IndividualOffsetDB *float32 `json:"individual_offset_db,omitempty"`
	Allowed            *bool    `json:"allowed,omitempty"`

	// EarlyShare is the share of the UEs that may be handed over on a prediction alone; see IsInShare. By default it is none.
	// EarlyConfidence is how likely the handover must then be. A row with a Neighbour cannot have them.
	EarlyShare      *float32 `json:"early_share,omitempty"`
	EarlyConfidence *float32 `json:"early_confidence,omitempty"`

	// UntilClose ends a UE's row when that UE is closed, as a connection's configuration ends with it. Other rows last.
	UntilClose bool `json:"until_close,omitempty"`

	// GuardedModel makes the row a decision of the predictors' guard on that model. Fallback then says whether the rule triggers in its place.
	GuardedModel string `json:"guarded_model,omitempty"`
	Fallback     bool   `json:"fallback,omitempty"`
}

// SettingNumber describes one of a Settings' numbers to every reader and encoder.
type SettingNumber struct {
	// Name is that of its column and of its JSON field.
	Name string
	// tag is the field's number in proto/report.proto.
	tag uint64
	// Min and Max are its range, which for an event's is that of TS 38.331 clause 6.3.2.
	Min, Max float32
	Field    func(*Settings) **float32
}

// SettingNumbers lists them.
var SettingNumbers = [...]SettingNumber{
	{"offset_db", 6, -15, 15, func(s *Settings) **float32 { return &s.OffsetDB }},
	{"hysteresis_db", 7, 0, 15, func(s *Settings) **float32 { return &s.HysteresisDB }},
	{"time_to_trigger_ms", 8, 0, 5120, func(s *Settings) **float32 { return &s.TimeToTriggerMS }},
	{"individual_offset_db", 9, -24, 24, func(s *Settings) **float32 { return &s.IndividualOffsetDB }},
	{"threshold1", 10, FloorRSRP, 40, func(s *Settings) **float32 { return &s.Threshold1 }},
	{"threshold2", 11, FloorRSRP, 40, func(s *Settings) **float32 { return &s.Threshold2 }},
	{"early_share", 15, 0, 1, func(s *Settings) **float32 { return &s.EarlyShare }},
	{"early_confidence", 16, 0.01, 1, func(s *Settings) **float32 { return &s.EarlyConfidence }},
}

// DefaultEarlyConfidence holds unless a row sets another.
const DefaultEarlyConfidence = 0.9

// IsInShare reports whether the first four bytes of the SHA-256 of the UE's id, as a fraction, are below the share.
// That has nothing to do with how the UE moves, so those left out are a fair sample, and a larger share only adds UEs.
func IsInShare(ue string, share float32) bool {
	sum := sha256.Sum256([]byte(ue))
	return float64(binary.BigEndian.Uint32(sum[:])) < float64(share)*(1<<32)
}

// Override takes each value that the other row has.
func (s *Settings) Override(other *Settings) {
	if other.Event != "" {
		s.Event = other.Event
	}
	if other.Quantity != nil {
		s.Quantity = other.Quantity
	}
	if other.Allowed != nil {
		s.Allowed = other.Allowed
	}
	if other.GuardedModel != "" {
		s.GuardedModel, s.Fallback = other.GuardedModel, other.Fallback
	}
	for _, number := range SettingNumbers {
		if value := *number.Field(other); value != nil {
			*number.Field(s) = value
		}
	}
}

// Validate checks the row's shape and ranges.
func (s *Settings) Validate() error {
	if err := firstOf(optionalID("cell", s.Cell), optionalID("neighbour", s.Neighbour), optionalID("guarded_model", s.GuardedModel)); err != nil {
		return err
	}
	for _, number := range SettingNumbers {
		value := *number.Field(s)
		if value != nil && !(*value >= number.Min && *value <= number.Max) {
			return fmt.Errorf("%s %v is outside %v to %v", number.Name, *value, number.Min, number.Max)
		}
	}
	isOfEvent := s.Event != "" || s.Quantity != nil || s.Threshold1 != nil || s.Threshold2 != nil
	switch {
	case !slices.Contains([]EventName{"", EventA3, EventA5, EventBoth, EventNone}, s.Event):
		return fmt.Errorf("event %.20q is not a3, a5, a3+a5 or none", s.Event)
	case s.Quantity != nil && int(*s.Quantity) >= len(Quantities):
		return fmt.Errorf("%s is unknown", s.Quantity)
	case (s.Threshold1 == nil) != (s.Threshold2 == nil):
		return errors.New("threshold1 and threshold2 go together")
	case s.Neighbour != "" && s.Neighbour == s.Cell:
		return errors.New("a cell is not its own neighbour")
	case s.Neighbour != "" && isOfEvent:
		return errors.New("the event, its quantity and its thresholds are the same for all neighbours, so their row must name none")
	case s.Neighbour != "" && (s.EarlyShare != nil || s.EarlyConfidence != nil):
		return errors.New("early_share and early_confidence are the same for all neighbours, so their row must name none")
	case s.Fallback && s.GuardedModel == "":
		return errors.New("fallback needs a guarded_model")
	case s.Neighbour == "" && (s.IndividualOffsetDB != nil || s.Allowed != nil):
		return errors.New("individual_offset_db and allowed need a neighbour")
	}
	return nil
}
