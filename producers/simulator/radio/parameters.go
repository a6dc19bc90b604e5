package radio

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// The large-scale parameters, in the order of clause 7.5, step 4.
const (
	// sf is the shadow fading in dB. A higher value means more power.
	sf = iota
	// k is the Rician K factor in dB.
	k
	// ds is log10 of the delay spread in seconds.
	ds
	// asd and asa are log10 of the azimuth spreads of departure and of arrival.
	asd
	asa
	// zsd and zsa are log10 of the zenith spreads of departure and of arrival.
	zsd
	zsa
	largeScale
)

// statistics is one column of Table 7.5-6, with the rows that other tables add to it.
type statistics struct {
	// The mean of zsd depends on the distance from the site, so zenithDeparture gives it instead.
	mean, sigma, distance [largeScale]float64
	correlation           map[[2]int]float64

	clusters     int
	delayScaling float64
	clusterASD   float64
	// azimuthScale and zenithScale come from Tables 7.5-2 and 7.5-4.
	azimuthScale, zenithScale float64
	// clusterDistance comes from Table 7.6.3.1-2.
	clusterDistance float64
}

// clusterShadowDB is the same in all four columns.
const clusterShadowDB = 3

func (l Link) statistics(lineOfSight bool) statistics {
	// The table's notes hold the frequency at 2 GHz or more in UMi, and at 6 GHz or more in UMa.
	f, g := math.Log10(1+max(l.CarrierGHz, 2)), math.Log10(max(l.CarrierGHz, 6))
	switch {
	case l.Environment == UMi && lineOfSight:
		return statistics{
			mean:     [...]float64{k: 9, ds: -7.28 - 0.18*f, asd: 1.21 - 0.05*f, asa: 1.66 - 0.07*f, zsa: 0.81 - 0.11*f},
			sigma:    [...]float64{4, 5, 0.39, 0.29 + 0.08*f, 0.26 + 0.021*f, 0.35, 0.29 - 0.03*f},
			distance: [...]float64{10, 15, 7, 8, 8, 12, 12},
			correlation: map[[2]int]float64{
				{sf, k}: 0.5, {sf, ds}: -0.4, {sf, asd}: -0.5, {sf, asa}: -0.4, {k, ds}: -0.7, {k, asd}: -0.2, {k, asa}: -0.3,
				{ds, asd}: 0.5, {ds, asa}: 0.8, {ds, zsa}: 0.2, {asd, asa}: 0.4, {asd, zsd}: 0.5, {asd, zsa}: 0.3,
			},
			clusters: 12, delayScaling: 3, clusterASD: 3, azimuthScale: 1.146, zenithScale: 1.104, clusterDistance: 12,
		}
	case l.Environment == UMi:
		return statistics{
			mean:     [...]float64{ds: -6.87 - 0.22*f, asd: 1.54 - 0.24*f, asa: 1.76 - 0.07*f, zsa: 0.92 - 0.03*f},
			sigma:    [...]float64{7.82, 0, 0.22 + 0.19*f, 0.33 + 0.1*f, 0.27 + 0.05*f, 0.35, 0.35 - 0.05*f},
			distance: [...]float64{13, 13, 10, 10, 9, 10, 10},
			correlation: map[[2]int]float64{
				{sf, ds}: -0.7, {sf, asa}: -0.4, {ds, asa}: 0.4, {ds, zsd}: -0.5, {asd, zsd}: 0.5, {asd, zsa}: 0.5, {asa, zsa}: 0.2,
			},
			clusters: 19, delayScaling: 2.1, clusterASD: 10, azimuthScale: 1.273, zenithScale: 1.184, clusterDistance: 15,
		}
	case lineOfSight:
		return statistics{
			mean:     [...]float64{k: 9, ds: -7.067 - 0.0794*g, asd: 0.92, asa: 1.76, zsa: 0.96},
			sigma:    [...]float64{4, 3.5, 0.57 + 0.026*g, 0.31, 0.19, 0.4, 0.15},
			distance: [...]float64{37, 12, 30, 18, 15, 15, 15},
			correlation: map[[2]int]float64{
				{sf, ds}: -0.4, {sf, asd}: -0.5, {sf, asa}: -0.5, {sf, zsa}: -0.8, {k, ds}: -0.4, {k, asa}: -0.2,
				{ds, asd}: 0.4, {ds, asa}: 0.8, {ds, zsd}: -0.2, {asd, zsd}: 0.5, {asa, zsd}: -0.3, {asa, zsa}: 0.4,
			},
			clusters: 12, delayScaling: 2.5, clusterASD: 3.58, azimuthScale: 1.146, zenithScale: 1.104, clusterDistance: 40,
		}
	}
	return statistics{
		mean:     [...]float64{ds: -6.47 - 0.134*g, asd: 1.09, asa: 2.04 - 0.25*g, zsa: 1.445 - 0.2856*g},
		sigma:    [...]float64{6, 0, 0.39, 0.44, 0.17 - 0.03*g, 0.49, 0.17},
		distance: [...]float64{50, 50, 40, 50, 50, 50, 50},
		correlation: map[[2]int]float64{
			{sf, ds}: -0.4, {sf, asd}: -0.6, {sf, zsa}: -0.4, {ds, asd}: 0.4, {ds, asa}: 0.6, {ds, zsd}: -0.5,
			{asd, asa}: 0.4, {asd, zsd}: 0.5, {asd, zsa}: -0.1,
		},
		clusters: 20, delayScaling: 2.3, clusterASD: 1.8, azimuthScale: 1.289, zenithScale: 1.178, clusterDistance: 50,
	}
}

// mixing turns independent values into ones with the table's cross-correlations. Shadow fading
// comes first, so it is left as it is and keeps its own decorrelation distance.
func (s *statistics) mixing() *mat.TriDense {
	correlation := mat.NewSymDense(largeScale, nil)
	for i := range largeScale {
		for j := i; j < largeScale; j++ {
			correlation.SetSym(i, j, s.correlation[[2]int{i, j}])
		}
		correlation.SetSym(i, i, 1)
	}
	var cholesky mat.Cholesky
	var lower mat.TriDense
	// The result needs no check, because LTo panics if a table is not positive definite.
	cholesky.Factorize(correlation)
	cholesky.LTo(&lower)
	return &lower
}

// zenithDeparture returns the mean of zsd, and how far the clusters leave below the direct path (Tables 7.5-7 and 7.5-8).
func (l Link) zenithDeparture(distance float64, lineOfSight bool) (mean, offset float64) {
	km, raised, g := distance/1000, l.UEHeight-1.5, math.Log10(max(l.CarrierGHz, 6))
	switch {
	case l.Environment == UMi && lineOfSight:
		return max(-0.21, 0.83-14.8*km+0.01*math.Abs(l.UEHeight-l.SiteHeight)), 0
	case l.Environment == UMi:
		return max(-0.5, 0.2-3.1*km+0.01*max(l.UEHeight-l.SiteHeight, 0)), -math.Pow(10, 3.3-1.5*math.Log10(max(distance, 10)))
	case lineOfSight:
		return max(-0.5, 0.75-2.1*km-0.01*raised), 0
	}
	exponent := (0.208*g-0.782)*math.Log10(max(distance, 25)) + 2.03 - 0.13*g - 0.07*raised
	return max(-0.5, 0.9-2.1*km-0.01*raised), 7.66*g - 5.96 - math.Pow(10, exponent)
}
