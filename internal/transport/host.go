package transport

import (
	"context"
	"time"

	"example.com/runner/internal/transport/sshconfig"
	"example.com/runner/internal/transport/sshlogin"
)

// host is the Conn of one target.
type host struct {
	network *Network
	target  Target
	current sshlogin.Slot[*pool]
}

// connect returns the pool of a login that is not known to be lost.
func (h *host) connect(ctx context.Context) (*pool, error) {
	return h.current.Get(ctx, func() (*pool, error) {
		m, err := h.login(ctx)
		if err != nil {
			return nil, err
		}
		p := &pool{
			machine: m, loginAgain: h.login, shellPath: h.network.shellPath,
			startTimeout: h.startTimeout(),
			limit:        mostSessions, freed: make(chan struct{}),
		}
		if remote, ok := m.(remoteMachine); ok {
			p.user = remote.User()
		} else {
			p.user = localUser()
		}
		return p, nil
	})
}

func (h *host) login(ctx context.Context) (machine, error) {
	if h.target.Local {
		return localMachine{}, nil
	}
	client, err := h.network.dialer.Login(ctx, h.destination(), h.target.Password)
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, unreachable(err)
	}
	return remoteMachine{client, h.startTimeout()}, nil
}

func (h *host) startTimeout() time.Duration { return h.target.Timeout + h.network.startAllowance }

func (h *host) destination() sshconfig.Destination {
	t := h.target
	return sshconfig.Destination{Host: t.Host, Port: t.Port, User: t.User, KeyFile: t.PrivateKey, Args: t.SSHArgs, Timeout: t.Timeout}
}

func (h *host) FreshLogin(ctx context.Context) error {
	fresh := &host{network: h.network, target: h.target}
	defer fresh.Reset()
	_, err := fresh.Run(ctx, Request{ReadOnly: true, Commands: []Command{{Script: ":"}}})
	return err
}

func (h *host) Endpoint(ctx context.Context) (string, int, error) {
	if h.target.Local {
		return "localhost", 0, nil
	}
	settings, err := h.network.dialer.Settings(ctx, h.destination())
	if err != nil {
		return "", 0, err
	}
	return settings.HostName, settings.Port, nil
}

func (h *host) Reset() { h.current.Drop() }

// unreachableError adds ErrUnreachable to a cause's chain, and nothing to its text.
type unreachableError struct{ error }

func unreachable(cause error) error { return unreachableError{cause} }

func (e unreachableError) Unwrap() error        { return e.error }
func (e unreachableError) Is(target error) bool { return target == ErrUnreachable }
