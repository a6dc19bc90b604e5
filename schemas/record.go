package schemas

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// Limits of one record.
const (
	MaxIDBytes = 256
	MaxCells   = 256
	// MaxBeams is the limit for each cell. Beam indices run from 0 to MaxBeams-1.
	MaxBeams   = 256
	MaxNumbers = 64
	// MinRSRP is far below any receiver, because simulators write such levels. Levels must also be below 0 dBm.
	MinRSRP = -1000
)

// FloorRSRP is the lowest level that NR can report, in dBm (TS 38.133 clause 10.1.6.1). It stands in for an unheard cell.
const FloorRSRP = -156

// Kind says what a record is.
type Kind string

// The kinds of record.
const (
	// KindReport holds what the UE measured.
	KindReport Kind = "report"
	// KindA3 is the UE's A3 report (TS 38.331 clause 5.5.4.4), which names Target.
	KindA3 Kind = "a3"
	// KindA5 is the UE's A5 report (clause 5.5.4.6), which also names Target.
	KindA5 Kind = "a5"
	// KindHandover says that Target now serves the UE.
	KindHandover Kind = "handover"
	// KindClose says that the UE has left, which ends its episode.
	KindClose Kind = "close"
	// KindSettings is a row of the settings table.
	KindSettings Kind = "settings"
)

// Record is one entry of the report stream. A UE's records travel in time order.
type Record struct {
	Kind Kind `json:"kind"`
	// UE may be empty only in a settings record.
	UE   string `json:"ue,omitempty"`
	Time Time   `json:"time"`
	// Serving is empty if the feed does not know the serving cell.
	Serving string `json:"serving,omitempty"`
	Target  string `json:"target,omitempty"`
	Cells   []Cell `json:"cells,omitempty"`
	// ServingCarrier is needed only if the report has the serving cell's id on two carriers, or not at all.
	ServingCarrier string `json:"serving_carrier,omitempty"`
	// Numbers are a report's further values of the UE's own, such as its speed or timing advance.
	Numbers map[string]float64 `json:"numbers,omitempty"`
	// Settings is set for KindSettings, and only then.
	*Settings
}

// IsForAll reports whether the record is for every UE, and so for every partition.
func (r *Record) IsForAll() bool { return r.Kind == KindSettings && r.UE == "" }

// IsLasting reports whether the record is settings that hold for as long as the namespace does.
func (r *Record) IsLasting() bool { return r.Kind == KindSettings && !r.UntilClose }

// VersionedRecord is a record on its own in JSON, with no batch to carry the version.
type VersionedRecord struct {
	Version int `json:"version"`
	Record
}

// Cell is one cell's measurement. Beams and BeamRSRP are parallel, and empty for a feed without beams.
type Cell struct {
	ID string `json:"cell"`
	// RSRP is in dBm. It is the strongest beam's level, unless the feed gives one for the cell.
	RSRP     float32   `json:"rsrp"`
	Beams    []int32   `json:"beams,omitempty"`
	BeamRSRP []float32 `json:"beam_rsrp,omitempty"`
	// Carrier names the cell's frequency, such as its ARFCN. A report may have one id on several carriers.
	Carrier string `json:"carrier,omitempty"`
	// Quality holds the other quantities, where they were measured.
	Quality []Level `json:"-"`
}

// BestBeam returns the strongest beam's index, the lowest of equals, or false for a cell without beams. The cell must be valid.
func (c *Cell) BestBeam() (beam int32, ok bool) {
	if len(c.Beams) == 0 {
		return 0, false
	}
	best, levels := uint64(math.MaxUint64), c.BeamRSRP[:len(c.Beams)]
	for i, beam := range c.Beams {
		best = min(best, uint64(WeaknessOf(levels[i]))<<32|uint64(uint32(beam)))
	}
	return int32(best), true
}

// Validate checks the record's shape and limits.
func (r *Record) Validate() error {
	if err := r.validate(); err != nil {
		return fmt.Errorf("%.20s record of UE %.40q: %w", r.Kind, r.UE, err)
	}
	return nil
}

func (r *Record) validate() error {
	if r.Kind == KindSettings || r.Settings != nil {
		return r.validateSettings()
	}
	var target error
	switch r.Kind {
	case KindA3, KindA5, KindHandover:
		target = ValidateID("target", r.Target)
	case KindReport, KindClose:
		if r.Target != "" {
			target = errors.New("only an event has a target")
		}
	default:
		return errors.New("unknown kind")
	}
	return firstOf(ValidateID("ue", r.UE), r.Time.Validate(), target, optionalID("serving", r.Serving), validateCells(r.Cells), r.validateContext())
}

func (r *Record) validateSettings() error {
	switch {
	case r.Kind != KindSettings || r.Settings == nil:
		return errors.New("a settings record, and no other, has settings")
	case r.Serving != "" || r.Target != "" || r.ServingCarrier != "" || len(r.Cells)+len(r.Numbers) > 0:
		return errors.New("settings name their cell and neighbour, and hold no measurement")
	}
	if r.UntilClose && r.UE == "" {
		return errors.New("until_close needs a ue")
	}
	return firstOf(optionalID("ue", r.UE), r.Time.Validate(), r.Settings.Validate())
}

