package main

import (
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
)

// eventFlagNames are the flags of the group Feed that the simulator takes too.
var eventFlagNames = []string{"event", "time-to-trigger", "hysteresis", "offset", "threshold1", "threshold2"}

// checkSourceFlags refuses the simulator's flags with a feed, and a feed's with the simulator. They would be ignored.
func checkSourceFlags(typed *kong.Context, hasFeed bool) error {
	for _, flag := range typedFlags(typed) {
		switch {
		case hasFeed && inGroup(flag, "Simulator, unless --in is given"):
			return fmt.Errorf("--%s is for the simulator, and cannot go with --in", flag.Name)
		case !hasFeed && inGroup(flag, "Feed") && !slices.Contains(eventFlagNames, flag.Name):
			return fmt.Errorf("--%s is for a feed, and needs --in", flag.Name)
		}
	}
	return nil
}

// checkRowFlags refuses the flags that say how to read and label raw reports.
func checkRowFlags(typed *kong.Context) error {
	for _, flag := range typedFlags(typed) {
		if flag.Name == "max-countdown" || inGroup(flag, "Feed") && flag.Name != "in" {
			return fmt.Errorf("--%s cannot go with labelled rows, which keep their own labels; give it the raw feed", flag.Name)
		}
	}
	return nil
}

// typedFlags are those on the command line itself. A variable or a file may hold flags for other commands.
func typedFlags(typed *kong.Context) (flags []*kong.Flag) {
	for _, step := range typed.Path {
		if step.Flag != nil && !step.Resolved {
			flags = append(flags, step.Flag)
		}
	}
	return flags
}

func inGroup(flag *kong.Flag, group string) bool { return flag.Group != nil && flag.Group.Key == group }
