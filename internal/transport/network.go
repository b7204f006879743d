package transport

import (
	"context"
	"sync"
	"time"

	"example.com/runner/internal/transport/sshlogin"
)

// Network holds the connections of one run.
type Network struct {
	dialer    *sshlogin.Dialer
	shellPath string
	// startAllowance is added to a target's time-out for PAM, profiles and sudo, which may each stall on DNS.
	startAllowance time.Duration

	mu    sync.Mutex
	hosts map[Target]*host
	life  context.Context
	end   context.CancelFunc
	calls sync.WaitGroup
}

// NewNetwork connects to nothing yet.
func NewNetwork(options Options) *Network {
	n := &Network{
		dialer:    sshlogin.NewDialer(sshlogin.Options(options)),
		shellPath: "/bin/sh", startAllowance: 30 * time.Second, hosts: map[Target]*host{},
	}
	n.life, n.end = context.WithCancel(context.Background())
	return n
}

// Conn returns the same connection for equal targets.
func (n *Network) Conn(target Target) Conn {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hosts[target] == nil {
		n.hosts[target] = &host{network: n, target: target}
	}
	return n.hosts[target]
}

// enter registers a call, which Close cancels and then waits for.
func (n *Network) enter(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.life.Err() != nil {
		cancel()
		return ctx, cancel
	}
	n.calls.Add(1)
	stop := context.AfterFunc(n.life, cancel)
	return ctx, func() {
		stop()
		cancel()
		n.calls.Done()
	}
}

// Close ends every connection and shell, and kills the commands that are still running.
func (n *Network) Close() error {
	n.mu.Lock()
	n.end()
	n.mu.Unlock()
	n.calls.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, h := range n.hosts {
		h.Reset()
	}
	n.dialer.Close()
	return nil
}
