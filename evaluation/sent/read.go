package sent

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"eshop/internal/storage"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const (
	parquetMagic  = "PAR1"
	byteOrderMark = "\ufeff"
)

// read passes on the triggers of a Parquet file, of a folder of such, or of JSON Lines. It counts the folder's other Parquet files.
func read(ctx context.Context, path string, each func(schemas.Trigger)) (otherFiles int, err error) {
	var file storage.Reader = os.Stdin
	if path != Stdin {
		file, err = storage.Open(path)
		if err != nil {
			return 0, err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if info.IsDir() {
		return readFolder(ctx, path, each)
	}
	input := bufio.NewReader(file)
	start, _ := input.Peek(len(parquetMagic)) // Reading the lines meets any failure again.
	switch {
	case string(start) != parquetMagic:
		return 0, readLines(ctx, path, input, each)
	case path == Stdin || !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s: Parquet cannot be read from a pipe; give its file", path)
	}
	return 0, dataset.ReadTriggers(path, each)
}

func readFolder(ctx context.Context, folder string, each func(schemas.Trigger)) (otherFiles int, err error) {
	files, err := dataset.Files(folder)
	if err != nil {
		return 0, err
	}
	for _, file := range storage.ReadAhead(files) {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		holds, err := dataset.HoldsTriggers(file)
		if err != nil {
			return 0, err
		}
		if !holds {
			otherFiles++
			continue
		}
		if err := dataset.ReadTriggers(file, each); err != nil {
			return 0, err
		}
	}
	if otherFiles == len(files) {
		return 0, fmt.Errorf("%s holds no Parquet files of triggers; 'eshop predict --out' and 'eshop archive --triggers' write them", folder)
	}
	return otherFiles, nil
}

func readLines(ctx context.Context, path string, input io.Reader, each func(schemas.Trigger)) error {
	lines := bufio.NewScanner(input)
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark)))
		if len(line) == 0 {
			continue
		}
		trigger, err := schemas.UnmarshalTrigger(line)
		if err != nil {
			return fmt.Errorf("%s, line %d: %w; expected what 'eshop tail triggers --all' prints", path, number, err)
		}
		each(trigger)
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s is not a file of triggers, one to a line: %w", path, err)
	}
	return context.Cause(ctx)
}
