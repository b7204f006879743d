package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/runner/internal/transport/sshlogin"
)

// remoteMachine is one SSH login.
type remoteMachine struct {
	*sshlogin.Client
	sessionTimeout time.Duration
}

// remoteProcess is a process together with its session, which knows how it exits.
type remoteProcess struct {
	process
	session *ssh.Session
}

func (p remoteProcess) Close() error { return p.session.Close() }

func (m remoteMachine) start(ctx context.Context, command string, terminal bool) (process, error) {
	started, err := m.startSession(ctx, command, terminal)
	return started.process, err
}

func (m remoteMachine) startSession(ctx context.Context, command string, terminal bool) (remoteProcess, error) {
	limited, cancel := context.WithTimeout(ctx, m.sessionTimeout)
	defer cancel()
	started, err := await(limited, func() (remoteProcess, error) {
		session, err := m.Session()
		if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
			return remoteProcess{}, fmt.Errorf("%w: %s", errSessionRefused, refusal.Message)
		}
		if err != nil {
			return remoteProcess{}, errShellEnded
		}
		stdin, errIn := session.StdinPipe()
		out, errOut := session.StdoutPipe()
		errs, errErr := session.StderrPipe()
		if err = errors.Join(errIn, errOut, errErr); err == nil && terminal {
			errs = nil
			if err = session.RequestPty("dumb", 24, 80, nil); err != nil {
				err = fmt.Errorf("%w, and the SSH server refuses one", errNeedsTerminal)
			}
		}
		if err == nil {
			if err = session.Start(command); err != nil {
				err = unreachable(errors.New("the SSH server refuses to run commands"))
			}
		}
		if err != nil {
			session.Close()
			if !m.Ping(ctx) {
				err = errShellEnded
			}
			return remoteProcess{}, err
		}
		return remoteProcess{process{stdin, [2]io.Reader{out, errs}, func() { session.Close() }}, session}, nil
	})
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = unreachable(fmt.Errorf("no session opened within %s", m.sessionTimeout))
	}
	return started, err
}

// await gives a context to a call that takes none. A result that comes too late is closed.
func await[T io.Closer](ctx context.Context, call func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome)
	go func() {
		value, err := call()
		select {
		case done <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil {
				value.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
