package ports

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

// Verdict is what a connection from one host says about a port of another.
type Verdict int

// The verdicts. Refused proves nothing: a closed port and a firewall's REJECT rule give the same answer.
const (
	Unchecked Verdict = iota
	Open
	Blocked
	Refused
)

// TimedOut is the reason for a port that drops what it is sent.
const TimedOut = "the connection timed out"

// Classify reads the outcome of a dial. Through SSH, the cause is the host's strerror text.
func Classify(err error) (Verdict, string) {
	switch {
	case err == nil:
		return Open, ""
	case errors.Is(err, runner.ErrUnreachable):
		return Unchecked, "the SSH connection was lost"
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused, "the connection was refused, and nothing listens"
	}
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	text := strings.ToLower(cause.Error())
	switch {
	case errors.Is(err, context.DeadlineExceeded) || strings.Contains(text, "timed out") || strings.Contains(text, "timeout"):
		return Blocked, TimedOut
	case slices.ContainsFunc([]string{"no route to host", "unreachable", "permission denied", "not permitted"},
		func(sign string) bool { return strings.Contains(text, sign) }):
		return Blocked, text
	case diag.HintOf(err) != "":
		return Unchecked, fmt.Sprintf("%v; %s", cause, diag.HintOf(err))
	}
	return Unchecked, cause.Error()
}

// Dialer connects from some host.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Try opens a TCP connection, and closes it with nothing sent.
func Try(ctx context.Context, dial Dialer, address string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close() // that it opened is all that counts
	}
	return err
}
