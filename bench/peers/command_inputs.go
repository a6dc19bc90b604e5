//go:build linux

package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"eshop/internal/testbed"
	"eshop/producers/feed/tshark"
)

// unavailable stands for an input that needs something which is not installed.
const unavailable = "UNAVAILABLE"

// commandInput makes the inputs of one size, and returns what fills them into a command's placeholders.
func (b *bench) commandInput(ctx context.Context, ues int, model, bucket string) (_ *strings.Replacer, reports int, err error) {
	feed, err := b.inEveryFormat(ctx, ues)
	if err != nil {
		return nil, 0, err
	}
	data, err := b.corpus(ctx, feed+".parquet")
	if err != nil {
		return nil, 0, err
	}
	defer data.Close()
	changed, err := b.once(ctx, feed+"-nlos.parquet", fmt.Sprintf("simulate --scenario paper-nlos --ues %d", ues))
	if err != nil {
		return nil, 0, err
	}
	captures, err := b.captures(ues == smallUEs)
	if err != nil {
		return nil, 0, err
	}
	if bucket != unavailable {
		_, err = b.eshop(ctx, fmt.Sprintf("simulate --ues %d --seed 1 --out %s/%s.parquet", ues, bucket, feed))
	}
	settings := feed + "-settings.csv"
	return strings.NewReplacer(
		"FEED", feed, "UES", fmt.Sprint(ues), "MODEL", model, "FIRST", data.Episodes[0].UE,
		"CHANGED", changed, "CAPTURES", captures, "SETTINGS", settings, "BUCKET", bucket,
	), data.Episodes.Size().Reports, cmp.Or(err, writeSettings(b.path(settings), 20*ues))
}

// writeSettings makes an operator's table, with ten neighbours for each of that many cells.
func writeSettings(path string, cells int) error {
	const neighbours = 10
	table := []byte("cell,neighbour,individual_offset_db\n")
	for cell := range cells {
		for step := 1; step <= neighbours; step++ {
			table = fmt.Appendf(table, "%d,%d,%d\n", cell, (cell+step)%cells, step%3-1)
		}
	}
	return os.WriteFile(path, table, 0o666)
}

// captures names one of a phone's rides, or the folder of all.
func (b *bench) captures(isOne bool) (string, error) {
	_, err := tshark.Find()
	hasTshark := err == nil
	if b.TestData == "" || !hasTshark {
		return unavailable, nil
	}
	folder, err := b.link("captures", filepath.Join(b.TestData, "feeds", "rail-nr", "rrc"))
	if isOne {
		return filepath.Join(folder, "ride-08.pcap"), err
	}
	return folder, err
}

// serveS3 starts SeaweedFS if it is installed, and points the commands at it.
func (b *bench) serveS3(ctx context.Context) (bucket string, closeServer func(), err error) {
	folder, err := os.MkdirTemp(b.bed.Folder, "s3-")
	if err != nil {
		return "", nil, err
	}
	server, err := testbed.StartS3(ctx, folder)
	if errors.Is(err, testbed.ErrNoWeed) {
		return unavailable, func() {}, nil
	} else if err != nil {
		return "", nil, err
	}
	b.bed.Env = append(b.bed.Env, testbed.S3Env(server.Address)...)
	bucket, err = server.NewBucket(ctx)
	if err != nil {
		server.Close()
	}
	return bucket, server.Close, err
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
