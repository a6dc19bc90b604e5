package tcn

import "golang.org/x/sys/cpu"

func vectorKernels() []kernel {
	var usable []kernel
	if cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VNNI {
		usable = append(usable, kernel{"avx512", quantiseAVX2, tileAVX512, addAVX512})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		usable = append(usable, kernel{"avx2", quantiseAVX2, tileAVX2, addAVX2})
	}
	return usable
}

//go:noescape
func quantiseAVX2(blocks []block, values []float32)

//go:noescape
func tileAVX512(t *tile)

//go:noescape
func tileAVX2(t *tile)

//go:noescape
func addAVX2(sum, a, b []float32, floor float32)

//go:noescape
func addAVX512(sum, a, b []float32, floor float32)