func (r *Record) validateContext() error {
	if err := optionalID("serving_carrier", r.ServingCarrier); err != nil {
		return err
	}
	if r.ServingCarrier == "" && isOnTwoCarriers(r.Cells, r.Serving) {
		return fmt.Errorf("its serving cell %q is measured on two carriers; serving_carrier must say which serves", r.Serving)
	}
	return validateNumbers(r.Numbers)
}

// isOnTwoCarriers is false if one of them is unnamed, as that is then the serving cell's.
func isOnTwoCarriers(cells []Cell, id string) bool {
	count := 0
	for i := range cells {
		if cells[i].Carrier != "" && cells[i].ID == id {
			count++
		}
	}
	return count > 1 && !slices.ContainsFunc(cells, func(cell Cell) bool { return cell.ID == id && cell.Carrier == "" })
}

func validateNumbers(numbers map[string]float64) error {
	if len(numbers) == 0 {
		return nil
	} else if len(numbers) > MaxNumbers {
		return fmt.Errorf("%d numbers; the limit is %d", len(numbers), MaxNumbers)
	}
	for name, value := range numbers {
		if err := ValidateID("a number's name", name); err != nil {
			return err
		} else if math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("number %q is %v", name, value)
		}
	}
	return nil
}

// ValidateID checks an opaque UE or cell id; field names it in the error.
func ValidateID(field, id string) error {
	switch {
	case isShortASCII(id):
	case id == "":
		return fmt.Errorf("%s is empty", field)
	case len(id) > MaxIDBytes:
		return fmt.Errorf("%s is %d bytes long; the limit is %d", field, len(id), MaxIDBytes)
	case !utf8.ValidString(id):
		return fmt.Errorf("%s %q is not UTF-8 text", field, id)
	}
	return nil
}

// isShortASCII holds for nearly every id, and is quicker to tell than valid UTF-8.
func isShortASCII(id string) bool {
	if id == "" || len(id) > 16 {
		return false
	}
	var bits byte
	for i := range len(id) {
		bits |= id[i]
	}
	return bits < utf8.RuneSelf
}

// ValidRSRP reports whether level can be a measurement in dBm. NaN cannot.
func ValidRSRP(level float32) bool { return level >= MinRSRP && level < 0 }

// areValidRSRPs needs no branch for each level, because the bits of negative floats rise with their magnitude.
func areValidRSRPs(levels []float32) bool {
	const nearestToZero = 1<<31 + 1
	var furthest uint32
	for _, level := range levels {
		furthest = max(furthest, math.Float32bits(level)-nearestToZero)
	}
	return furthest <= math.Float32bits(MinRSRP)-nearestToZero
}

func optionalID(field, id string) error {
	if id == "" {
		return nil
	}
	return ValidateID(field, id)
}

func validateCells(cells []Cell) error {
	if len(cells) > MaxCells {
		return fmt.Errorf("%d cells; the limit is %d", len(cells), MaxCells)
	}
	for i := range cells {
		cell := &cells[i]
		if err := ValidateID("cell", cell.ID); err != nil {
			return err
		}
		for j := range cells[:i] {
			if cells[j].ID == cell.ID && cells[j].Carrier == cell.Carrier {
				return fmt.Errorf("cell %q appears twice", cell.ID)
			}
		}
		err := cell.validateLevels()
		if err == nil && cell.Carrier != "" {
			err = ValidateID("carrier", cell.Carrier)
		}
		if err == nil && len(cell.Quality) > 0 {
			err = cell.validateQuality()
		}
		if err != nil {
			return fmt.Errorf("cell %q: %w", cell.ID, err)
		}
	}
	return nil
}

func (c *Cell) validateLevels() error {
	if !ValidRSRP(c.RSRP) {
		return fmt.Errorf("RSRP %v is not a level in dBm", c.RSRP)
	}
	if len(c.Beams) != len(c.BeamRSRP) {
		return fmt.Errorf("%d beams but %d levels", len(c.Beams), len(c.BeamRSRP))
	}
	if AreFirstBeams(c.Beams) && areValidRSRPs(c.BeamRSRP) {
		return nil
	}
	var seen [MaxBeams]bool
	for i, beam := range c.Beams {
		switch {
		case beam < 0 || beam >= MaxBeams:
			return fmt.Errorf("beam %d is outside 0 to %d", beam, MaxBeams-1)
		case seen[beam]:
			return fmt.Errorf("beam %d appears twice", beam)
		case !ValidRSRP(c.BeamRSRP[i]):
			return fmt.Errorf("beam %d: RSRP %v is not a level in dBm", beam, c.BeamRSRP[i])
		}
		seen[beam] = true
	}
	return nil
}

// firstOf keeps an error to one line, which errors.Join would not.
func firstOf(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
