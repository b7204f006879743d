package transport

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// mostSessions stays under OpenSSH's default MaxSessions of 10, leaving room to kill a command.
const mostSessions = 8

var errSessionRefused = errors.New("the server refused to open a session")

// machine starts processes: one SSH login, or this computer.
type machine interface {
	// start gives command to the login shell.
	start(ctx context.Context, command string, terminal bool) (process, error)
	// Alive says whether the machine is not known to be lost; Ping asks it.
	Alive() bool
	Ping(ctx context.Context) bool
	// Silence is the time since the machine was last heard from.
	Silence() time.Duration
	Close() error
}

// pool is the shells of one login.
type pool struct {
	machine machine
	user    string
	// loginAgain opens a separate login, for when this one can take no further session.
	loginAgain        func(context.Context) (machine, error)
	shellPath         string
	startTimeout      time.Duration
	sudoNeedsTerminal atomic.Bool

	mu          sync.Mutex
	idle        []*shell
	open, limit int
	retired     bool
	freed       chan struct{} // closed and replaced when waiting may be over
}

// reserve returns an idle shell that suits, or else nil and the right to open a session.
func (p *pool) reserve(ctx context.Context, suits func(*shell) bool) (*shell, error) {
	for {
		p.mu.Lock()
		p.closeIdle(func(s *shell) bool { return !s.alive() })
		if s := p.takeIdle(suits); s != nil {
			p.mu.Unlock()
			return s, nil
		}
		if p.open >= p.limit && len(p.idle) > 0 {
			oldest := p.idle[0]
			p.closeIdle(func(s *shell) bool { return s == oldest })
		}
		if p.open < p.limit {
			p.open++
			p.mu.Unlock()
			return nil, nil
		}
		freed := p.freed
		p.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *pool) takeIdle(suits func(*shell) bool) *shell {
	i := slices.IndexFunc(p.idle, suits)
	if i < 0 {
		return nil
	}
	s := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return s
}

func (p *pool) closeIdle(chosen func(*shell) bool) {
	for s := p.takeIdle(chosen); s != nil; s = p.takeIdle(chosen) {
		s.close()
		p.open--
	}
}

// acquire returns an idle shell that suits, or else calls open, whose result may be nil for a
// session that is no shell. Either is given back with release.
func (p *pool) acquire(ctx context.Context, suits func(*shell) bool, open func() (*shell, error)) (*shell, error) {
	for refusals := 0; ; {
		s, err := p.reserve(ctx, suits)
		if s != nil || err != nil {
			return s, err
		}
		if s, err = open(); err == nil {
			return s, nil
		}
		if !errors.Is(err, errSessionRefused) {
			p.release(nil)
			return nil, err
		}
		// Either MaxSessions is lower than usual, or a session that we closed is still ending.
		p.mu.Lock()
		if refusals++; refusals > 1 && p.open > 1 {
			p.limit, refusals = min(p.limit, p.open-1), 0
		}
		p.mu.Unlock()
		p.release(nil)
		if refusals > 20 {
			return nil, unreachable(err)
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func (p *pool) shell(ctx context.Context, become Become) (*shell, error) {
	return p.acquire(ctx, func(s *shell) bool { return s.become == become },
		func() (*shell, error) { return p.startShell(ctx, p.machine, become) })
}

// release gives back a session: a shell, which is kept if it is alive, or nil for any other.
func (p *pool) release(s *shell) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s != nil {
		p.idle = append(p.idle, s)
	} else {
		p.open--
	}
	p.settle()
}

func (p *pool) Alive() bool { return p.machine.Alive() }

// Close ends the login as soon as no command is running on it.
func (p *pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retired = true
	p.settle()
	return nil
}

func (p *pool) settle() {
	p.closeIdle(func(s *shell) bool { return p.retired || !s.alive() })
	if p.retired && p.open == 0 {
		p.machine.Close()
	}
	close(p.freed)
	p.freed = make(chan struct{})
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
