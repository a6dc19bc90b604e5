package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"eshop/internal/storage"
	"eshop/producers/feed"
	"eshop/trainer/exchange"
)

// These flags and arguments name files, in every command that has them.
var (
	outputFlags = []string{"out", "rejects", "report"}
	inputFlags  = []string{"in", "feed", "data", "settings", "mapping", "id-key-file", "scenario", "model", "weights", "features", "triggers", "config"}
)

// AfterApply refuses an output that is, by any path, a file that the command reads or another of its outputs.
// The error leaves the path out, as that may hold a subscriber's id.
func (*commands) AfterApply(typed *kong.Context) error {
	paths := pathsByFlag(typed)
	var outputs []string
	for _, flag := range outputFlags {
		for _, output := range paths[flag] {
			absolute, err := storage.Abs(output)
			if err != nil {
				return err
			}
			if slices.Contains(outputs, absolute) {
				return errors.New("two outputs are the same file; give each its own")
			}
			outputs = append(outputs, absolute)
			input, err := flagThatReads(output, paths)
			if err != nil {
				return err
			}
			if input != "" {
				return fmt.Errorf("--%s would overwrite the input given as %q; give it another path", flag, input)
			}
		}
	}
	return nil
}

func pathsByFlag(typed *kong.Context) map[string][]string {
	var values []*kong.Value
	for _, flag := range typed.Flags() {
		values = append(values, flag.Value)
	}
	if command := typed.Selected(); command != nil {
		values = append(values, command.Positional...)
	}
	paths := map[string][]string{}
	for _, value := range values {
		switch given := value.Target.Interface().(type) {
		case []string:
			paths[value.Name] = given
		case string, kong.ConfigFlag:
			if !value.Target.IsZero() {
				paths[value.Name] = []string{value.Target.String()}
			}
		}
	}
	// A folder of features stands for the files in it.
	if len(paths["features"]) > 0 {
		paths["features"] = exchange.Paths(paths["features"][0])
	}
	if typed.Command() == "model features" && len(paths["out"]) > 0 {
		paths["out"] = exchange.Paths(paths["out"][0])
	}
	return paths
}

func flagThatReads(output string, paths map[string][]string) (string, error) {
	output, written, err := existingFile(output)
	if written == nil {
		return "", err
	}
	isWritten := func(path string) bool {
		if path != feed.Stdin {
			return storage.SameFile(path, output)
		}
		read, err := os.Stdin.Stat()
		return err == nil && os.SameFile(read, written)
	}
	for _, flag := range inputFlags {
		files, err := feedFiles(paths[flag])
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(slices.Concat(paths[flag], files), isWritten) {
			return flag, nil
		}
	}
	return "", nil
}

// existingFile describes the file at the path, or returns nil if there is none. It also tries the cleaned path, as writing to
// new/../feed.csv makes the folder first, and returns the one that it has found.
func existingFile(path string) (string, os.FileInfo, error) {
	for _, tried := range slices.Compact([]string{path, storage.Clean(path)}) {
		info, err := storage.Stat(tried)
		if storage.IsStoreFault(err) {
			return "", nil, errors.Unwrap(err)
		}
		if err == nil && info.Mode().IsRegular() {
			return tried, info, nil
		}
	}
	return "", nil, nil
}
