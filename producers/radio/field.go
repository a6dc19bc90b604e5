package radio

import (
	"math"
	"math/rand/v2"
)

// fieldCells is the side of a Field's grid. It repeats after that many correlation distances.
const fieldCells = 64

// Field is a smooth unit Gaussian value at every place, so that two UEs at one spot see the same
// surroundings (TR 38.901 clause 7.6.3.1). Its correlation falls to about 1/e at the given distance.
type Field struct {
	spacing float64
	values  [fieldCells * fieldCells]float64
}

// NewField draws a field.
func NewField(random *rand.Rand, correlationDistance float64) *Field {
	field := &Field{spacing: correlationDistance * 1.1}
	for i := range field.values {
		field.values[i] = random.NormFloat64()
	}
	return field
}

// At blends the four nearest grid values, and rescales the blend to unit variance.
func (f *Field) At(x, y float64) float64 {
	column, row := math.Floor(x/f.spacing), math.Floor(y/f.spacing)
	u, v := x/f.spacing-column, y/f.spacing-row
	value := func(across, up int) float64 {
		return f.values[((int(row)+up)&(fieldCells-1))*fieldCells+(int(column)+across)&(fieldCells-1)]
	}
	blend := (1-v)*((1-u)*value(0, 0)+u*value(1, 0)) + v*((1-u)*value(0, 1)+u*value(1, 1))
	return blend / math.Sqrt((u*u+(1-u)*(1-u))*(v*v+(1-v)*(1-v)))
}
