package cli

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// LogFlags are in each program's grammar.
type LogFlags struct {
	Log      string `default:"text" enum:"text,json" help:"How to write the log: ${enum}."`
	LogLevel string `default:"info" enum:"debug,info,warn,error" help:"The least that is logged: ${enum}."`
}

// AfterApply is for kong. The variables take the choice to the trainer's process too.
func (f LogFlags) AfterApply() error {
	return errors.Join(os.Setenv("ESHOP_LOG", f.Log), os.Setenv("ESHOP_LOG_LEVEL", f.LogLevel))
}

func logsJSON() bool { return os.Getenv("ESHOP_LOG") == "json" }

// OnTerminal reports whether logs and progress are seen by a person as they come.
func OnTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) && !logsJSON() }

func (f LogFlags) logger() zerolog.Logger {
	output := zerolog.SyncWriter(os.Stderr)
	if zerolog.TimeFieldFormat = time.RFC3339Nano; f.Log != "json" {
		output = zerolog.ConsoleWriter{Out: output, TimeFormat: time.TimeOnly, NoColor: !OnTerminal()}
	}
	level, _ := zerolog.ParseLevel(cmp.Or(f.LogLevel, "info")) // the flag allows no other
	return zerolog.New(output).Level(level).With().Timestamp().Logger()
}
