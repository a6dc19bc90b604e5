package main

import (
	"context"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
)

type repartitionCommand struct {
	Count int `arg:"" help:"How many partitions it is to have: a multiple of its shards, up to 1024."`
	busFlags
}

func (c *repartitionCommand) Run(ctx context.Context, log zerolog.Logger) error {
	// ESHOP_PARTITIONS may have the old number or the new.
	c.mustExist, c.Partitions = true, 0
	return c.withExisting(ctx, log, func(connection *bus.Bus) error {
		if err := admin.Repartition(ctx, connection, c.Count); err != nil {
			return err
		}
		log.Info().Msgf("namespace %s has %d partitions", connection.Namespace, c.Count)
		return nil
	})
}
