package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/predictor/registry"
	"eshop/schemas"
)

type tailCommand struct {
	Topic  string `arg:"" enum:"triggers,predictions,reports,datasets,rejects,promotions" help:"One of ${enum}."`
	All    bool   `help:"Print what is stored and exit, instead of following what is new."`
	Shadow string `env:"-" placeholder:"MODEL" help:"Print the triggers of the shadow predictor with this model, by its name or id, and not the live ones."`
	busFlags
}

func (c *tailCommand) Run(ctx context.Context, log zerolog.Logger) error {
	switch {
	case c.Shadow != "" && c.Topic != string(schemas.Triggers):
		return errors.New("a shadow has only triggers")
	case c.All && c.Topic == string(schemas.Predictions):
		return errors.New("predictions are not stored, so they can only be followed")
	}
	return c.withExisting(ctx, log, func(connection *bus.Bus) error {
		topic, err := c.topic(ctx, connection)
		if err != nil {
			return err
		}
		output, broken := bufio.NewWriter(os.Stdout), 0
		encoder := json.NewEncoder(cli.Escaping(output))
		encoder.SetEscapeHTML(false)
		show := func(message bus.Message) error {
			lines, err := c.decode(message.Data)
			if err != nil {
				broken++
				log.Error().Msgf("message %d is broken: %v", message.Sequence, err)
			}
			for _, line := range lines {
				if err := encoder.Encode(line); err != nil {
					return err
				}
			}
			return output.Flush()
		}
		if !c.All {
			err := follow(ctx, connection, topic, show)
			if ctx.Err() == nil {
				return err
			}
			return nil
		}
		err = connection.ReadAll(ctx, topic, show)
		if err != nil || broken == 0 {
			return err
		}
		return fmt.Errorf("broken messages left out: %d", broken)
	})
}

func (c *tailCommand) topic(ctx context.Context, connection *bus.Bus) (schemas.Topic, error) {
	if c.Shadow == "" {
		return schemas.Topic(c.Topic), nil
	}
	m, _, err := registry.Registry{Bus: connection}.Find(ctx, c.Shadow)
	if err != nil {
		return "", err
	}
	topic := schemas.ShadowOf(m.ID)
	return topic, connection.OpenShadow(ctx, topic)
}

// follow shows what is new.
func follow(ctx context.Context, connection *bus.Bus, topic schemas.Topic, show func(bus.Message) error) error {
	if topic == schemas.Predictions {
		return connection.Listen(ctx, topic, show)
	}
	return connection.FollowNew(ctx, topic, show)
}

func (c *tailCommand) decode(data []byte) (lines []any, err error) {
	var line any
	switch schemas.Topic(c.Topic) {
	case schemas.Reports:
		batch, err := schemas.UnmarshalBatch(data)
		if err != nil {
			return nil, err
		}
		for _, record := range batch.Records {
			lines = append(lines, schemas.VersionedRecord{Version: schemas.Version, Record: record})
		}
		return lines, nil
	case schemas.Triggers:
		line, err = schemas.UnmarshalTrigger(data)
	default:
		var raw json.RawMessage
		err = json.Unmarshal(data, &raw)
		line = raw
	}
	if err != nil {
		return nil, err
	}
	return []any{line}, nil
}
