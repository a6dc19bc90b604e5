package bus

import (
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"eshop/schemas"
)

func TestANamespaceThatIsAcceptedKeepsToEveryLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	maybe := func(most int64) int64 { return random.Int64N(2) * random.Int64N(most) }
	accepted := 0
	for range 500 {
		l := limits{streams: int(maybe(80)), consumers: int(maybe(40)), streamBytes: maybe(1 << 28), needsSizes: random.IntN(2) == 0, freeBytes: maybe(1 << 31)}
		l.hasQuota = l.freeBytes > 0
		layout, sizes, err := l.fit(Config{Layout: schemas.Layout{Partitions: 16 << random.IntN(7)}})
		if err != nil {
			continue
		}
		accepted++
		b := &Bus{Namespace: "test", Layout: layout, limits: l, sizes: sizes}
		var streams int
		var total int64
		for _, topic := range append([]schemas.Topic{modelStore}, Topics...) {
			for number := range streamCount(topic, layout) {
				config := b.configOf(topic, number)
				size := LimitOf(&config)
				streams, total = streams+1, total+size
				require.True(t, !l.needsSizes || size > 0, config.Name)
				require.True(t, l.streamBytes == 0 || size <= l.streamBytes, config.Name)
			}
		}
		require.NoError(t, layout.Validate())
		require.True(t, l.streams == 0 || streams <= l.streams)
		require.True(t, l.consumers == 0 || layout.Shards <= l.consumers*layout.Streams)
		require.True(t, !l.hasQuota || total <= l.freeBytes)
	}
	require.Greater(t, accepted, 250)
}

func TestStorageIsCountedForEachReplicaOrByTier(t *testing.T) {
	tier := jetstream.Tier{ReservedStore: 100, Store: 150, Limits: jetstream.AccountLimits{MaxStore: 900}}
	require.EqualValues(t, 200, limitsOf(&jetstream.AccountInfo{Tier: tier}, 3).freeBytes)
	tiered := &jetstream.AccountInfo{Tiers: map[string]jetstream.Tier{"R3": tier}}
	require.EqualValues(t, 800, limitsOf(tiered, 3).freeBytes)
	require.ErrorContains(t, checkTiers(tiered, 3), "no tier R1")
	require.ErrorContains(t, checkTiers(tiered, 2), "no file storage in its tier R2")
}
