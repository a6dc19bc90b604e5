//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

const smallUEs = 4

// stale is a model that fails on the changed site. One that is trained briefly would leave the triggers to the rule.
const stale = "stale.safetensors"

const ingestParquet = "ingest FEED.parquet --store out/bus"

// commands have the placeholders of commandInput. Those with a store include their embedded broker.
var commands = []struct {
	title, line string
	setUp       []string
}{
	{"Start-up (`--help`)", "--help", nil},
	{"`simulate` to Parquet", "simulate --ues UES --out out/feed.parquet", nil},
	{"`inspect`", "inspect FEED.parquet", nil},
	{"`inspect`, RRC captures", "inspect CAPTURES", nil},
	{"`estimate`", "estimate FEED.parquet", nil},
	{"`ingest`, Parquet", ingestParquet, nil},
	{"`ingest`, CSV", "ingest FEED.csv --store out/bus", nil},
	{"`ingest`, CSV in gzip", "ingest FEED.csv.gz --store out/bus", nil},
	{"`ingest`, JSON Lines", "ingest FEED.jsonl --store out/bus", nil},
	{"`process --in`", "process --in FEED.parquet --out out", nil},
	{"The same with `--settings`", "process --in FEED.parquet --settings SETTINGS --out out", nil},
	{"The same from and to S3", "process --in BUCKET/FEED.parquet --out BUCKET/FEED", nil},
	{"`predict --in`", "predict --in FEED.parquet --model MODEL --out out", nil},
	{"The same with the general model", "predict --in FEED.parquet --model general --out out", nil},
	{"The same on a changed site, with `--no-guard`", "predict --in CHANGED --model " + stale + " --no-guard --out out", nil},
	{"The same with the guard, which trips on the larger", "predict --in CHANGED --model " + stale + " --out out", nil},
	{"`explain`", "explain --in FEED.parquet --model MODEL --ue FIRST", nil},
	{"`evaluate`", "evaluate --in FEED.parquet --model MODEL", nil},
	{"`evaluate --report`", "evaluate --in FEED.parquet --model MODEL --report out/report.html", nil},
	{"`archive --drain`", "archive --drain --store out/bus --out out/archive", []string{ingestParquet}},
	{"`replay`", "replay --store out/bus", []string{ingestParquet}},
}

func (b *bench) printCommands(ctx context.Context) error {
	// The model has seen the site, but not the UEs that it is timed on.
	training, err := b.simulated(ctx, 40, 3, "parquet")
	if err != nil {
		return err
	}
	model, err := b.model(ctx, training)
	if err != nil {
		return err
	}
	starter, err := filepath.Abs("testdata/v1/starter.safetensors")
	if err != nil {
		return err
	}
	if _, err := b.link(stale, starter); err != nil {
		return err
	}
	bucket, closeServer, err := b.serveS3(ctx)
	if err != nil {
		return err
	}
	defer closeServer()
	heading, inputs := "\n| Command |", []*strings.Replacer{}
	for _, ues := range []int{smallUEs, b.LargeUEs} {
		input, reports, err := b.commandInput(ctx, ues, model, bucket)
		if err != nil {
			return err
		}
		heading += fmt.Sprintf(" %d reports: wall | CPU |", reports)
		inputs = append(inputs, input)
	}
	fmt.Println(heading + "\n|---|---|---|---|---|")
	for _, command := range commands {
		row := "| " + command.title + " |"
		for _, input := range inputs {
			line := input.Replace(command.line)
			if strings.Contains(line, unavailable) {
				row += " Not run | |"
				continue
			}
			var setUp []string
			for _, before := range command.setUp {
				setUp = append(setUp, input.Replace(before))
			}
			used, err := b.timed(ctx, line, setUp...)
			if err != nil {
				return err
			}
			row += fmt.Sprintf(" %s | %s |", duration(used.wall), duration(used.cpu))
		}
		fmt.Println(row)
	}
	return nil
}
