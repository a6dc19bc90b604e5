package main

import (
	"context"
	"errors"
	"path/filepath"

	"eshop/internal/storage"
	"eshop/pipeline"

	"github.com/rs/zerolog"
)

type archiveCommand struct {
	Out      string `placeholder:"DIR" help:"Where the Parquet files of raw reports go. Keep it apart from the labelled rows."`
	Triggers string `placeholder:"DIR" help:"Keep every trigger too, in Parquet files in this folder. With it, --out is optional."`
	workerFlags
}

func (c *archiveCommand) Run(ctx context.Context, log zerolog.Logger) error {
	if err := c.checkFolders(); err != nil {
		return err
	}
	return c.serveStage(ctx, log, pipeline.ArchiverName, func(worker pipeline.Worker) error {
		switch {
		case c.Triggers == "":
			return worker.Archive(ctx, c.Out)
		case c.Out == "":
			return worker.ArchiveTriggers(ctx, c.Triggers)
		}
		return worker.ArchiveBoth(ctx, c.Out, c.Triggers)
	})
}

// checkFolders keeps the two kinds of file apart, because a query over a folder reads every file under it.
func (c *archiveCommand) checkFolders() error {
	if c.Out == "" && c.Triggers == "" {
		return errors.New("give --out for the raw reports, --triggers for the triggers, or both")
	}
	if c.Out == "" || c.Triggers == "" {
		return nil
	}
	out, err := realPath(c.Out)
	if err != nil {
		return err
	}
	triggers, err := realPath(c.Triggers)
	if err != nil {
		return err
	}
	if isWithin(out, triggers) || isWithin(triggers, out) {
		return errors.New("--out and --triggers must be separate folders, with neither inside the other")
	}
	return nil
}

// realPath is absolute, and follows the links in as much of the path as exists.
func realPath(path string) (string, error) {
	path, err := storage.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := storage.EvalSymlinks(path)
	if err == nil || storage.Dir(path) == path {
		return resolved, err
	}
	parent, err := realPath(storage.Dir(path))
	return storage.Join(parent, filepath.Base(path)), err
}

func isWithin(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
