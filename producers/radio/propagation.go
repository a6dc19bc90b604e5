// Package radio is the simulator's channel, after TR 38.901: path loss, the antenna panel and its
// beams, and random fields that are tied to place. It is pure, and imports nothing of eshop.
package radio

import "math"

// Link is the geometry and carrier of one path. Lengths are in metres.
type Link struct {
	CarrierGHz, SiteHeight, UEHeight float64
}

// PathLossUMi is the street-canyon loss in dB at a horizontal distance (TR 38.901 Table 7.4.1-1).
func (l Link) PathLossUMi(distance float64, lineOfSight bool) float64 {
	rise := l.SiteHeight - l.UEHeight
	range3D, carrier := math.Log10(math.Hypot(distance, rise)), math.Log10(l.CarrierGHz)
	breakpoint := 4 * (l.SiteHeight - 1) * (l.UEHeight - 1) * l.CarrierGHz / 0.3
	loss := 32.4 + 21*range3D + 20*carrier
	if distance > breakpoint {
		loss = 32.4 + 40*range3D + 20*carrier - 9.5*math.Log10(breakpoint*breakpoint+rise*rise)
	}
	if lineOfSight {
		return loss
	}
	return max(loss, 22.4+35.3*range3D+21.3*carrier-0.3*(l.UEHeight-1.5))
}

// Zenith is the direction from the site to a UE, in degrees: 90 is the horizon, and more is below it.
func (l Link) Zenith(distance float64) float64 {
	return 90 + Degrees(math.Atan2(l.SiteHeight-l.UEHeight, distance))
}

// Linear converts from dB.
func Linear(dB float64) float64 { return math.Exp(dB * (math.Ln10 / 10)) }

// Decibels converts to dB.
func Decibels(linear float64) float64 { return math.Log(linear) * (10 / math.Ln10) }

// Degrees converts from radians.
func Degrees(radians float64) float64 { return radians * (180 / math.Pi) }

func radians(degrees float64) float64 { return degrees * (math.Pi / 180) }
