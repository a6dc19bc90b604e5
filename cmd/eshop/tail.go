package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/schemas"
)

type tailCommand struct {
	Topic string `arg:"" enum:"triggers,reports,datasets,rejects,promotions" help:"One of ${enum}."`
	All   bool   `help:"Print what is stored and exit, instead of following what is new."`
	busFlags
}

func (c *tailCommand) Run(ctx context.Context, log zerolog.Logger) error {
	return c.withExisting(ctx, log, func(connection *bus.Bus) error {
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
			last, err := connection.Last(ctx, schemas.Topic(c.Topic))
			if err == nil {
				err = connection.Follow(ctx, schemas.Topic(c.Topic), last.Sequence, show)
			}
			if ctx.Err() == nil {
				return err
			}
			return nil
		}
		err := connection.ReadAll(ctx, schemas.Topic(c.Topic), show)
		if err != nil || broken == 0 {
			return err
		}
		return fmt.Errorf("broken messages left out: %d", broken)
	})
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
