package predictor

import (
	"bytes"
	"encoding/json"
	"slices"

	"eshop/schemas"
)

// TriggerSink hands a partition's triggers to the bus as soon as there are any. It is a stage.Sink, and stage.Expiring.
type TriggerSink struct {
	// Observe, if set, also sees each output. It is told of an output again if its commit is lost.
	Observe func(Output)
	lines   bytes.Buffer
	// unsealed counts the lines.
	unsealed int
	expiry   expiry
}

// Add encodes the output's triggers, one JSON object a line.
func (s *TriggerSink) Add(output Output) error {
	for i := range output.Triggers {
		encoder := json.NewEncoder(&s.lines)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(&output.Triggers[i]); err != nil {
			return err
		}
	}
	s.unsealed += len(output.Triggers)
	if s.Observe != nil {
		s.Observe(output)
	}
	return nil
}

// Due is true for any trigger: it is worth something only for some milliseconds.
func (s *TriggerSink) Due() bool { return s.lines.Len() > 0 }

// Seal returns the triggers themselves, so that the commit stores them.
func (s *TriggerSink) Seal() ([]byte, error) {
	defer s.Discard(false)
	return append([]byte(nil), s.lines.Bytes()...), nil
}

// Reveal splits a receipt into one message per trigger.
func (*TriggerSink) Reveal(receipt []byte) ([][]byte, error) {
	return slices.Collect(bytes.SplitSeq(bytes.TrimSuffix(receipt, []byte("\n")), []byte("\n"))), nil
}

// Claimed has nothing to clear away.
func (*TriggerSink) Claimed() {}

// Discard drops the triggers that were not sealed.
func (s *TriggerSink) Discard(bool) {
	s.lines.Reset()
	s.unsealed = 0
}

// Unsealed counts the triggers that have been added since the last Seal.
func (s *TriggerSink) Unsealed() int { return s.unsealed }

// HasExpired is false for a trigger that may still be of use.
func (s *TriggerSink) HasExpired(message []byte, stored, now schemas.Time) bool {
	if now.Sub(stored) < shortestLife {
		s.expiry = expiry{}
		return false
	}
	trigger, err := schemas.UnmarshalTrigger(message)
	return err == nil && s.expiry.hasExpired(&trigger, stored, now)
}
