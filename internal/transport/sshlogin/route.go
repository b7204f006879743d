package sshlogin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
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

// commandConn talks to a ProxyCommand.
type commandConn struct {
	net.Conn
	cmd       *exec.Cmd
	complaint tail
	stop      sync.Once
	exited    chan struct{}
}

func startProxy(command string) (net.Conn, error) {
	near, far := net.Pipe()
	c := &commandConn{Conn: near, cmd: exec.Command("/bin/sh", "-c", "exec "+command), exited: make(chan struct{})}
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = far, &c.complaint, time.Second
	stdin, err := c.cmd.StdinPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	go func() {
		_, _ = io.Copy(stdin, far) // the command's end is noticed below
		stdin.Close()
	}()
	go func() {
		_ = c.cmd.Wait() // what it printed says more than its status
		far.Close()
		close(c.exited)
	}()
	return c, nil
}

func (c *commandConn) Close() error {
	c.stop.Do(func() {
		_ = c.cmd.Process.Signal(syscall.SIGHUP) // fails only if it has ended
		time.AfterFunc(time.Second, func() { _ = c.cmd.Process.Signal(os.Kill) })
	})
	return c.Conn.Close()
}

// explain adds what the closed command printed to a failed handshake.
func (c *commandConn) explain(err error) error {
	<-c.exited
	said := strings.Join(strings.Fields(string(c.complaint)), " ")
	switch {
	case said == "":
		return err
	case errors.Is(err, errDropped):
		return fmt.Errorf("ProxyCommand ended: %s", said)
	}
	return fmt.Errorf("%w (ProxyCommand said: %s)", err, said)
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-512):]
	return len(data), nil
}
