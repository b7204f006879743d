package transport

import (
	"context"
	"crypto/rand"
	_ "embed"
	"io"
	"regexp"
	"strings"
	"sync"
)

const (
	stdout = iota
	stderr
)

//go:embed shell.sh
var shellSource string

var shellFunctions = regexp.MustCompile(`(?m)^\s*(#.*\n)?`).ReplaceAllString(shellSource, "")

// process is a program that a machine has started in a session of its own.
type process struct {
	stdin  io.Writer
	output [2]io.Reader // a terminal has no stderr
	// hangUp closes the streams. It may block while the network does.
	hangUp func()
}

// shell is a long-lived sh that runs one request at a time.
type shell struct {
	process
	become   Become
	path     string
	nonce    string
	terminal bool
	// detaches says that the host has setsid, so that a command can leave the shell's process group.
	detaches bool
	// hasLocals says that the shell's functions can keep variables to themselves, which POSIX does not demand.
	hasLocals bool
	// family is what to give kill to end the shell and all that shares its process group.
	family  []string
	scripts map[string]string
	// between is set for a stream while what it carries belongs to no command.
	between [2]bool

	outbox chan func()
	pieces chan piece    // closed when all output has ended
	ended  chan struct{} // closed when stdout has
	closed chan struct{}
	close  func()
}

func newShell(p process, path string, become Become, terminal bool) *shell {
	s := &shell{
		process: p, become: become, path: path, nonce: rand.Text(), terminal: terminal,
		scripts: map[string]string{}, between: [2]bool{true, true},
		outbox: make(chan func(), 8), pieces: make(chan piece, 16),
		ended: make(chan struct{}), closed: make(chan struct{}),
	}
	s.close = sync.OnceFunc(func() {
		close(s.closed)
		go s.hangUp()
	})
	var readers sync.WaitGroup
	readers.Go(func() {
		s.read(stdout)
		close(s.ended)
	})
	if p.output[stderr] != nil {
		readers.Go(func() { s.read(stderr) })
	}
	go func() {
		readers.Wait()
		close(s.pieces)
	}()
	go s.write()
	return s
}

func (s *shell) read(stream int) {
	frames := newSplitter(s.nonce)
	buffer := make([]byte, 32<<10)
	for {
		n, err := s.output[stream].Read(buffer)
		for _, p := range frames.split(buffer[:n]) {
			p.stream = stream
			select {
			case s.pieces <- p:
			case <-s.closed:
			}
		}
		if err != nil {
			return
		}
	}
}

// write runs apart from the request, which must notice its context's end while the network stalls.
func (s *shell) write() {
	for {
		select {
		case step := <-s.outbox:
			step()
		case <-s.closed:
			return
		}
	}
}

// send queues data. The protocol awaits an answer after every few sends, so the queue never fills.
func (s *shell) send(data []byte) {
	s.outbox <- func() { _, _ = s.stdin.Write(data) } // a failure shows as the end of the output
}

// flush waits until what was sent has left, so that closing the shell cannot drop it.
func (s *shell) flush(ctx context.Context) {
	done := make(chan struct{})
	s.outbox <- func() { close(done) }
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// tell sends a line to a function of shell.sh, which takes no line without the nonce.
func (s *shell) tell(words ...string) {
	s.send([]byte(s.nonce + " " + strings.Join(words, " ") + "\n"))
}

// finish closes the shell once it has killed its last command's relays.
func (s *shell) finish(ctx context.Context) {
	defer s.close()
	for {
		select {
		case p, open := <-s.pieces:
			if !open || p.word == "begin" {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func (s *shell) alive() bool {
	select {
	case <-s.ended:
		return false
	case <-s.closed:
		return false
	default:
		return true
	}
}

// bootstrap is the text that turns a fresh sh into one of ours.
func (s *shell) bootstrap() []byte {
	text := strings.NewReplacer("NONCE", s.nonce, "SHELL_PATH", Quote(s.path)).Replace(shellFunctions)
	if s.terminal {
		text += "_r_terminal\n"
	}
	return []byte(text + "_r_say ready $$ ${_r_setsid:+setsid} $_r_locals; _r_begin\n")
}
