package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/producers/scenario"
)

func TestThePeriodsFollowTheCarrierAndTheSSBPeriod(t *testing.T) {
	type periods struct {
		filter, qout, qin string
		overstates        bool
	}
	for file, want := range map[string]periods{
		"base: paper-los":                       {"400ms", "800ms", "400ms", false},
		"base: city":                            {"480ms", "1.6s", "800ms", false},
		"measurement: {ssb_period: 40ms}":       {"960ms", "3.2s", "1.6s", false},
		"radio: {carrier_ghz: 3.5}":             {"200ms", "200ms", "100ms", false},
		"base: city\nradio: {carrier_ghz: 3.5}": {"200ms", "200ms", "100ms", false},

		// A file's own values stand.
		"handover: {monitoring: {qout_window: 200ms, qin_window: 100ms}}": {"400ms", "200ms", "100ms", true},
		"radio: {carrier_ghz: 3.5}\nmeasurement: {filter_basis: 400ms}":   {"400ms", "200ms", "100ms", true},
	} {
		scene, err := scenario.Parse("mine", []byte(file))
		require.NoError(t, err)
		scene = scene.Complete()
		monitoring := scene.Handover.Monitoring
		got := periods{scene.Measurement.FilterBasis.String(), monitoring.QoutWindow.String(), monitoring.QinWindow.String(), scene.OverstatesFailures()}
		require.Equal(t, want, got, file)
	}
}
