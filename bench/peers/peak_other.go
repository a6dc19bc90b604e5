//go:build linux && !amd64

package main

func peakMultiplyAdds() float64 { return 0 }
