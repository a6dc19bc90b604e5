package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"
)

// config is a YAML file of flag values. A key is a flag's name, for every command that has the
// flag, or a command's name, with more such keys under it. The command line and ESHOP_* variables win over it.
type config map[string]any

func loadConfig(file io.Reader) (kong.Resolver, error) {
	var values map[string]any
	err := yaml.NewDecoder(file).Decode(&values)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the config file: %w", err)
	}
	return config(values), nil
}

// Validate refuses unknown keys, so that a misspelt setting is not silently ignored.
func (c config) Validate(app *kong.Application) error {
	hasFlag := func(command *kong.Node, name string) bool {
		return slices.ContainsFunc(append(command.Leaves(false), command), func(leaf *kong.Node) bool {
			return slices.ContainsFunc(leaf.Flags, func(flag *kong.Flag) bool { return flag.Name == name })
		})
	}
	for _, key := range slices.Sorted(maps.Keys(c)) {
		section, isSection := c[key].(map[string]any)
		index := slices.IndexFunc(app.Children, func(command *kong.Node) bool {
			return isSection && command.Name == key || !isSection && hasFlag(command, key)
		})
		if index < 0 {
			return fmt.Errorf("the config file: %q is neither a flag nor a command with flags under it", key)
		}
		for name := range section {
			if !hasFlag(app.Children[index], name) {
				return fmt.Errorf("the config file: %s has no flag %q", key, name)
			}
		}
	}
	return nil
}

// Resolve implements kong.Resolver.
func (c config) Resolve(_ *kong.Context, parent *kong.Path, flag *kong.Flag) (value any, err error) {
	if inEnvironment(flag) {
		return nil, nil
	}
	command, _, _ := strings.Cut(parent.Node().Path(), " ")
	section, _ := c[command].(map[string]any)
	value = section[flag.Name]
	if value == nil {
		value = c[flag.Name]
	}
	switch value.(type) {
	case map[string]any:
		// This is the section of a command that has the same name as the flag.
		return nil, nil
	case nil, []any:
		return value, nil
	}
	// The value is passed as if it had been typed, so that each flag parses it in its usual way.
	return fmt.Sprint(value), nil
}

func inEnvironment(flag *kong.Flag) bool {
	return slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" })
}

// IsSet reports whether a flag has its value from the user, in any way, and not by default.
func IsSet(command *kong.Context, name string) bool {
	return slices.ContainsFunc(command.Path, func(step *kong.Path) bool { return step.Flag != nil && step.Flag.Name == name }) ||
		slices.ContainsFunc(command.Flags(), func(flag *kong.Flag) bool { return flag.Name == name && inEnvironment(flag) })
}
