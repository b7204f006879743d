package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"example.com/runner/internal/transport"
)

// Command is a program or script to run on a host.
type Command = transport.Command

// Result is how a command ended.
type Result = transport.Result

// Reader is a module's view of its host while it plans. It must only read.
type Reader struct {
	call *call
}

// Writer is a module's view of its host while a change is applied. Only the engine makes one:
// a Writer that a module builds around a Reader refuses every change.
type Writer struct {
	Reader
	granted *call
}

func (c *call) writer() Writer { return Writer{Reader{c}, c} }

func (h Writer) mayWrite() error {
	if h.granted == nil || h.granted != h.call {
		return Hint(errors.New("the module tried to change a host while it was only planning"),
			"this is a bug in the module: use the Writer that a change's Apply is given, or its Peer or AsRoot")
	}
	return nil
}

// Name is the host's name in the inventory; the delegate's under delegate_to.
func (h Reader) Name() string { return h.call.vars.host.name }

// Read runs a command that changes nothing. A non-zero exit is no error.
func (h Reader) Read(ctx context.Context, command Command) (Result, error) {
	return first(h.ReadAll(ctx, command))
}

// ReadAll is Read for several commands in one round trip.
func (h Reader) ReadAll(ctx context.Context, commands ...Command) ([]Result, error) {
	results, err := h.call.run(ctx, true, commands...)
	return results, h.call.markPeer(err)
}

// Output runs a program that changes nothing and must succeed, and returns its trimmed output.
func (h Reader) Output(ctx context.Context, args ...string) (string, error) {
	command := Command{Args: args}
	result, err := h.Read(ctx, command)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(result.Stdout), ExitError(command, result)
}

// Dial opens a connection from the host. It stays open after the task, until it is closed.
func (h Reader) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := h.call.conn()
	if err != nil {
		return nil, err
	}
	dialed, err := conn.Dial(ctx, network, address)
	return dialed, h.call.markPeer(err)
}

// Listen accepts connections on the host.
func (h Reader) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	conn, err := h.call.conn()
	if err != nil {
		return nil, err
	}
	listener, err := conn.Listen(ctx, network, address)
	return listener, h.call.markPeer(err)
}

// Endpoint is the address and port that SSH uses for the host. The port is 0 for a local connection.
func (h Reader) Endpoint(ctx context.Context) (address string, port int, err error) {
	conn, err := h.call.conn()
	if err != nil {
		return "", 0, err
	}
	address, port, err = conn.Endpoint(ctx)
	return address, port, h.call.markPeer(err)
}

// FreshLogin proves that a new login to the host works.
func (h Reader) FreshLogin(ctx context.Context) error {
	conn, err := h.call.conn()
	if err != nil {
		return err
	}
	return h.call.markPeer(conn.FreshLogin(ctx))
}

// Reconnect drops the connection, so that the next command logs in again.
func (h Reader) Reconnect() {
	if conn, err := h.call.conn(); err == nil {
		conn.Reset()
		h.call.doubtLock()
	}
}

// Exec runs a command that may change the host. A non-zero exit is no error.
func (h Writer) Exec(ctx context.Context, command Command) (Result, error) {
	if err := h.mayWrite(); err != nil {
		return Result{}, err
	}
	if h.call.detaching {
		return h.call.runDetached(ctx, command)
	}
	result, err := first(h.call.run(ctx, false, command))
	return result, h.call.markPeer(err)
}

// Do runs a command that may change the host and must succeed.
func (h Writer) Do(ctx context.Context, command Command) error {
	result, err := h.Exec(ctx, command)
	if err != nil {
		return err
	}
	return ExitError(command, result)
}

// Run is Do for a program and its arguments.
func (h Writer) Run(ctx context.Context, args ...string) error {
	return h.Do(ctx, Command{Args: args})
}

// Raw gives text to the login shell, with nothing else needed on the host.
func (h Writer) Raw(ctx context.Context, text string) (Result, error) {
	if err := h.mayWrite(); err != nil {
		return Result{}, err
	}
	access, err := h.call.access()
	if err != nil {
		return Result{}, err
	}
	result, err := access.conn.Raw(ctx, access.become, text)
	return result, h.call.markPeer(err)
}

// Peer is Reader.Peer for a change that needs a step on another host, such as making a join token.
func (h Writer) Peer(name string) (Writer, error) {
	if err := h.mayWrite(); err != nil {
		return Writer{}, err
	}
	peer, err := h.Reader.Peer(name)
	return peer.call.writer(), err
}

// AsRoot is Reader.AsRoot for a change.
func (h Writer) AsRoot() Writer {
	if h.mayWrite() != nil {
		return h
	}
	return h.Reader.AsRoot().call.writer()
}

// unreachablePeer is about another host than the task's own, which is therefore not marked unreachable.
type unreachablePeer struct {
	error
	host string
}

func (e unreachablePeer) Unwrap() error { return e.error }

func (c *call) markPeer(err error) error {
	if host := c.vars.host.name; errors.Is(err, ErrUnreachable) && host != cmp.Or(c.attempt.delegate, c.attempt.scope.host.name) {
		return unreachablePeer{err, host}
	}
	return err
}

// ExitError is nil if the command succeeded. Otherwise it shows the command, ready to paste
// unless it is a script, and the end of what it printed.
func ExitError(command Command, result Result) error {
	if result.Exit == 0 {
		return nil
	}
	output := strings.TrimSpace(result.Stderr)
	if output == "" {
		output = strings.TrimSpace(result.Stdout)
	}
	if lines := strings.Split(output, "\n"); len(lines) > 20 {
		output = "...\n" + strings.Join(lines[len(lines)-20:], "\n")
	}
	if command.Script != "" && output != "" {
		return fmt.Errorf("%s (exit status %d)", output, result.Exit)
	}
	what := transport.Quote(command.Args...)
	if command.Script != "" {
		what = strings.TrimSpace("a script " + what)
	}
	if output == "" {
		return fmt.Errorf("%s: exit status %d", what, result.Exit)
	}
	return fmt.Errorf("%s: exit status %d: %s", what, result.Exit, output)
}

func first(results []Result, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}
