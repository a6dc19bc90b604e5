package schemas

import (
	"math"
	"slices"
)

// Real reports have whole levels, so eshop stores each as one byte of negated dBm wherever that loses nothing.

// WholeLevel undoes WholeCode.
func WholeLevel(negated byte) float32 { return wholeLevels[negated] }

var wholeLevels = func() (levels [256]float32) {
	for i := range levels {
		levels[i] = float32(-i) // Negating the float would give a negative zero.
	}
	return levels
}()

// WholeCode returns the level's byte, if it has one.
func WholeCode(level float32) (negated byte, isWhole bool) {
	// Adding 2^23 leaves a whole number in a float's lowest bits, which is quicker than converting it.
	const shift = 1 << 23
	negated = byte(math.Float32bits(shift - level))
	return negated, math.Float32bits(wholeLevels[negated]) == math.Float32bits(level)
}

// fewLevels take less time one by one than a call to a vector routine does.
const fewLevels = 3

// AppendWholeLevels appends each level's byte. It appends nothing unless all have one.
func AppendWholeLevels(to []byte, levels []float32) (_ []byte, areWhole bool) {
	all := slices.Grow(to, len(levels))[:len(to)+len(levels)]
	negated := all[len(to):][:len(levels)]
	if hasVectors && len(levels) > fewLevels {
		if !toWholeCodes(&negated[0], &levels[0], len(levels)) {
			return to, false
		}
		return all, true
	}
	for i, level := range levels {
		negated[i], areWhole = WholeCode(level)
		if !areWhole {
			return to, false
		}
	}
	return all, true
}

// WholeLevels undoes AppendWholeLevels.
func (a *Arena) WholeLevels(negated []byte) []float32 {
	levels := a.Levels(len(negated))
	if hasVectors && len(negated) > fewLevels {
		fromWholeCodes(&levels[0], &negated[0], len(negated))
		return levels
	}
	for i, level := range negated {
		levels[i] = wholeLevels[level]
	}
	return levels
}

// Weakness orders valid levels as whole numbers, the strongest first, as the bits of negative floats rise with their size.
// The least of some whole numbers is found without a branch, which on noisy levels the processor would often mispredict.
type Weakness uint32

// WeaknessOf takes a level below 0 dBm.
func WeaknessOf(level float32) Weakness { return Weakness(math.Float32bits(level)) }

// Level undoes WeaknessOf.
func (w Weakness) Level() float32 { return math.Float32frombits(uint32(w)) }
