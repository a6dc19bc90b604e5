package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/explain"
	"eshop/predictor/model"
	"eshop/predictor/registry"
	"eshop/producers"
	"eshop/producers/replay"
	"eshop/schemas"
)

// ExplainFeed shows what PredictInto makes of one UE. The guard's decisions rest on all UEs, so the whole feed is played first.
func (p Predictor) ExplainFeed(ctx context.Context, source stage.Source, q explain.Question) (*explain.Explanation, error) {
	judge := p.judge(p.Model)
	decisions, err := predictor.Decisions(ctx, source, judge)
	if err != nil {
		return nil, err
	}
	return explain.Explain(ctx, producers.Only{Source: source, UEs: map[string]bool{q.UE: true}}, judge, decisions, q)
}

// ExplainStream plays one UE from the report stream, and sets the triggers that were sent beside that.
// Without a Model, it takes the one that those triggers name.
func (p Predictor) ExplainStream(ctx context.Context, log zerolog.Logger, conn *bus.Bus, q explain.Question) (*explain.Explanation, error) {
	var sent []schemas.Trigger
	err := conn.ReadOutput(ctx, schemas.Triggers, conn.Layout.PartitionOf(q.UE), func(message bus.Message) error {
		trigger, err := schemas.UnmarshalTrigger(message.Data)
		if err == nil && trigger.UE == q.UE {
			sent = append(sent, trigger)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	m := p.Model
	if m == nil && !p.isByRule() {
		m, err = modelAt(ctx, registry.Registry{Bus: conn}, sent, q.At)
		if err != nil {
			return nil, err
		}
	}
	source := &replay.Replay{Origin: replay.Stream(conn, log), Selection: replay.Selection{UEs: []string{q.UE}}}
	explanation, err := explain.Explain(ctx, source, p.judge(m), nil, q)
	if errors.Is(err, replay.ErrNothing) {
		return nil, fmt.Errorf("namespace %s holds no report of UE %q; 'eshop replay --archive' can bring back what has been purged", conn.Namespace, q.UE)
	} else if err != nil {
		return nil, err
	}
	explanation.SetSent(sent)
	return explanation, nil
}

// modelAt returns the model whose trigger is nearest to the time, or else the promoted one.
func modelAt(ctx context.Context, store registry.Registry, sent []schemas.Trigger, at schemas.Time) (*model.Model, error) {
	current, err := store.Current(ctx)
	if err != nil {
		return nil, err
	}
	id, nearest := current.Model, time.Duration(math.MaxInt64)
	for _, trigger := range sent {
		distance := trigger.Time.Sub(at).Abs()
		if trigger.Model != schemas.RuleID && distance < nearest {
			id, nearest = trigger.Model, distance
		}
	}
	if id == "" {
		return nil, nil
	}
	m, _, err := store.Find(ctx, id)
	if errors.Is(err, registry.ErrNotStored) {
		return nil, fmt.Errorf("the UE's triggers name model %s, which is not stored; give the --model that the predictors were given, with its flags", id)
	}
	return m, err
}
