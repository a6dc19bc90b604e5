//go:build linux

// Package testbed runs eshop, NATS and S3 as real processes on loopback, for the fault suite, the deployment's
// tests and the benchmarks. It needs Linux and Go. It imports nothing of eshop.
package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The programs that Build makes.
const (
	Eshop = "eshop"
	NATS  = "nats-server"
)

var sources = map[string]string{Eshop: "eshop/cmd/eshop", NATS: "github.com/nats-io/nats-server/v2"}

// Build compiles both into the folder, with those flags of 'go build'.
func Build(ctx context.Context, folder string, flags ...string) error {
	return errors.Join(BuildOne(ctx, folder, Eshop, flags...), BuildOne(ctx, folder, NATS, flags...))
}

// BuildOne is Build for the program of that name.
func BuildOne(ctx context.Context, folder, name string, flags ...string) error {
	arguments := slices.Concat([]string{"build", "-o", filepath.Join(folder, name)}, flags, []string{sources[name]})
	output, err := exec.CommandContext(ctx, "go", arguments...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("building %s: %w: %s", name, err, output)
	}
	return nil
}

// Bed is a folder in which programs run. It must be closed.
type Bed struct {
	Programs, Folder string
	Env              []string

	lock    sync.Mutex
	started []*Process
}

// Process is a program that has been started.
type Process struct {
	*exec.Cmd
	Ended chan struct{}

	lock   sync.Mutex
	output bytes.Buffer
	// grown is closed at the next write.
	grown chan struct{}
}

// Start gives the program those variables, beside the bed's. One that cannot start has ended, with the cause as its output.
func (b *Bed) Start(program string, arguments []string, env ...string) *Process {
	p := &Process{Cmd: exec.CommandContext(context.Background(), filepath.Join(b.Programs, program), arguments...), Ended: make(chan struct{}), grown: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = b.Folder, append(append(os.Environ(), b.Env...), env...), p, p
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	b.lock.Lock()
	defer b.lock.Unlock()
	b.started = append(b.started, p)
	err := p.Start()
	go func() {
		defer close(p.Ended)
		if err != nil {
			_, _ = fmt.Fprintln(p, err)
		}
		_ = p.Wait() // ProcessState tells how it ended.
	}()
	return p
}

// Eshop starts a command line, which is split at spaces.
func (b *Bed) Eshop(line string, env ...string) *Process {
	return b.Start(Eshop, strings.Fields(line), env...)
}

// Close kills what still runs.
func (b *Bed) Close() {
	for _, p := range b.Processes() {
		p.Kill()
	}
}

// Processes lists all that it has started.
func (b *Bed) Processes() []*Process {
	b.lock.Lock()
	defer b.lock.Unlock()
	return append([]*Process(nil), b.started...)
}

func (p *Process) Write(text []byte) (int, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	close(p.grown)
	p.grown = make(chan struct{})
	return p.output.Write(text)
}

// Log is both of its outputs so far.
func (p *Process) Log() string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.output.String()
}

// Await returns the first match in its output.
func (p *Process) Await(ctx context.Context, pattern string) (string, error) {
	for wanted, hasEnded := regexp.MustCompile(pattern), false; ; {
		p.lock.Lock()
		match, grown := string(wanted.Find(p.output.Bytes())), p.grown
		p.lock.Unlock()
		if match != "" {
			return match, nil
		} else if hasEnded || ctx.Err() != nil {
			return "", fmt.Errorf("%s never said %q, but:\n%s", p.Args, pattern, p.Log())
		}
		select {
		case <-grown:
		case <-p.Ended:
			hasEnded = true
		case <-ctx.Done():
		}
	}
}

// PID is of one that has started.
func (p *Process) PID() int { return p.Process.Pid }

// Signal does nothing to one that has ended.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Process != nil {
		_ = p.Process.Signal(signal)
	}
}

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.Ended
}

// Stop asks it to, and is then like Succeed.
func (p *Process) Stop(ctx context.Context) error {
	p.Signal(syscall.SIGTERM)
	return p.Succeed(ctx)
}

// Succeed waits for it to exit with 0.
func (p *Process) Succeed(ctx context.Context) error {
	select {
	case <-p.Ended:
		if p.ProcessState == nil || !p.ProcessState.Success() {
			return fmt.Errorf("%s: %s:\n%s", p.Args, p.ProcessState, p.Log())
		}
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%s has not ended:\n%s", p.Args, p.Log())
	}
}

// FreeAddress is on a loopback host of its own, so nothing else takes the port while its server restarts.
func FreeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.%d.%d.%d:0", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250)))
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Pause returns early if ctx ends.
func Pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
