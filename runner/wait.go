package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport"
)

// Hint attaches a remedy to err. Several findings, each with its own, go in an errors.Join.
func Hint(err error, format string, args ...any) error { return diag.Hint(err, format, args...) }

// ErrUnreachable is in the chain of an error that means a host could not be reached. A task
// that returns one counts as unreachable if that is its own host, and as failed if it is a peer.
var ErrUnreachable = transport.ErrUnreachable

// ErrForwardingDenied is in the chain of Reader.Dial's error if the host's sshd does not forward connections.
var ErrForwardingDenied = transport.ErrForwardingDenied

type progressKey struct{}

// Progress says what the task is doing now.
func Progress(ctx context.Context, format string, args ...any) {
	if report, ok := ctx.Value(progressKey{}).(func(string)); ok {
		report(fmt.Sprintf(format, args...))
	}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that waiting will not mend, so that Until gives up at once.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// Until calls probe until it succeeds. Its latest error is the progress line and, after timeout,
// the cause. what completes "waiting for".
func Until(ctx context.Context, timeout time.Duration, what string, probe func(ctx context.Context) error) error {
	waiting, cancel := context.WithTimeout(context.WithValue(ctx, polling{}, true), timeout)
	defer cancel()
	var latest error
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := probe(waiting)
		if err == nil {
			return nil
		}
		if _, permanent := errors.AsType[permanentError](err); permanent && waiting.Err() == nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		// A probe that the deadline cut short says less than the one before it.
		if latest == nil || waiting.Err() == nil {
			if latest == nil || latest.Error() != err.Error() {
				Progress(ctx, "waiting for %s: %v", what, err)
			}
			latest = err
		}
		select {
		case <-time.After(pause):
		case <-waiting.Done():
			if ctx.Err() != nil {
				return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
			}
			return fmt.Errorf("gave up after %s waiting for %s: %w", timeout, what, latest)
		}
	}
}
