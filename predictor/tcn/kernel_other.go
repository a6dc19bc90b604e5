//go:build !amd64 && !arm64

package tcn

func vectorKernels() []kernel { return nil }
