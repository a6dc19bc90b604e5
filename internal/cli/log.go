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
	zerolog.TimeFieldFormat = time.RFC3339Nano
	stderr := zerolog.SyncWriter(os.Stderr)
	output := Escaping(stderr)
	if f.Log != "json" {
		output = zerolog.ConsoleWriter{Out: stderr, TimeFormat: time.TimeOnly, NoColor: !OnTerminal(), FormatPrepare: escapeFields}
	}
	level, _ := zerolog.ParseLevel(cmp.Or(f.LogLevel, "info")) // The flag allows only valid levels.
	return zerolog.New(output).Level(level).With().Timestamp().Logger()
}

// escapeFields comes before the console writer adds its colours, which are escape sequences too.
func escapeFields(fields map[string]any) error {
	for name, value := range fields {
		text, isText := value.(string)
		if isText {
			fields[name] = escape(text)
		}
	}
	return nil
}
