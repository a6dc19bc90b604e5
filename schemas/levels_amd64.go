package schemas

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasBMI2

// toWholeCodes reports whether all of at least one level have a code.
//
//go:noescape
func toWholeCodes(negated *byte, levels *float32, count int) bool

//go:noescape
func fromWholeCodes(levels *float32, negated *byte, count int)
