package feed

import (
	"math"

	"eshop/schemas"
)

// Unit is how a feed writes its levels. Empty means dBm.
type Unit string

// The units that are not dBm. An index stands for the lower edge of its range.
const (
	NRIndex  Unit = "nr-index"  // TS 38.133 clause 10.1.6.1
	LTEIndex Unit = "lte-index" // TS 36.133 clause 9.1.4
)

const (
	// androidUnavailable is what Android's CellInfo gives for a value that it does not have.
	androidUnavailable = math.MaxInt32
	// strongest is far above what any phone reports, and below the -1 that some tools write for no value.
	strongest = -10
)

func (u Unit) isDBm() bool { return u != NRIndex && u != LTEIndex }

func isDBm(value float64) bool { return value >= schemas.MinRSRP && value <= strongest }

// level converts to dBm. Tools write NaN, a huge number, or in dBm 0, for a cell that they did not hear.
func (u Unit) level(value float64) (dBm float32, heard bool, err error) {
	if u.isDBm() && isDBm(value) {
		return float32(value), true, nil
	}
	if math.IsNaN(value) || float32(value) == androidUnavailable || value < schemas.MinRSRP {
		return 0, false, nil
	}
	lowest, highest, unheard := -157.0, 126.0, 127.0
	switch u {
	case NRIndex:
	case LTEIndex:
		lowest, highest, unheard = -141, 97, 255
	default:
		if value == 0 {
			return 0, false, nil
		} else if value > 0 {
			return 0, false, faultf("not a level", "%v is not a level in dBm, which is negative; for a reported index set --unit nr-index or lte-index", value)
		}
		return 0, false, faultf("not a level", "%v dBm is stronger than any phone reports; if it means no value, list it under missing in a mapping", value)
	}
	if value == unheard {
		return 0, false, nil
	} else if value < 0 || value > highest || value != math.Trunc(value) {
		return 0, false, faultf("not a level", "%v is not an %s, a whole number from 0 to %v; for dBm set --unit dbm", value, u, highest)
	}
	return float32(lowest + value), true, nil
}
