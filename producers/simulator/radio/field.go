package radio

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"
)

const (
	textureSide = 512
	// cellsPerDistance is the texture's resolution, so it repeats after 32 decorrelation distances.
	cellsPerDistance = 16
	// sharpening makes up for the detail that the grid and its interpolation lose, which would
	// leave the correlation at 0.38 where it should be 1/e.
	sharpening = 0.96
)

// texture is a periodic unit Gaussian surface with exponential correlation: that correlation's
// spectrum, with random phases. Every Field is a turned and shifted view of it.
var texture = sync.OnceValue(func() *[textureSide][textureSide]float32 {
	random, transform := rand.New(rand.NewPCG(38, 901)), fourier.NewCmplxFFT(textureSide)
	rows := make([][textureSide]complex128, textureSide)
	for i := range rows {
		for j := range rows[i] {
			waves := 2 * math.Pi * cellsPerDistance * sharpening * math.Hypot(transform.Freq(i), transform.Freq(j))
			root := math.Sqrt(1 + waves*waves)
			rows[i][j] = cmplx.Rect(1/(root*math.Sqrt(root)), 2*math.Pi*random.Float64())
		}
		rows[0][0] = 0 // The surface has a mean of zero.
		transform.Sequence(rows[i][:], rows[i][:])
	}
	values, column, squares := new([textureSide][textureSide]float32), make([]complex128, textureSide), 0.0
	for j := range values {
		for i := range column {
			column[i] = rows[i][j]
		}
		for i, value := range transform.Sequence(column, column) {
			values[j][i], squares = float32(real(value)), squares+real(value)*real(value)
		}
	}
	scale := float32(textureSide / math.Sqrt(squares))
	for j := range values {
		for i := range values[j] {
			values[j][i] *= scale
		}
	}
	return values
})

// Field is a unit Gaussian value at every place, so that two UEs at one spot see the same
// surroundings. Its correlation over a move of dx is exp(-dx/distance) (clauses 7.4.4 and 7.6.3.1).
type Field struct {
	texture *[textureSide][textureSide]float32
	// sine and cosine are those of the angle by which the texture is turned, scaled to texture cells per metre.
	sine, cosine     float64
	originX, originY float64
}

// NewField draws a field.
func NewField(random *rand.Rand, distance float64) Field {
	sine, cosine := math.Sincos(2 * math.Pi * random.Float64())
	scale := cellsPerDistance / distance
	return Field{texture(), scale * sine, scale * cosine, textureSide * random.Float64(), textureSide * random.Float64()}
}

// At blends the four nearest values of the texture.
func (f *Field) At(x, y float64) float64 {
	x, y = f.originX+f.cosine*x-f.sine*y, f.originY+f.sine*x+f.cosine*y
	left, bottom := math.Floor(x), math.Floor(y)
	u, v := x-left, y-bottom
	const wrap = textureSide - 1
	low, high, i, j := &f.texture[int(bottom)&wrap], &f.texture[(int(bottom)+1)&wrap], int(left)&wrap, (int(left)+1)&wrap
	blend := (1-v)*((1-u)*float64(low[i])+u*float64(low[j])) + v*((1-u)*float64(high[i])+u*float64(high[j]))
	// A blend varies less than its corners do. This restores that, to first order.
	return blend * (1 + 0.65/cellsPerDistance*(u*(1-u)+v*(1-v)))
}

// Uniform is At, made uniform between 0 and 1.
func (f *Field) Uniform(x, y float64) float64 { return math.Erfc(-f.At(x, y)/math.Sqrt2) / 2 }
