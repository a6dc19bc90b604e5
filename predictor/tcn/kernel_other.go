//go:build !amd64

package tcn

func vectorKernels() []kernel { return nil }
