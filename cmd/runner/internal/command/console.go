package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"example.com/runner/internal/report"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// drawable reports whether file is a terminal that understands cursor movement.
func drawable(file *os.File) bool { return isTerminal(file) && os.Getenv("TERM") != "dumb" }

func colorful(file *os.File) bool { return drawable(file) && os.Getenv("NO_COLOR") == "" }

func windowSize() (width, height int) {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// console asks questions on standard input.
type console struct {
	interrupt func()
	reading   chan keystroke // a read that outlived its question, and serves the next
}

type keystroke struct {
	key byte
	err error
}

// ask returns one line. It gives up when ctx ends, with the terminal as it was.
func (c *console) ask(ctx context.Context, question string, secret bool) (string, error) {
	keys := keyboard{ctx, c}
	if !isTerminal(os.Stdin) {
		return readLine(keys)
	}
	screen := os.Stderr
	if !isTerminal(screen) {
		if tty, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			defer tty.Close()
			screen = tty
		}
	}
	question = report.Printable(strings.TrimRight(question, " \n")) + " "
	var answer string
	var err error
	if secret {
		answer, err = c.readSecret(keys, screen, question)
	} else {
		fmt.Fprint(screen, question)
		answer, err = readLine(keys)
	}
	if err != nil {
		fmt.Fprintln(screen)
	}
	return answer, err
}

// readSecret turns echo off before it shows the question, so that nothing typed in answer can show.
func (c *console) readSecret(keys io.Reader, screen io.Writer, question string) (string, error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, screen}, "")
	fmt.Fprint(terminal, question)
	answer, err := terminal.ReadPassword("")
	if errors.Is(err, io.EOF) { // in raw mode Ctrl-C is a key, not a signal
		c.interrupt()
		err = errInterrupted
	}
	return answer, errors.Join(err, term.Restore(fd, before))
}

func readLine(keys io.Reader) (string, error) {
	var line []byte
	for key := make([]byte, 1); ; line = append(line, key[0]) {
		_, err := keys.Read(key)
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return "", errors.New("the input ended without an answer")
		case errors.Is(err, io.EOF) || err == nil && key[0] == '\n':
			return strings.TrimSuffix(string(line), "\r"), nil
		case err != nil:
			return "", err
		}
	}
}

// keyboard reads a byte at a time, so that one answer never takes input meant for the next.
type keyboard struct {
	ctx context.Context
	*console
}

func (k keyboard) Read(into []byte) (int, error) {
	if k.reading == nil {
		k.reading = make(chan keystroke, 1)
		go func(done chan<- keystroke) {
			var key [1]byte
			_, err := io.ReadFull(os.Stdin, key[:])
			done <- keystroke{key[0], err}
		}(k.reading)
	}
	select {
	case <-k.ctx.Done():
		return 0, context.Cause(k.ctx)
	case stroke := <-k.reading:
		if k.reading = nil; stroke.err != nil {
			return 0, stroke.err
		}
		into[0] = stroke.key
		return 1, nil
	}
}
