package trainer

import (
	"iter"

	"eshop/predictor/model"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

// steps yields each of an episode's rows with the number of steps that the model takes on it when serving.
func steps(card *model.Card, episode *corpus.Episode) iter.Seq2[*schemas.Row, int] {
	return func(yield func(*schemas.Row, int) bool) {
		var resampler model.Resampler
		for row := range episode.Rows(0, episode.Count) {
			if !yield(row, resampler.Next(card, row.Time, row.Serving)) {
				return
			}
		}
	}
}

func isRegular(card *model.Card, all corpus.Episodes) bool {
	for i := range all {
		for _, count := range steps(card, &all[i]) {
			if count != 1 {
				return false
			}
		}
	}
	return true
}

// resample returns the episodes with one row for each step, and what frees them.
func resample(card *model.Card, all corpus.Episodes) (_ corpus.Episodes, release func() error, err error) {
	if isRegular(card, all) {
		return all, func() error { return nil }, nil
	}
	stepped, err := corpus.Build(func(add func(*schemas.Row)) {
		for i := range all {
			handovers, last := all[i].Handovers, schemas.Time(-1)
			for row, count := range steps(card, &all[i]) {
				// A row's repeats are timed just before it, so that no two rows share a time.
				for early := schemas.Time(count - 1); early >= 0; early-- {
					if row.Time-early > last {
						step := *row
						step.Time, step.Handovers = row.Time-early, handovers
						handovers, last = nil, step.Time
						add(&step)
					}
				}
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return stepped.Episodes, func() error {
		defer stepped.Close()
		return stepped.Err()
	}, nil
}
