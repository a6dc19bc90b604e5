package general

import (
	"context"
	"math"
	"slices"

	"eshop/internal/stage"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

// logging is how a feed is made from the simulator's reports.
type logging struct {
	// stride is how many simulated periods lie between two reports.
	stride int
	// noiseDB is added to each level, as a modem's own log has levels from before the filter that its events use.
	noiseDB float64
	// lossChance is that of a run of reports being lost.
	lossChance float64
}

func (d drawer) logging(stride int) logging {
	const noisyShare, lossyShare = 0.12, 0.12
	l := logging{stride: stride}
	if d.Float64() < noisyShare {
		l.noiseDB = d.between(0.5, 3.5)
	}
	if d.Float64() < lossyShare {
		l.lossChance = d.between(0, 0.04)
	}
	return l
}

// apply gives each row that it keeps the handovers up to the next.
func (l logging) apply(all corpus.Episodes, d drawer) (*corpus.Corpus, error) {
	const longestLoss = 5
	return corpus.Build(func(add func(*schemas.Row)) {
		for i := range all {
			episode := &all[i]
			var following [][]schemas.Handover
			for row := range episode.Rows(0, episode.Count) {
				following = append(following, row.Handovers)
			}
			index, next := 0, 0
			for row := range episode.Rows(0, episode.Count) {
				if index == next {
					next += l.stride
					if d.Float64() < l.lossChance {
						next += l.stride * (1 + d.IntN(longestLoss))
					}
					kept := *row
					kept.Handovers = slices.Concat(following[index:min(next, len(following))]...)
					l.addNoise(kept.Cells, d)
					add(&kept)
				}
				index++
			}
		}
	})
}

// addNoise moves a cell and its beams alike, by whole dB.
func (l logging) addNoise(cells []schemas.Cell, d drawer) {
	for i := 0; i < len(cells) && l.noiseDB > 0; i++ {
		noise := float32(math.Round(l.noiseDB * d.NormFloat64()))
		cells[i].RSRP += noise
		for beam := range cells[i].BeamRSRP {
			cells[i].BeamRSRP[beam] += noise
		}
	}
}

// untold is a source whose settings never say that a cell has no event. The trees thus learn to give up on a report that is long overdue.
type untold struct{ stage.Source }

func (u untold) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return u.Source.Produce(ctx, func(batch *schemas.Batch) error {
		for i := range batch.Records {
			record := &batch.Records[i]
			if record.Kind == schemas.KindSettings && record.Event == schemas.EventNone {
				record.Settings = new(*record.Settings)
				record.Event = ""
			}
		}
		return emit(batch)
	})
}
