package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rs/zerolog"

	"eshop/evaluation/evaluate"
	"eshop/internal/bus"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/monitor"
	"eshop/processors/labels"
	"eshop/producers/replay"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

const (
	// sampleBytes is about how much of the report stream a model is tried on.
	sampleBytes = 32 << 20
	// sampleSpan is long enough for each UE to have a history and some handovers.
	sampleSpan = 30 * time.Second
	// leastReports is the fewest from which it can be called unfit.
	leastReports = 200
	// leastHandovers is the fewest on which a model can be called worse.
	leastHandovers = 20
)

// CheckPromotion plays a challenger and the promoted model, which is nil for the rule, on the namespace's newest reports.
// It returns what it found, and fails if the challenger does not fit them or is clearly worse.
func CheckPromotion(ctx context.Context, log zerolog.Logger, conn *bus.Bus, challenger, holder *model.Model) (finding string, err error) {
	source, err := newestReports(ctx, log, conn)
	if err != nil {
		return "", err
	}
	data, err := corpus.Label(ctx, source, labels.DefaultMaxCountdown)
	switch {
	case errors.Is(err, replay.ErrNothing):
		return "there were no reports to try it on", nil
	case errors.Is(err, corpus.ErrAllEarly):
		return "it could not be tried, as every UE in the newest reports may be handed over early", nil
	case err != nil:
		return "", err
	}
	defer data.Close()
	decisions, err := monitor.ReadDecisions(ctx, conn)
	if err != nil {
		return "", err
	}
	finding, err = tryAgainst(ctx, challenger, holder, data.Episodes)
	if err == nil && holder != nil && len(decisions.Of(holder.ID)) > 0 {
		// To beat a model that the guard has set aside is not enough.
		finding, err = tryAgainst(ctx, challenger, nil, data.Episodes)
	}
	return finding, cmp.Or(data.Err(), err)
}

func tryAgainst(ctx context.Context, challenger, holder *model.Model, all corpus.Episodes) (finding string, err error) {
	theirs := Predictor{Preparation: &challenger.Preparation}.judge(holder)
	pairing, err := evaluate.Paired(ctx, predictor.ByModel(challenger), theirs, all)
	if err != nil {
		return "", err
	}
	misfit := describeMisfit(challenger, pairing.Unfit, all.Size().Reports)
	switch {
	case misfit != "":
		return "", fmt.Errorf("%w: most of the newest reports %s", ErrUnsuitable, misfit)
	case pairing.Handovers < leastHandovers:
		return fmt.Sprintf("the newest reports have only %d handovers to try it on", pairing.Handovers), nil
	}
	ours, other := pairing.Challenger, pairing.Holder
	finding = fmt.Sprintf("on the newest %d handovers it is ready for %.1f%%, holds targets for %.0f ms and wastes %.2f, against %.1f%%, %.0f ms and %.2f for %s alone",
		pairing.Handovers, 100*ours.Ready, ours.HeldMs, ours.Wasted, 100*other.Ready, other.HeldMs, other.Wasted, model.Name(holder))
	if isClearlyWorse(pairing, challenger.Ready) {
		return "", fmt.Errorf("%w: it is clearly worse; %s", ErrUnsuitable, finding)
	}
	return finding, nil
}

// ErrUnsuitable is why CheckPromotion refuses a model.
var ErrUnsuitable = errors.New("the model does not suit this namespace")

func describeMisfit(m *model.Model, unfit predictor.Unfit, reports int) string {
	if reports < leastReports || !unfit.IsMostOf(reports) {
		return ""
	}
	switch max(unfit.Event, unfit.Interval, unfit.Settings, unfit.Cell) {
	case unfit.Event:
		return "follow another event than it was trained for"
	case unfit.Interval:
		return "come at under half the rate that it was trained on"
	case unfit.Settings:
		return "have other event settings than it was trained for"
	}
	if m.Forest == nil {
		return "come from cells that it does not know"
	}
	return "come from cells, or at rates or timers, that it was not trained on"
}

// isClearlyWorse does not hold it against a model that it is less ready, if it meets its own goal: that is what makes it cheaper.
func isClearlyWorse(pairing evaluate.Pairing, goal float64) bool {
	const leastShortfall, dearer = 0.01, 0.1
	chance := 2 * evaluate.Goal{Handovers: pairing.Handovers}.StandardError(goal)
	missesGoal := goal-float64(pairing.Challenger.Ready) > max(leastShortfall, chance)
	isLessReady, isReadier := pairing.Ready.High < 0, pairing.Ready.Low > 0
	isDearer := pairing.CostMs.Low > dearer*pairing.Holder.HeldMs
	return missesGoal && isLessReady || isDearer && !isReadier
}

// newestReports is a sample of the end of the report streams. Where that would span too little time, it takes fewer shards for longer.
func newestReports(ctx context.Context, log zerolog.Logger, conn *bus.Bus) (*replay.Replay, error) {
	var bytes, bytesInSpan float64
	counts, ends := make([]uint64, conn.Layout.Streams), make([]uint64, conn.Layout.Streams)
	for number, stream := range conn.Streams[schemas.Reports] {
		info, err := conn.State(ctx, stream)
		if err != nil {
			return nil, err
		}
		state := info.State
		counts[number], ends[number] = state.Msgs, state.LastSeq
		bytes += float64(state.Bytes)
		bytesInSpan += float64(state.Bytes) * min(sampleSpan.Seconds()/max(state.LastTime.Sub(state.FirstTime).Seconds(), 1), 1)
	}
	oneShardEach := float64(conn.Layout.Shards) * sampleBytes
	window := min(max(bytesInSpan, sampleBytes), oneShardEach)
	shards := int(math.Round(oneShardEach / window))

	whole := replay.Stream(conn, log)
	sample := whole
	sample.Read = func(ctx context.Context, shard int, _ *replay.Selection, emit func(*schemas.Batch) error) error {
		if shard >= shards {
			return nil
		}
		stream := conn.Layout.Stream(shard)
		messages := uint64(math.Ceil(float64(counts[stream]) * window / max(bytes, 1)))
		var newest replay.Selection
		if messages < counts[stream] {
			newest.FromSequence = ends[stream] - messages + 1
		}
		return whole.Read(ctx, shard, &newest, emit)
	}
	return &replay.Replay{Origin: sample}, nil
}
