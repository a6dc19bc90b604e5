package cli

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
)

var (
	// pathPlaceholder finds the flags that name a file or a folder, by what their help calls the value.
	pathPlaceholder = regexp.MustCompile(`FILE|DIR|FEED|MODEL|PATH`)
	// urlScheme takes one slash, as in dbfs:/data, and at least two letters, so that C:/data is a path.
	urlScheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+):/`)
)

// checkPaths refuses what the system would take for a local folder with an odd name, such as s3: or ~.
// The values may have come from the command line, the environment or the config file.
func checkPaths(command *kong.Context) error {
	for _, flag := range command.Flags() {
		if !pathPlaceholder.MatchString(flag.PlaceHolder) {
			continue
		}
		if err := checkLocal(flag.Target); err != nil {
			return fmt.Errorf("--%s: %w", flag.Name, err)
		}
	}
	for _, step := range command.Path {
		if step.Positional == nil {
			continue
		}
		if err := checkLocal(step.Positional.Target); err != nil {
			return fmt.Errorf("<%s>: %w", step.Positional.Name, err)
		}
	}
	return nil
}

// checkLocal names only a URL's scheme, because the rest may hold a password.
func checkLocal(value reflect.Value) error {
	switch value.Kind() {
	case reflect.Pointer:
		return checkLocal(value.Elem())
	case reflect.Slice:
		for _, entry := range value.Seq2() {
			if err := checkLocal(entry); err != nil {
				return err
			}
		}
	case reflect.String:
		match := urlScheme.FindStringSubmatch(value.String())
		if match != nil {
			return fmt.Errorf("eshop reads and writes only local paths, not %s: URLs; mount the store, or copy the files", match[1])
		}
		if strings.HasPrefix(value.String(), "~/") {
			return errors.New("no shell has expanded the ~ in this path; write the home folder out")
		}
	default:
	}
	return nil
}
