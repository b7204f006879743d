package ports

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"

	"example.com/runner/runner"
)

func TestOnlyAConnectionCountsAsOpen(t *testing.T) {
	for cause, want := range map[error]Verdict{
		syscall.ECONNREFUSED: Refused, context.DeadlineExceeded: Blocked, syscall.EHOSTUNREACH: Blocked,
		errors.New("Connection timed out"): Blocked, errors.New("No route to host"): Blocked,
		errors.New("Network is unreachable"): Blocked, errors.New("Permission denied"): Blocked,
		runner.ErrUnreachable: Unchecked, errors.New("open failed"): Unchecked, errors.New("Too many Open files"): Unchecked,
	} {
		// A host's name must not be read as a cause.
		if got, reason := Classify(fmt.Errorf("connect from unreachable-timeout: %w", cause)); got != want || reason == "" {
			t.Errorf("%v: got %v (%s), want %v", cause, got, reason, want)
		}
	}
	if got, _ := Classify(nil); got != Open {
		t.Errorf("a connection is %v", got)
	}
}
