package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Action is what a trigger asks of the network.
type Action string

// The actions.
const (
	// Prepare asks to prepare Target, or to keep it prepared, until Expires.
	Prepare Action = "prepare"
	// Cancel asks to release Target now.
	Cancel Action = "cancel"
	// HandOver asks to command the handover to Target as soon as that is prepared, without waiting for the UE's event report.
	// It is void after Expires. Only UEs that Settings.EarlyShare covers get it.
	HandOver Action = "handover"
)

// RuleID stands for a model's id in the triggers that no model decided.
const RuleID = "rule"

// Trigger tells the network to prepare or release one target cell for one UE.
// The UE's next A3 report or handover ends a preparation without a cancel.
type Trigger struct {
	Version int    `json:"version"`
	UE      string `json:"ue"`
	// Time is that of the report that caused the trigger.
	Time   Time   `json:"time"`
	Action Action `json:"action"`
	Target string `json:"target"`
	// Expires equals Time in a cancel.
	Expires Time   `json:"expires"`
	Serving string `json:"serving"`
	// Model is the id of the model that decided, or "rule".
	Model string `json:"model"`
}

// Validate checks the trigger's version and shape.
func (t *Trigger) Validate() error {
	err := firstOf(CheckVersion("trigger", t.Version), ValidateID("ue", t.UE), t.Time.Validate(),
		ValidateID("target", t.Target), optionalID("serving", t.Serving), ValidateID("model", t.Model))
	switch {
	case err != nil:
		return err
	case t.Action != Prepare && t.Action != Cancel && t.Action != HandOver:
		return fmt.Errorf("action %.20q is not prepare, cancel or handover", t.Action)
	case t.Expires < t.Time:
		return errors.New("it expires before its own time")
	}
	return nil
}

// UnmarshalTrigger decodes and validates a trigger from the bus.
func UnmarshalTrigger(data []byte) (Trigger, error) {
	var trigger Trigger
	if err := json.Unmarshal(data, &trigger); err != nil {
		return trigger, fmt.Errorf("not a JSON trigger: %w", err)
	}
	return trigger, trigger.Validate()
}

// Prediction is what the predictor expects, as of one report.
type Prediction struct {
	UE   string `json:"ue"`
	Time Time   `json:"time"`
	// TEF is the number of seconds to T0.
	TEF float32 `json:"tef"`
	// Target is the likeliest cell. It is empty if the report has no neighbour.
	Target string `json:"target,omitempty"`
	// Due is the chance that this report is the last at which Target can be prepared in time. A model triggers on it.
	// It and Chances are set only if there is a model that gives them.
	Due     float32  `json:"due,omitempty"`
	Chances []Chance `json:"chances,omitempty"`
}

// VersionedPrediction is a prediction as it is published on the bus.
type VersionedPrediction struct {
	Version int `json:"version"`
	Prediction
}

// Chance is the probability that T0 is at most Within seconds away, or has just passed.
type Chance struct {
	Within      float32 `json:"within"`
	Probability float32 `json:"probability"`
}

// Outcome is how a preparation ended.
type Outcome string

// The outcomes.
const (
	// Used means that the UE asked for the cell, and that it was ready.
	Used Outcome = "used"
	// UsedLate means that the UE asked for it before the preparation time had passed.
	UsedLate Outcome = "late"
	// PassedOver means that the UE asked for another cell.
	PassedOver Outcome = "passed-over"
	Cancelled  Outcome = "cancelled"
	Expired    Outcome = "expired"
	// CutOff means that the UE's episode ended first.
	CutOff Outcome = "cut-off"
)

// Preparation is one target's time in reserve, renewals included.
type Preparation struct {
	UE, Target string
	Begin, End Time
	Outcome    Outcome
}
