package command

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// interruptOnSignal calls interrupt at the first Ctrl-C, SIGTERM or SIGHUP. A second Ctrl-C or SIGTERM
// ends the process at once; SIGHUP never does, since a closing terminal sends it more than once.
func interruptOnSignal(ctx context.Context, interrupt func()) {
	stops, hangUps := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(hangUps, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-stops:
		case <-hangUps:
		case <-ctx.Done():
		}
		signal.Stop(stops)
		interrupt()
	}()
}

// runOutput is standard output for a run, which is interrupted, and not killed, when its reader goes away.
func runOutput(interrupt func()) io.Writer {
	// With a handler for SIGPIPE, such a write fails like any other.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return interruptingWriter{os.Stdout, interrupt}
}

type interruptingWriter struct {
	io.Writer
	interrupt func()
}

func (w interruptingWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if err != nil {
		w.interrupt()
	}
	return n, err
}
