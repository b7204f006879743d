package transport

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

func (h *host) Raw(ctx context.Context, become Become, text string) (Result, error) {
	if become.User != "" || h.target.Local {
		// sudo would hand the text to sh as well.
		results, err := h.Run(ctx, Request{Become: become, Commands: []Command{{Script: text + "\n"}}})
		if err != nil {
			return Result{}, err
		}
		return results[0], nil
	}
	ctx, done := h.network.enter(ctx)
	defer done()
	for attempt := 1; ; attempt++ {
		p, err := h.connect(ctx)
		if err != nil {
			return Result{}, err
		}
		if !p.heardLately(ctx) && attempt < attempts {
			continue
		}
		result, err := p.raw(ctx, text)
		if errors.Is(err, errShellEnded) {
			p.machine.Ping(ctx)
			err = h.lost(p, true)
		}
		return result, err
	}
}

func (p *pool) raw(ctx context.Context, text string) (Result, error) {
	var started remoteProcess
	_, err := p.acquire(ctx, func(*shell) bool { return false }, func() (_ *shell, err error) {
		started, err = p.machine.(remoteMachine).startSession(ctx, text, false)
		return nil, err
	})
	if err != nil {
		return Result{}, err
	}
	defer p.release(nil)

	var captured [2]strings.Builder
	copies, stopped := errgroup.WithContext(ctx)
	for stream, from := range started.output {
		copies.Go(func() error {
			if n, _ := io.Copy(&captured[stream], io.LimitReader(from, CaptureLimit+1)); n > CaptureLimit {
				return ErrTooMuchOutput
			}
			return nil
		})
	}
	exited := make(chan error, 1)
	copies.Go(func() error {
		_ = started.stdin.(io.Closer).Close() // fails only if the command is over already
		exited <- started.session.Wait()
		return nil
	})
	go func() { _ = copies.Wait() }() // ends stopped, whose cause is the error
	<-stopped.Done()
	if err := context.Cause(stopped); ctx.Err() != nil || errors.Is(err, ErrTooMuchOutput) {
		started.kill(ctx)
		return Result{}, err
	}
	started.hangUp()
	result := Result{Stdout: captured[stdout].String(), Stderr: captured[stderr].String()}
	err = <-exited
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		result.Exit = exit.ExitStatus()
	} else if err != nil {
		return Result{}, errShellEnded
	}
	return result, nil
}

// kill asks the server to signal the command's group, which needs no program on the host.
func (p remoteProcess) kill(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = await(ctx, func() (remoteProcess, error) {
		defer p.hangUp()
		_, err := p.session.SendRequest("signal", true, ssh.Marshal(struct{ Signal string }{string(ssh.SIGKILL)}))
		return p, err
	})
}
