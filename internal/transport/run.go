package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// attempts is how often a request is tried on connections that turn out to be lost.
	attempts    = 3
	killTimeout = 15 * time.Second
	// unheardLimit is how long a connection may have been silent and still get a change unasked.
	unheardLimit = time.Second
)

func (h *host) Run(ctx context.Context, request Request) ([]Result, error) {
	ctx, done := h.network.enter(ctx)
	defer done()
	jobs, err := newJobs(ctx, request)
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		p, err := h.connect(ctx)
		if err != nil {
			return nil, err
		}
		results, sent, err := p.run(ctx, request, jobs)
		if err == nil {
			return results, nil
		}
		if !errors.Is(err, errShellEnded) {
			return nil, err
		}
		p.machine.Ping(ctx) // so that the next attempt knows whether to log in again
		if attempt == attempts || sent && (!request.ReadOnly || !rewind(ctx, jobs)) {
			return nil, h.lost(p, sent && !request.ReadOnly)
		}
	}
}

func (h *host) lost(p *pool, changing bool) error {
	err := errShellEnded
	if !p.machine.Alive() {
		err = errors.New("the connection was lost")
	}
	if changing {
		err = fmt.Errorf("%w while a command ran, so its outcome is unknown", err)
	}
	if h.target.Local {
		return err
	}
	return unreachable(err)
}

// run also reports whether anything was sent, after which a change must not be tried again.
func (p *pool) run(ctx context.Context, request Request, jobs []*job) (results []Result, sent bool, err error) {
	become := request.Become
	if become.User == "" || become.User == p.user {
		become = Become{}
	}
	s, err := p.shell(ctx, become)
	if err != nil {
		return nil, false, err
	}
	defer p.release(s)
	if !request.ReadOnly && !p.heardLately(ctx) {
		s.close()
		return nil, false, errShellEnded
	}
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	x := newExchange(s, jobs)
	results, err = x.run(ctx)
	if err != nil && !errors.Is(err, errShellEnded) {
		if failure := p.kill(ctx, x); failure != nil {
			err = fmt.Errorf("%w; the command may still be running: %s", err, failure.Error())
		}
	}
	// Without setsid, what a change left running is in the shell's group, which a later time-out would kill.
	spent := !request.ReadOnly && !s.detaches && slices.ContainsFunc(jobs, func(j *job) bool { return j.isolated })
	if err == nil && spent && jobs[len(jobs)-1].isolated {
		s.finish(ctx)
	} else if err != nil || spent {
		s.close()
	}
	return results, true, err
}

// heardLately keeps a change off a connection that died unnoticed, where its outcome would be unknown.
func (p *pool) heardLately(ctx context.Context) bool {
	return p.machine.Silence() < unheardLimit || p.machine.Ping(ctx) || ctx.Err() != nil
}

// kill ends an exchange's command and then its shell, through another shell of the same user.
func (p *pool) kill(ctx context.Context, x *exchange) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	x.learnPID(ctx)
	killer, err := p.startShell(ctx, p.machine, x.become)
	if errors.Is(err, errSessionRefused) {
		var second machine
		if second, err = p.loginAgain(ctx); err == nil {
			defer second.Close()
			killer, err = p.startShell(ctx, second, x.become)
		}
	}
	if err != nil {
		return err
	}
	defer killer.close()
	stop := Command{
		Script: `[ -z "$1" ] || _r_stop $1; kill -s KILL -- $2`,
		Args:   []string{strings.Join(x.victims(), " "), strings.Join(x.family, " ")},
	}
	_, err = newExchange(killer, []*job{{Command: stop, input: &input{}}}).run(ctx)
	return err
}
