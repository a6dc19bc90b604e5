// Package radio is the simulator's channel, after TR 38.901 V19.4.0: path loss, clusters and blockage
// that are tied to place, the antenna panel and its beams, and what a UE measures of an SSB burst.
// It is pure, and imports nothing of eshop.
//
// Lengths are in metres and angles in degrees. Azimuths run anticlockwise from east (+x); a zenith
// angle of 90 is the horizon, and more is below it.
package radio

import "math"

// Environment is one of TR 38.901's scenarios.
type Environment string

// The environments.
const (
	// UMi is a street canyon, with sites below the roofs.
	UMi Environment = "umi"
	// UMa has its sites above the roofs.
	UMa Environment = "uma"
)

// SiteHeight is the environment's usual one (Table 7.2-1).
func (e Environment) SiteHeight() float64 {
	if e == UMa {
		return 25
	}
	return 10
}

// Link is all that path loss depends on but distance. The UE is below 13 m, where UMa's formulas begin to differ.
type Link struct {
	Environment                      Environment
	CarrierGHz, SiteHeight, UEHeight float64
}

// shortestDistance is where the formulas of Table 7.4.1-1 begin.
const shortestDistance = 10

// PathLoss is the loss in dB at a horizontal distance (Table 7.4.1-1).
func (l Link) PathLoss(distance float64, lineOfSight bool) float64 {
	distance = max(distance, shortestDistance)
	rise := l.SiteHeight - l.UEHeight
	range3D, carrier := math.Log10(math.Hypot(distance, rise)), math.Log10(l.CarrierGHz)
	base, slope, obstructed := 32.4, 21.0, 22.4+35.3*range3D+21.3*carrier-0.3*(l.UEHeight-1.5)
	if l.Environment == UMa {
		base, slope, obstructed = 28, 22, 13.54+39.08*range3D+20*carrier-0.6*(l.UEHeight-1.5)
	}
	loss := base + slope*range3D + 20*carrier
	breakpoint := 4 * (l.SiteHeight - 1) * (l.UEHeight - 1) / l.Wavelength()
	if distance > breakpoint {
		loss += (40 - slope) * (range3D - math.Log10(math.Hypot(breakpoint, rise)))
	}
	if lineOfSight {
		return loss
	}
	return max(loss, obstructed)
}

// LineOfSightChance is the share of places at that horizontal distance that see the site (Table 7.4.2-1).
func (l Link) LineOfSightChance(distance float64) float64 {
	near, reach := min(18/distance, 1), 36.0
	if l.Environment == UMa {
		reach = 63
	}
	return near + math.Exp(-distance/reach)*(1-near)
}

// Wavelength is the carrier's.
func (l Link) Wavelength() float64 { return 0.3 / l.CarrierGHz }

// Linear converts from dB.
func Linear(dB float64) float64 { return math.Exp(dB * (math.Ln10 / 10)) }

// Decibels converts to dB.
func Decibels(linear float64) float64 { return math.Log(linear) * (10 / math.Ln10) }

// Degrees converts from radians.
func Degrees(radians float64) float64 { return radians * (180 / math.Pi) }

// Radians converts from degrees.
func Radians(degrees float64) float64 { return degrees * (math.Pi / 180) }
