// Package tshark has Wireshark's command-line program decode a capture, and gives each frame as a tree of fields.
// It imports nothing of eshop.
package tshark

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strings"

	"github.com/valyala/fastjson"
)

// ErrMissing means that the program is not on the PATH.
var ErrMissing = errors.New("reading a capture needs Wireshark's tshark on the PATH; install it with 'apt install tshark' or 'brew install wireshark'")

// Find returns the program's path.
func Find() (string, error) {
	path, err := exec.LookPath("tshark")
	if err != nil {
		return "", ErrMissing
	}
	return path, nil
}

// arguments are the same for every capture. That comes on standard input, so no file's name can become an option.
var arguments = []string{
	"-r", "-", "-T", "json",
	// No name is looked up, and each frame is written as soon as it is decoded.
	"-n", "-l",
	"-Y", "nr-rrc || lte_rrc || f1ap || pdcp-nr.signalling-data || pdcp-lte.signalling-data",
	// NAS messages hold subscribers' ids, and nothing that is needed.
	"--disable-protocol", "nas-5gs", "--disable-protocol", "nas-eps",
	"--enable-heuristic", "mac_nr_udp", "--enable-heuristic", "mac_lte_udp",
	// These are the private link types that srsRAN writes.
	"-o", `uat:user_dlts:"User 0 (DLT=147)","mac-lte-framed","0","","0",""`,
	"-o", `uat:user_dlts:"User 2 (DLT=149)","udp","0","","0",""`,
	"-o", `uat:user_dlts:"User 7 (DLT=154)","f1ap","0","","0",""`,
}

// Damage is what ended a capture early. The frames before it have been given.
type Damage struct{ Cause string }

func (d *Damage) Error() string { return d.Cause }

// process is a tshark that waits for its capture.
type process struct {
	command    *exec.Cmd
	stop       context.CancelFunc
	input      io.WriteCloser
	output     io.Reader
	complaints lastBytes
}

func start(ctx context.Context) (*process, error) {
	path, err := Find()
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	p := &process{command: exec.CommandContext(running, path, arguments...), stop: stop}
	p.command.Stderr = &p.complaints
	input, inputErr := p.command.StdinPipe()
	output, outputErr := p.command.StdoutPipe()
	p.input, p.output = input, output
	err = errors.Join(inputErr, outputErr)
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		stop()
		return nil, err
	}
	return p, nil
}

// Decode calls each with the layers of every frame that may hold an RRC message, until that fails.
// The capture's Read must return once the context has ended.
func Decode(ctx context.Context, capture io.Reader, each func(layers *Node) error) error {
	p, err := start(ctx)
	if err != nil {
		return err
	}
	return p.decode(ctx, capture, each)
}

func (p *process) decode(ctx context.Context, capture io.Reader, each func(layers *Node) error) error {
	defer p.stop()
	// A pipe may stay silent long after tshark has given up, so nothing waits for this copy.
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(p.input, capture)
		copied <- err
		_ = p.input.Close() // This fails only if tshark has ended, which Wait reports.
	}()
	readErr := readFrames(p.output, each)
	if readErr != nil {
		p.stop()
	}
	exitErr := p.command.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case readErr != nil:
		return readErr
	case exitErr != nil:
		return explain(exitErr, string(p.complaints))
	}
	// tshark has seen the end of its input, so the copy has ended.
	err := <-copied
	if _, isOfSystem := errors.AsType[*fs.PathError](err); err == nil || isOfSystem {
		return err
	}
	return &Damage{fmt.Sprintf("it cannot be unpacked to its end (%v)", err)}
}

// explain tells a fault of the capture from one of the program.
func explain(exit error, complaints string) error {
	_, complaint, _ := strings.Cut(complaints, "tshark: ")
	complaint = strings.Join(strings.Fields(complaint), " ")
	switch {
	case strings.Contains(complaint, "cut short"):
		return &Damage{"it is cut short"}
	case strings.Contains(complaint, "damaged or corrupt"):
		_, detail, _ := strings.Cut(complaint, "corrupt.")
		return &Damage{"it is damaged" + detail}
	}
	return fmt.Errorf("tshark failed (%w): %s", exit, complaint)
}

// maxFrameBytes bounds the text of one frame. A UE's capabilities, which are the longest message, take a few tens of MiB.
const maxFrameBytes = 256 << 20

// readFrames splits tshark's list by its indentation, which is many times quicker than to scan the JSON twice.
func readFrames(output io.Reader, each func(*Node) error) error {
	const frameEnd = "\n  }"
	reader := bufio.NewReaderSize(output, 64<<10)
	var parser fastjson.Parser
	var text []byte
	for len(text) <= maxFrameBytes {
		part, err := reader.ReadSlice('}')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		text = append(text, part...)
		if !bytes.HasSuffix(text, []byte(frameEnd)) {
			continue
		}
		frame, err := parser.ParseBytes(bytes.TrimLeft(text, "[, \r\n"))
		if err != nil {
			// The parser's error quotes the text, which may hold a subscriber's id.
			return errors.New("tshark has written a frame that is not JSON")
		}
		layers := new(Node)
		layers.fill(frame.GetObject("_source", "layers"))
		if err := each(layers); err != nil {
			return err
		}
		text = text[:0]
	}
	return fmt.Errorf("tshark has written more than %d bytes for one frame", maxFrameBytes)
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(data []byte) (int, error) {
	const kept = 2 << 10
	*b = append(*b, data...)
	*b = (*b)[max(len(*b)-kept, 0):]
	return len(data), nil
}
