package sshlogin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/runner/internal/diag"
)

// connect opens the stream that the handshake runs over.
func (l *login) connect(ctx context.Context) (net.Conn, error) {
	s := l.settings
	timeout := cmp.Or(s.Timeout, connectTimeout)
	if s.ProxyCommand != "" {
		return startProxy(s.ProxyCommand)
	}
	if s.Jump != nil {
		return l.jump(ctx, timeout)
	}
	dialer := net.Dialer{Timeout: timeout}
	if s.BindAddress != "" {
		local, err := net.ResolveTCPAddr(s.Network, net.JoinHostPort(s.BindAddress, "0"))
		if err != nil {
			return nil, fmt.Errorf("BindAddress: %w", err)
		}
		dialer.LocalAddr = local
	}
	conn, err := dialer.DialContext(ctx, s.Network, s.Address())
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		if err = failure.Err; failure.Timeout() {
			// Not the dialer's own error, which callers would take for the end of their context.
			err = fmt.Errorf("the connection timed out after %s", timeout)
		}
		err = diag.Hint(err, "check ansible_host and ansible_port, and that sshd is running there")
	}
	return conn, err
}

func (l *login) jump(ctx context.Context, timeout time.Duration) (net.Conn, error) {
	hop := *l.settings.Jump
	shared := hop
	shared.Timeout = 0
	via, err := l.dialer.jumps.keep(shared, new(Slot[*Client])).Get(ctx, func() (*Client, error) { return l.dialer.Login(ctx, hop, "") })
	if err != nil {
		// The jump host has had its own tries.
		return nil, diag.Hint(errors.New("jump host: "+err.Error()), "%s", diag.HintOf(err))
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := via.DialContext(limited, "tcp", l.settings.Address())
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return WithDeadlines(conn), nil
	case refused:
		return nil, fmt.Errorf("the jump host %s could not connect: %s (%s)", hop.Host, refusal.Message, refusal.Reason)
	case limited.Err() != nil:
		return nil, fmt.Errorf("the connection through %s timed out after %s", hop.Host, timeout)
	}
	via.Ping(ctx)
	return nil, fmt.Errorf("jump host %s: %w", hop.Host, errDropped)
}
