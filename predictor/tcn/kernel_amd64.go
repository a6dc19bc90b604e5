package tcn

import "golang.org/x/sys/cpu"

// Both kernels do the same fused operations in the same order, so their results are identical.
func vectorKernels() []kernel {
	var usable []kernel
	if cpu.X86.HasAVX512F {
		usable = append(usable, kernel{"avx512", tileAVX512, addAVX512})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		usable = append(usable, kernel{"avx2", tileAVX2, addAVX2})
	}
	return usable
}

//go:noescape
func tileAVX512(t *tile)

//go:noescape
func tileAVX2(t *tile)

//go:noescape
func addAVX2(sum, a, b []float32, floor float32)

//go:noescape
func addAVX512(sum, a, b []float32, floor float32)
