package cli

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"eshop/internal/storage"
)

var (
	// pathPlaceholder finds the flags that name a file or a folder, by what their help calls the value.
	pathPlaceholder = regexp.MustCompile(`FILE|DIR|FEED|MODEL|PATH`)
	// urlScheme takes one slash, as in dbfs:/data, and at least two letters, so that C:/data is a path.
	urlScheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+):/`)
	// localFlag finds the flags that cannot be in S3: a broker's store, and the files that libraries open.
	localFlag = regexp.MustCompile(`^(store|token-file|tls-.*|nats-.*)$`)
)

// checkPaths refuses what the system would take for a local folder with an odd name, such as gs: or ~.
// The values may have come from the command line, the environment or the config file.
func checkPaths(command *kong.Context) error {
	for _, flag := range command.Flags() {
		if !pathPlaceholder.MatchString(flag.PlaceHolder) {
			continue
		}
		if err := checkPath(flag.Target, !localFlag.MatchString(flag.Name)); err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
	}
	for _, step := range command.Path {
		if step.Positional == nil {
			continue
		}
		if err := checkPath(step.Positional.Target, true); err != nil {
			return fmt.Errorf("<%s>: %w", step.Positional.Name, err)
		}
	}
	return nil
}

// checkConfigPath is for a failed parse, as the parser opens the config file before checkPaths can see its path.
func checkConfigPath(failure error) error {
	parse, isParse := errors.AsType[*kong.ParseError](failure)
	if !isParse || parse.Context == nil {
		return nil
	}
	for _, flag := range parse.Context.Flags() {
		path, _ := parse.Context.FlagValue(flag).(kong.ConfigFlag)
		// The parser expands a ~ itself.
		if urlScheme.MatchString(string(path)) {
			return fmt.Errorf("--%s: %w", flag.Name, checkPath(reflect.ValueOf(path), false))
		}
	}
	return nil
}

// checkPath names only a URL's scheme, because the rest may hold a password.
func checkPath(value reflect.Value, mayBeRemote bool) error {
	switch value.Kind() {
	case reflect.Pointer:
		return checkPath(value.Elem(), mayBeRemote)
	case reflect.Slice:
		for _, entry := range value.Seq2() {
			if err := checkPath(entry, mayBeRemote); err != nil {
				return err
			}
		}
	case reflect.String:
		match := urlScheme.FindStringSubmatch(value.String())
		switch {
		case match != nil && !mayBeRemote:
			return fmt.Errorf("it takes only local paths, not %s: URLs", match[1])
		case storage.IsRemote(value.String()):
			return storage.Check(value.String())
		case match != nil:
			return fmt.Errorf("eshop reads and writes only local paths and s3://BUCKET/PREFIX, not this %s: URL", match[1])
		case strings.HasPrefix(value.String(), "~/"):
			return errors.New("no shell has expanded the ~ in this path; write the home folder out")
		}
	default:
	}
	return nil
}
