package predictor_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/schemas"
)

// hasExpired asks about a trigger for a preparation that lasts 500 ms. Its times are in milliseconds.
func hasExpired(t require.TestingT, sink *predictor.TriggerSink, action schemas.Action, own, stored, now int) bool {
	trigger := schemas.Trigger{Version: schemas.Version, UE: "u", Time: fixture.At(own), Action: action, Target: "b", Expires: fixture.At(own), Model: "rule"}
	if action != schemas.Cancel {
		trigger.Expires = trigger.Time.Add(500 * time.Millisecond)
	}
	message, err := json.Marshal(&trigger)
	require.NoError(t, err)
	return sink.HasExpired(message, fixture.At(stored), fixture.At(now))
}

func TestOnlyTriggersOfNoUseExpire(t *testing.T) {
	sink := new(predictor.TriggerSink)
	require.False(t, hasExpired(t, sink, schemas.Cancel, 0, 5, 9000), "an earlier worker may have sent its prepare")
	require.True(t, hasExpired(t, sink, schemas.Prepare, 100, 105, 9000))
	require.True(t, hasExpired(t, sink, schemas.Cancel, 200, 205, 9000), "the gNB holds nothing")
	require.True(t, hasExpired(t, sink, schemas.Prepare, 8200, 8205, 9000))
	require.False(t, hasExpired(t, sink, schemas.Prepare, 8600, 8605, 9000), "a renewal that is in time")
	require.False(t, hasExpired(t, sink, schemas.Cancel, 8640, 8645, 9000), "the gNB holds the renewal")
}

func TestAnExpiredHandoverLeavesItsPreparationAlone(t *testing.T) {
	sink := new(predictor.TriggerSink)
	require.True(t, hasExpired(t, sink, schemas.HandOver, 100, 105, 9000))
	require.False(t, hasExpired(t, sink, schemas.Cancel, 200, 205, 9000), "an earlier worker may have sent its prepare")
	require.False(t, hasExpired(t, sink, schemas.HandOver, 8600, 8605, 9000))
}

func TestTriggersExpireOnlyIfTheirFeedKeepsRealTime(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		const hour = 3600_000
		offset, speed := rapid.IntRange(1, 1000).Draw(t, "hours")*hour, rapid.SampledFrom([]float64{0.1, 0.5, 1, 2, 1000}).Draw(t, "speed")
		sink := new(predictor.TriggerSink)
		for own := 0; own < 10_000; own += 40 {
			stored := offset + int(float64(own)/speed) + rapid.IntRange(0, 100).Draw(t, "jitter")
			has := hasExpired(t, sink, schemas.Prepare, own, stored, offset+hour)
			if speed != 1 || own > 2200 {
				require.Equal(t, speed == 1, has)
			}
		}
	})
}
