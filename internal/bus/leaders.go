package bus

import (
	"cmp"
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// spreadLeaders gives each server its share of the report streams to lead. JetStream draws each leader by chance,
// and does not move one afterwards. A failure only leaves the load uneven.
func (b *Bus) spreadLeaders(ctx context.Context) {
	streams := b.Streams[schemas.Reports]
	if len(streams) == 1 || b.replicas == 1 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	for ctx.Err() == nil {
		var isSpread bool
		err := b.ifPermitted(ctx, func(ctx context.Context) error {
			moved, err := b.moveLeaders(ctx, streams)
			isSpread = moved == 0
			return err
		})
		if err == nil && isSpread {
			return
		}
		_ = Pause(ctx, RetryPause)
	}
	b.Logger.Debug().Msg("the leaders of the report streams may be spread unevenly")
}

// moveLeaders returns how many of the streams have been asked to change their leader, or have refused for now.
// Its choice does not depend on who leads, so commands that make a namespace at once agree on it.
func (b *Bus) moveLeaders(ctx context.Context, streams []jetstream.Stream) (moved int, err error) {
	led := map[string]int{}
	for _, stream := range streams {
		info, err := b.State(ctx, stream)
		if err != nil || info.Cluster == nil {
			return moved, err
		}
		servers := []string{info.Cluster.Leader}
		for _, replica := range info.Cluster.Replicas {
			if !replica.Offline {
				servers = append(servers, replica.Name)
			}
		}
		chosen := slices.MinFunc(servers, func(one, other string) int { return cmp.Or(led[one]-led[other], cmp.Compare(one, other)) })
		led[chosen]++
		if chosen == info.Cluster.Leader {
			continue
		}
		err = b.stepDown(ctx, info.Config.Name, chosen)
		if ctx.Err() != nil {
			// If the user may not move leaders, then none has been moved, which ends the attempts.
			return moved, err
		}
		moved++
	}
	return moved, nil
}
