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
	Prepare Action = "prepare" // prepare Target, or keep it prepared, until Expires
	Cancel  Action = "cancel"  // release Target now
)

// RuleID stands for a model's id in the triggers that no network decided.
const RuleID = "rule"

// Trigger tells the network to prepare or release one target cell for one UE.
// The UE's next A3 report or handover ends a preparation without a cancel.
type Trigger struct {
	Version int    `json:"version"`
	UE      string `json:"ue"`
	Time    Time   `json:"time"` // of the report that caused it
	Action  Action `json:"action"`
	Target  string `json:"target"`
	Expires Time   `json:"expires"` // for a cancel, equal to Time
	Serving string `json:"serving"`
	Model   string `json:"model"` // the id of the model that decided, or "rule"
}

// Validate checks the trigger's version and shape.
func (t *Trigger) Validate() error {
	err := firstOf(CheckVersion("trigger", t.Version), ValidateID("ue", t.UE), t.Time.Validate(),
		ValidateID("target", t.Target), optionalID("serving", t.Serving), ValidateID("model", t.Model))
	switch {
	case err != nil:
		return err
	case t.Action != Prepare && t.Action != Cancel:
		return fmt.Errorf("action %.20q is not prepare or cancel", t.Action)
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
	UE      string
	Time    Time
	TEF     float32  // seconds to T0
	Target  string   // the likeliest cell; empty if the report has no neighbour
	Chances []Chance // none without a model that gives them
}

// Chance is the probability that T0 is at most Within seconds away, or has just passed.
type Chance struct{ Within, Probability float32 }

// Outcome is how a preparation ended.
type Outcome string

// The outcomes.
const (
	Used       Outcome = "used"        // the UE asked for the cell, and it was ready
	UsedLate   Outcome = "late"        // the UE asked for it before the preparation time had passed
	PassedOver Outcome = "passed-over" // the UE asked for another cell
	Cancelled  Outcome = "cancelled"
	Expired    Outcome = "expired"
	CutOff     Outcome = "cut-off" // the UE's episode ended first
)

// Preparation is one target's time in reserve, renewals included.
type Preparation struct {
	UE, Target string
	Begin, End Time
	Outcome    Outcome
}
