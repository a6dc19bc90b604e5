package feed

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"eshop/internal/storage"
	"eshop/internal/strictyaml"
	"eshop/producers/feed/assemble"
	"eshop/producers/feed/decode"
	"eshop/producers/feed/input"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/reject"
	"eshop/schemas"
)

//go:embed presets/*.yaml
var presets embed.FS

// LoadMapping returns the preset of that name, or else reads the YAML file. No name gives nil, which
// stands for eshop's own forms.
func LoadMapping(name string) (*Mapping, error) {
	if name == "" {
		return nil, nil
	}
	text, err := presets.ReadFile("presets/" + strings.ToLower(name) + ".yaml")
	if err != nil {
		text, err = readFile(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("mapping %q is neither a file nor a preset (%s)", name, strings.Join(Presets(), ", "))
	} else if err != nil {
		return nil, err
	}
	spec, err := mapping.ParseMapping(text)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", name, err)
	}
	return spec, nil
}

// Presets lists the built-in mappings.
func Presets() (names []string) {
	entries, _ := presets.ReadDir("presets")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// fittingPreset names one that finds levels at the start of the file, if any does.
func fittingPreset(ctx context.Context, s input.File) string {
	for _, name := range Presets() {
		preset, _ := LoadMapping(name) // A test loads every preset.
		to := decode.Target{Options: &Options{Mapping: preset}, Tally: new(Tally), Evidence: new(decode.Evidence), Sink: discard{}}
		_ = decode.WithFile(ctx, s, to, func(reader *decode.Decoder) error { // A failure means that it does not fit.
			_, err := reader.Next()
			return err
		})
		if to.Evidence.HasLevels {
			return name
		}
	}
	return ""
}

// discard is a sink that keeps nothing.
type discard struct{}

func (discard) Fragment(*assemble.Fragment) error   { return nil }
func (discard) Settings(schemas.Record, bool) error { return nil }
func (discard) Reject(schemas.Reject) error         { return nil }

// readFile reads no more than it takes to refuse a file that is too large.
func readFile(path string) ([]byte, error) {
	return storage.ReadFile(path, strictyaml.MaxBytes+1)
}

// LoadKey reads a key's file. No path gives nil.
func LoadKey(path string) (*Key, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return reject.NewKey(text, path)
}
