//go:build !amd64

package schemas

// With hasVectors false, the two functions are never called.
const hasVectors = false

var (
	toWholeCodes   func(negated *byte, levels *float32, count int) bool
	fromWholeCodes func(levels *float32, negated *byte, count int)
)
