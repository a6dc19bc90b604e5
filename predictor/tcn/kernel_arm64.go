package tcn

// Every arm64 processor has NEON.
func vectorKernels() []kernel { return []kernel{{"neon", quantiseNEON, tileNEON, addNEON}} }

func tileNEON(t *tile) {
	for row := range tileRows {
		rowNEON(t, &t.taps[0][row], &t.y[row*t.yStride])
	}
}

//go:noescape
func quantiseNEON(blocks []block, values []float32)

// rowNEON computes one of a tile's rows. first is that row's entry in the first tap.
//
//go:noescape
func rowNEON(t *tile, first *uintptr, y *float32)

//go:noescape
func addNEON(sum, a, b []float32, floor float32)
