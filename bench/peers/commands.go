//go:build linux

package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
)

const smallUEs = 4

const ingestParquet = "ingest FEED.parquet --store out/bus"

// commands use FEED for an input's name without its extension. Those with a store include their embedded broker.
var commands = []struct {
	title, line string
	setUp       []string
}{
	{"Start-up (`--help`)", "--help", nil},
	{"`simulate` to Parquet", "simulate --ues UES --out out/feed.parquet", nil},
	{"`inspect`", "inspect FEED.parquet", nil},
	{"`ingest`, Parquet", ingestParquet, nil},
	{"`ingest`, CSV", "ingest FEED.csv --store out/bus", nil},
	{"`ingest`, CSV in gzip", "ingest FEED.csv.gz --store out/bus", nil},
	{"`ingest`, JSON Lines", "ingest FEED.jsonl --store out/bus", nil},
	{"`process --in`", "process --in FEED.parquet --out out", nil},
	{"`predict --in`", "predict --in FEED.parquet --model MODEL --out out", nil},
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
	heading, inputs := "\n| Command |", []*strings.Replacer{}
	for _, ues := range []int{smallUEs, b.LargeUEs} {
		feed, err := b.inEveryFormat(ctx, ues)
		if err != nil {
			return err
		}
		size, err := b.size(ctx, feed+".parquet")
		if err != nil {
			return err
		}
		heading += fmt.Sprintf(" %d reports: wall | CPU |", size.Reports)
		inputs = append(inputs, strings.NewReplacer("FEED", feed, "UES", fmt.Sprint(ues), "MODEL", model))
	}
	fmt.Println(heading + "\n|---|---|---|---|---|")
	for _, command := range commands {
		row := "| " + command.title + " |"
		for _, input := range inputs {
			var setUp []string
			for _, line := range command.setUp {
				setUp = append(setUp, input.Replace(line))
			}
			used, err := b.timed(ctx, input.Replace(command.line), setUp...)
			if err != nil {
				return err
			}
			row += fmt.Sprintf(" %s | %s |", duration(used.wall), duration(used.cpu))
		}
		fmt.Println(row)
	}
	return nil
}

// inEveryFormat simulates one feed in each file format, and returns the name that the files share.
func (b *bench) inEveryFormat(ctx context.Context, ues int) (name string, err error) {
	for _, extension := range []string{"parquet", "jsonl", "csv"} {
		name, err = b.simulated(ctx, ues, 1, extension)
		if err != nil {
			return "", err
		}
	}
	return strings.TrimSuffix(name, ".csv"), compress(b.path(name))
}

func compress(path string) error {
	plain, err := os.Open(path)
	if err != nil {
		return err
	}
	defer plain.Close()
	file, err := os.Create(path + ".gz")
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(file)
	_, err = io.Copy(packed, plain)
	return cmp.Or(err, packed.Close(), file.Close())
}
