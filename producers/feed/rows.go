package feed

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"eshop/schemas"
)

// androidUnavailable is what Android's CellInfo gives for a level that it does not have.
const androidUnavailable = math.MaxInt32

// rowReader gives one file's rows their meaning.
type rowReader struct {
	*layout
	*assembler
	fileUE  string // for a file without a UE column
	current *instant

	hasLevels      bool
	servingUnheard string // a serving cell, as long as none has been among the measured ones
	servingHeard   bool
}

func (r *rowReader) read(row int) error {
	serving := r.serving.at(row)
	if name := r.event.at(row); name != "" {
		return r.readEvent(row, name, serving)
	}
	var now *instant
	for i := range r.slots {
		slot := &r.slots[i]
		level, cell := slot.rsrp.values[row], slot.cell.at(row)
		// Tools write 0, or a huge number, for a cell that they did not measure.
		heard := level != 0 && level != androidUnavailable && level >= schemas.MinRSRP
		if !heard && cell == "" && serving == "" {
			continue
		}
		if now == nil {
			var err error
			if now, err = r.instant(row); err != nil {
				return err
			}
			if err := now.report(serving); err != nil {
				return err
			}
		}
		if heard {
			if err := r.readLevel(row, now, slot, cell, float32(level)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rowReader) readLevel(row int, now *instant, slot *slot, cell string, level float32) error {
	if slot.cell == nil {
		cell = slot.fixedCell
	}
	beam := float64(slot.fixedBeam)
	if slot.beam != nil && !math.IsNaN(slot.beam.values[row]) {
		beam = slot.beam.values[row]
	}
	switch {
	case !schemas.ValidRSRP(level):
		return slot.rsrp.blame(fmt.Errorf("%v is not a level in dBm, which is negative; convert a reported index first", level))
	case cell == "":
		return slot.cell.blame(errors.New("a level has no cell"))
	case beam < noBeam || beam >= schemas.MaxBeams || beam != math.Trunc(beam):
		return fmt.Errorf("beam %v is not a whole number from 0 to %d", beam, schemas.MaxBeams-1)
	}
	r.hasLevels = true
	if !r.servingHeard && now.serving != "" {
		r.servingUnheard, r.servingHeard = now.serving, cell == now.serving
	}
	return r.measure(now, cell, int(beam), level)
}

func (r *rowReader) readEvent(row int, name, serving string) error {
	kind, err := eventKind(name)
	if err != nil {
		return r.event.blame(err)
	}
	target := r.target.at(row)
	if target == "" {
		return r.target.blame(fmt.Errorf("the %s event names no target cell", name))
	}
	now, err := r.instant(row)
	if err == nil {
		now.event(kind, serving, target)
	}
	return err
}

func eventKind(name string) (schemas.Kind, error) {
	switch strings.ToLower(name) {
	case "a3":
		return schemas.KindA3, nil
	case "a5":
		return schemas.KindA5, nil
	case "handover", "ho":
		return schemas.KindHandover, nil
	}
	return "", fmt.Errorf("%.40q is not A3, A5, handover or empty", name)
}

func (r *rowReader) instant(row int) (*instant, error) {
	ue, time := r.fileUE, r.time.values[row]
	if r.ue != nil {
		ue = r.ue.values[row]
	}
	switch {
	case r.current != nil && r.current.time == time && r.current.ue == ue:
		return r.current, nil
	case time == noTime:
		return nil, r.time.blame(errors.New("no value"))
	case ue == "":
		return nil, r.ue.blame(errors.New("no value"))
	}
	var err error
	r.current, err = r.at(ue, time)
	return r.current, err
}

// verdict catches the mistakes that no single row shows.
func (r *rowReader) verdict() error {
	switch {
	case !r.hasLevels:
		return errors.New("it holds no measurements")
	case r.servingUnheard != "" && !r.servingHeard:
		return fmt.Errorf("no report measures its serving cell (such as %q); serving and measured cells must be spelt alike", r.servingUnheard)
	}
	return nil
}
