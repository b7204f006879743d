package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport/sshlogin"
)

const forwardingHint = "set AllowTcpForwarding yes in the host's sshd_config"

// ErrForwardingDenied is in the chain of Dial's error if the host's sshd does not forward connections.
var ErrForwardingDenied = errors.New("the SSH server forbids forwarding")

func (h *host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if h.target.Local {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	conn, err := forward(ctx, h, func(m remoteMachine) (net.Conn, error) { return m.Dial(network, address) })
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		switch {
		case refusal.Reason == ssh.Prohibited:
			err = diag.Hint(ErrForwardingDenied, forwardingHint)
		case strings.Contains(strings.ToLower(refusal.Message), "connection refused"):
			err = syscall.ECONNREFUSED
		default:
			err = errors.New(refusal.Message)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s from %s: %w", address, h.target.Host, err)
	}
	return sshlogin.WithDeadlines(conn), nil
}

func (h *host) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	if h.target.Local {
		return new(net.ListenConfig).Listen(ctx, network, address)
	}
	listener, err := forward(ctx, h, func(m remoteMachine) (net.Listener, error) { return m.Listen(network, address) })
	if err == nil {
		return tunnelListener{listener}, nil
	}
	if ctx.Err() == nil && !errors.Is(err, ErrUnreachable) {
		err = diag.Hint(err, "see that the port is free, and "+forwardingHint)
	}
	return nil, fmt.Errorf("listen on %s at %s: %w", address, h.target.Host, err)
}

// forward calls open, again if the connection turns out to be lost.
func forward[T io.Closer](ctx context.Context, h *host, open func(remoteMachine) (T, error)) (opened T, err error) {
	ctx, done := h.network.enter(ctx)
	defer done()
	for range attempts {
		p, err := h.connect(ctx)
		if err != nil {
			return opened, err
		}
		opened, err = await(ctx, func() (T, error) { return open(p.machine.(remoteMachine)) })
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); err == nil || refused || ctx.Err() != nil || p.machine.Ping(ctx) {
			return opened, err
		}
	}
	return opened, unreachable(errors.New("the connection was lost"))
}

type tunnelListener struct{ net.Listener }

func (l tunnelListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return sshlogin.WithDeadlines(conn), nil
}
