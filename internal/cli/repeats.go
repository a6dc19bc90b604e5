package cli

import (
	"fmt"
	"reflect"

	"github.com/alecthomas/kong"
)

// checkRepeats refuses a flag of one value that is typed with two, because kong would silently keep the last.
func checkRepeats(command *kong.Context) error {
	earlier := map[*kong.Flag]*kong.Path{}
	for _, step := range command.Path {
		flag := step.Flag
		if flag == nil || step.Resolved || flag.IsCumulative() {
			continue
		}
		first := earlier[flag]
		if first == nil {
			earlier[flag] = step
		} else if !reflect.DeepEqual(valueAt(command, first), valueAt(command, step)) {
			return fmt.Errorf("--%s is given twice with different values, and takes only one", flag.Name)
		}
	}
	return nil
}

// valueAt parses the arguments again as far as a flag's, since kong keeps no earlier value.
func valueAt(command *kong.Context, step *kong.Path) any {
	end := len(command.Args) - len(step.Remainder())
	upToFlag, _ := kong.Trace(command.Kong, command.Args[:end]) // These arguments have parsed once already.
	return upToFlag.FlagValue(step.Flag)
}
