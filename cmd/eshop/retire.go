package main

import (
	"context"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
)

type retireCommand struct {
	Stage string `arg:"" help:"Its name, as 'eshop status' has it."`
	busFlags
}

func (c *retireCommand) Run(ctx context.Context, log zerolog.Logger) error {
	c.mustExist = true
	return c.withExisting(ctx, log, func(connection *bus.Bus) error {
		if err := admin.Retire(ctx, connection, c.Stage); err != nil {
			return err
		}
		log.Info().Msgf("nothing waits any longer for the %s in namespace %s", c.Stage, connection.Namespace)
		return nil
	})
}

type deleteCommand struct {
	Name  string `arg:"" help:"The namespace."`
	Force bool   `env:"-" help:"Even if it has had reports that were no replay."`
	busFlags
}

func (c *deleteCommand) Run(ctx context.Context, log zerolog.Logger) error {
	c.Namespace, c.mustExist = c.Name, true
	return c.withExisting(ctx, log, func(connection *bus.Bus) error {
		if err := admin.Delete(ctx, connection, c.Force); err != nil {
			return err
		}
		log.Info().Msgf("deleted namespace %s", connection.Namespace)
		return nil
	})
}
