package sshlogin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport/sshconfig"
)

const (
	connectTimeout   = 10 * time.Second
	handshakeTimeout = 30 * time.Second
)

// errDropped is worth another try: sshd drops connections when it is busy, or has waited too long for a person.
var errDropped = errors.New("the server closed the connection")

// login is one attempt to log in.
type login struct {
	dialer   *Dialer
	settings *sshconfig.Settings
	password string

	// timer limits the handshake, and stands still while the operator thinks.
	timer   *time.Timer
	timeout time.Duration
	asked   atomic.Bool

	// These belong to the handshake's goroutine until it ends.
	identified   bool
	hostKeyError error
	offer        offer
}

func (l *login) run(ctx context.Context) (*Client, error) {
	release, err := hold(ctx, l.dialer.gates.keep(l.gate(), make(chan struct{}, mostHandshakes)))
	if err != nil {
		return nil, err
	}
	defer release()
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	client, err := l.handshake(ctx, &watchedConn{Conn: conn})
	if err != nil {
		conn.Close()
		if proxy, ok := conn.(*commandConn); ok {
			err = proxy.explain(err)
		}
	}
	return client, err
}

// gate names the sshd that this login is likely to keep busy. The logins of a ProxyCommand
// usually all pass through one.
func (l *login) gate() string {
	if s := l.settings; s.ProxyCommand != "" {
		return strings.ReplaceAll(s.ProxyCommand, s.HostName, "")
	} else if s.Jump != nil {
		return fmt.Sprint(*s.Jump, s.Address())
	}
	return l.settings.Address()
}

func (l *login) handshake(ctx context.Context, conn *watchedConn) (*Client, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config, err := l.config(ctx)
	if err != nil {
		return nil, err
	}
	l.timeout = cmp.Or(l.settings.Timeout, handshakeTimeout)
	l.timer = time.NewTimer(l.timeout)
	defer l.timer.Stop()
	var client *ssh.Client
	done := make(chan error, 1)
	go func() {
		secured, channels, requests, err := ssh.NewClientConn(conn, l.settings.HostKeyName, config)
		if err == nil {
			client = ssh.NewClient(secured, channels, requests)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.timer.C:
		return nil, diag.Hint(fmt.Errorf("the login timed out after %s", l.timeout), "if the host is merely slow, raise ansible_timeout")
	case err := <-done:
		if err != nil {
			return nil, l.explain(err)
		}
	}
	l.offer.succeeded(l)
	return newClient(client, conn, l.settings), nil
}

func (l *login) config(ctx context.Context) (*ssh.ClientConfig, error) {
	known, err := l.dialer.hostKeys.algorithms(l.settings)
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: l.settings.User, Auth: l.methods(ctx)}
	var trusted ssh.PublicKey
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if trusted != nil { // keys are exchanged again during a long connection
			if !sameKey(trusted, key) {
				return errors.New("the host key changed during the connection")
			}
			return nil
		}
		l.identified = true
		if l.hostKeyError = l.checkHostKey(ctx, key); l.hostKeyError == nil {
			trusted = key
		}
		return l.hostKeyError
	}
	chooseAlgorithms(config, l.settings, known)
	return config, nil
}

func (l *login) explain(err error) error {
	closed := slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, syscall.ECONNRESET, syscall.EPIPE},
		func(end error) bool { return errors.Is(err, end) })
	switch {
	case l.hostKeyError != nil:
		return l.hostKeyError
	case closed && (!l.identified || l.asked.Load()):
		return errDropped
	case closed:
		return errors.New("the server closed the connection during the login")
	case l.identified:
		return l.offer.refusal(err)
	}
	return err
}

func (l *login) canAsk() bool { return l.dialer.options.Ask != nil && !l.settings.BatchMode }

// withOperator runs talk while no other login may ask anything, and no time counts.
func (l *login) withOperator(ctx context.Context, talk func() error) error {
	l.timer.Stop()
	defer l.timer.Reset(l.timeout)
	l.asked.Store(true)
	release, err := hold(ctx, l.dialer.operator)
	if err != nil {
		return err
	}
	defer release()
	return talk()
}

func (l *login) ask(ctx context.Context, question string, secret bool) (answer string, err error) {
	err = l.withOperator(ctx, func() error {
		answer, err = l.dialer.options.Ask(ctx, question, secret)
		return err
	})
	return answer, err
}
