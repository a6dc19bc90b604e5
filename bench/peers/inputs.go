//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"eshop/trainer/corpus"
)

// briefSteps are enough for a model that triggers sensibly. It is the compact TCN, which is what the peer runs.
const briefSteps = 400

// once runs the command unless the file that it makes is there.
func (b *bench) once(ctx context.Context, name, line string) (string, error) {
	if _, err := os.Stat(b.path(name)); err == nil {
		return name, nil
	}
	_, err := b.eshop(ctx, line+" --out "+name)
	return name, err
}

func (b *bench) link(name, target string) (string, error) {
	err := os.Symlink(target, b.path(name))
	if !os.IsExist(err) {
		return name, err
	}
	return name, nil
}

func (b *bench) simulated(ctx context.Context, ues, seed int, extension string) (string, error) {
	return b.once(ctx, fmt.Sprintf("ues-%d-seed-%d.%s", ues, seed, extension), fmt.Sprintf("simulate --ues %d --seed %d", ues, seed))
}

// feed is what eshop and its peers work on.
func (b *bench) feed(ctx context.Context) (string, error) {
	return b.referenceOrSimulated(ctx, "los-train.parquet", b.UEs, 1)
}

// testFeed has other UEs on the same site.
func (b *bench) testFeed(ctx context.Context) (string, error) {
	return b.referenceOrSimulated(ctx, "los-test.parquet", 100, 2)
}

// networkFeed has many cells, of which each report lists a few.
func (b *bench) networkFeed(ctx context.Context) (string, error) {
	if b.TestData == "" {
		return b.once(ctx, "city.parquet", fmt.Sprintf("simulate --scenario city --ues %d", b.UEs))
	}
	return b.link("metro-train.parquet", filepath.Join(b.TestData, "reference", "metro-train.parquet"))
}

func (b *bench) referenceOrSimulated(ctx context.Context, name string, ues, seed int) (string, error) {
	if b.TestData == "" {
		return b.simulated(ctx, ues, seed, "parquet")
	}
	return b.link(name, filepath.Join(b.TestData, "reference", name))
}

// rowsOf names the folder that labelled makes.
func rowsOf(feed string) string { return feed + ".rows" }

func (b *bench) labelled(ctx context.Context, feed string) (string, error) {
	return b.once(ctx, rowsOf(feed), "process --in "+feed)
}

// corpus must be closed.
func (b *bench) corpus(ctx context.Context, feed string) (*corpus.Corpus, error) {
	rows, err := b.labelled(ctx, feed)
	if err != nil {
		return nil, err
	}
	return corpus.Load(ctx, b.path(rows))
}

func (b *bench) size(ctx context.Context, feed string) (corpus.Size, error) {
	data, err := b.corpus(ctx, feed)
	if err != nil {
		return corpus.Size{}, err
	}
	defer data.Close()
	return data.Episodes.Size(), nil
}

// model is the user's, or else one that knows the feed's cells.
func (b *bench) model(ctx context.Context, feed string) (string, error) {
	if b.Model != "" {
		return b.link("given.safetensors", b.Model)
	}
	rows, err := b.labelled(ctx, feed)
	if err != nil {
		return "", err
	}
	return b.once(ctx, feed+".safetensors", fmt.Sprintf("train --preset compact --data %s --steps %d", rows, briefSteps))
}
