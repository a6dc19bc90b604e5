//go:build libtorch

package torch

// #include <stdlib.h>
import "C"

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/sugarme/gotch/libtch"
)

type tensor = libtch.Ctensor

// Codes of the shim.
const (
	intKind      = 3
	floatKind    = 6
	valueBytes   = 4
	sumReduction = 2
	cpuDevice    = -1
)

// scope owns the tensors of one step. After an error its operations do nothing, so that a
// computation reads straight through and is checked once, at close.
// libtorch's errors and gradient mode belong to the OS thread, which the caller must lock.
type scope struct {
	device int32
	owned  []tensor
	err    error
}

// do calls libtorch, unless an earlier call failed.
func (s *scope) do(call func()) {
	if s.err != nil {
		return
	}
	call()
	message := unsafe.Pointer(libtch.GetAndResetLastErr())
	if message != nil {
		firstLine, _, _ := strings.Cut(C.GoString((*C.char)(message)), "\n")
		C.free(message)
		s.err = errors.New("libtorch: " + firstLine)
	}
}

// op runs an operation that makes a tensor.
func (s *scope) op(call func(out *tensor)) (out tensor) {
	s.do(func() { call(&out) })
	if out != nil {
		s.owned = append(s.owned, out)
	}
	return out
}

func (s *scope) unary(call func(*tensor, tensor), x tensor) tensor {
	return s.op(func(out *tensor) { call(out, x) })
}

func (s *scope) binary(call func(*tensor, tensor, tensor), a, b tensor) tensor {
	return s.op(func(out *tensor) { call(out, a, b) })
}

func (s *scope) withScalar(call func(*tensor, tensor, libtch.Cscalar), x tensor, value float64) tensor {
	scalar := libtch.AtsFloat(value)
	defer libtch.AtsFree(scalar)
	return s.op(func(out *tensor) { call(out, x, scalar) })
}

// upload copies values to the device.
func upload[T float32 | int32](s *scope, values []T, kind int, shape ...int) tensor {
	host := s.op(func(out *tensor) {
		*out = libtch.AtTensorOfData(unsafe.Pointer(&values[0]), int64s(shape), uint(len(shape)), valueBytes, kind)
	})
	return s.op(func(out *tensor) { libtch.AtgTo(out, host, s.device) })
}

func (s *scope) upload(values []float32, shape ...int) tensor {
	return upload(s, values, floatKind, shape...)
}

func (s *scope) download(x tensor, count int) []float32 {
	values := make([]float32, count)
	s.do(func() { libtch.AtCopyData(x, unsafe.Pointer(&values[0]), uint(count), valueBytes) })
	return values
}

func (s *scope) view(x tensor, shape ...int) tensor {
	return s.op(func(out *tensor) { libtch.AtgView(out, x, int64s(shape), len(shape)) })
}

func (s *scope) permute(x tensor, order ...int) tensor {
	return s.op(func(out *tensor) { libtch.AtgPermute(out, x, int64s(order), len(order)) })
}

// columns is a range of the last dimension.
func (s *scope) columns(x tensor, first, count int) tensor {
	return s.op(func(out *tensor) { libtch.AtgNarrow(out, x, -1, int64(first), int64(count)) })
}

func (s *scope) sum(x tensor) tensor {
	return s.op(func(out *tensor) { libtch.AtgSum(out, x, floatKind) })
}

// split cuts a vector into views of the given sizes.
func (s *scope) split(x tensor, sizes []int) []tensor {
	parts := make([]tensor, len(sizes))
	s.do(func() {
		list := libtch.AtgSplitWithSizes(x, int64s(sizes), len(sizes), 0)
		if list != nil {
			copy(parts, unsafe.Slice(list, len(sizes)))
			C.free(unsafe.Pointer(list))
			s.owned = append(s.owned, parts...)
		}
	})
	return parts
}

// close frees the tensors, and returns the first error.
func (s *scope) close() error {
	for _, owned := range s.owned {
		libtch.AtFree(owned)
	}
	s.owned = nil
	return s.err
}

func int64s(values []int) []int64 {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return wide
}
