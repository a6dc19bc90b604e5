// Package cli is what eshop's two programs share: flag sources, logging, signals and exit codes.
// Of eshop it imports only storage.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"
	"github.com/willabides/kongplete"

	"eshop/internal/storage"
)

// Exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// ErrInterrupted is the cause of a command's context ending on Ctrl-C or SIGTERM.
var ErrInterrupted = errors.New("interrupted")

// IsInterruption reports whether err says no more than that the command was told to stop.
func IsInterruption(err error) bool {
	return errors.Is(err, ErrInterrupted) || errors.Is(err, context.Canceled)
}

// Reported is the exit code of a child process that has already printed its error.
type Reported int

func (r Reported) Error() string { return fmt.Sprintf("exit status %d", int(r)) }

// NewParser knows the flags' sources.
func NewParser(grammar any, options ...kong.Option) *kong.Kong {
	return kong.Must(grammar, append([]kong.Option{
		kong.DefaultEnvars("ESHOP"), kong.Configuration(loadConfig), kong.NamedMapper("files", kong.MapperFunc(takeFiles)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	}, options...)...)
}

// Main parses the arguments into grammar, runs the chosen command and returns the exit code.
// A command's Run method may take a context.Context and a zerolog.Logger.
func Main(grammar interface{ logger() zerolog.Logger }, options ...kong.Option) int {
	ctx, stop := interruptible()
	defer stop()
	parser := NewParser(grammar, append(options, kong.BindTo(ctx, (*context.Context)(nil)))...)
	// Complete exits the process if a shell is asking for completions.
	kongplete.Complete(parser)
	arguments := os.Args[1:]
	if len(arguments) == 0 && !parser.Model.Leaf() {
		arguments = []string{"--help"}
	}
	command, err := parser.Parse(arguments)
	if err == nil {
		err = cmp.Or(checkRepeats(command), checkPaths(command))
	} else {
		err = cmp.Or(checkConfigPath(err), err)
	}
	if storage.IsStoreFault(err) {
		return fail(err, exitFailure)
	}
	if err != nil {
		return fail(fmt.Errorf("%w (see --help)", err), exitUsage)
	}
	var reported Reported
	log := grammar.logger()
	log.Debug().Msgf("running %s", command.Command())
	storage.WaitForOutages(ctx, func(warning string) { log.Warn().Msg(warning) })
	err = command.Run(log)
	switch {
	case err == nil:
		return 0
	case errors.As(err, &reported):
		return int(reported)
	case ctx.Err() != nil && IsInterruption(err):
		return fail(ErrInterrupted, exitInterrupted)
	default:
		return fail(err, exitFailure)
	}
}

func fail(err error, code int) int {
	text := strings.Join(strings.FieldsFunc(err.Error(), func(r rune) bool { return r == '\n' }), "; ")
	if logsJSON() {
		new(LogFlags{Log: "json"}.logger()).Error().Int("exit", code).Msg(text)
	} else {
		fmt.Fprintln(os.Stderr, "eshop:", escape(text))
	}
	return code
}

// echo is how soon a second signal counts as the same one. A child process gets Ctrl-C both from the
// terminal and from its parent.
const echo = 500 * time.Millisecond

// interruptible ends the context on the first signal. A second one ends the process at once.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(ErrInterrupted)
		time.AfterFunc(echo, func() { signal.Stop(signals) })
	}()
	return ctx, func() { cancel(nil) }
}

func printJSON(output io.Writer, value any) error {
	encoder := json.NewEncoder(Escaping(output))
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// takeFiles lets one flag take every plain argument after it, as a shell's glob needs.
func takeFiles(ctx *kong.DecodeContext, target reflect.Value) error {
	for first := true; first || ctx.Scan.Peek().IsValue(); first = false {
		token, err := ctx.Scan.PopValue("file")
		if err != nil {
			return err
		}
		values, isList := token.Value.([]any)
		if !isList {
			values = []any{token.Value}
		}
		for _, value := range values {
			target.Set(reflect.Append(target, reflect.ValueOf(fmt.Sprint(value))))
		}
	}
	return nil
}

// Print writes a result to standard output: as JSON, or else as the text.
func Print(result any, text string, asJSON bool) error {
	return PrintTo(os.Stdout, result, text, asJSON)
}

// PrintTo is Print to any output.
func PrintTo(output io.Writer, result any, text string, asJSON bool) error {
	if asJSON {
		return printJSON(output, result)
	}
	_, err := fmt.Fprint(output, escape(text))
	return err
}
