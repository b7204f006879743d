package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/runner/internal/event"
	"example.com/runner/runner/internal/detach"
)

// job is a task with async. Its module runs here as always, under the lock and the guard; the
// command of a command or shell task is detached on the host.
type job struct {
	id    string
	limit time.Duration
	// awaited says that the task waits for the job. Otherwise it goes on once begun is closed.
	awaited, detaches bool
	begun, done       chan struct{}
	begin             func()
	// asked carries async_status's wish for a look at the host, and a channel for how that went.
	asked   chan chan error
	outcome *outcome // once done is closed
	seen    atomic.Bool
}

// jobTable holds the jobs that no task waits for.
type jobTable struct {
	ctx     context.Context // the run's
	byID    sync.Map
	running sync.WaitGroup
	leaving chan struct{} // closed when the plays are over
}

// Ansible looks at the clock so seldom that playbooks rely on "sleep 5 && reboot" outliving "async: 1".
const unawaitedGrace = 10 * time.Second

var errLeftRunning = errors.New("left running")

// perform is invoke, as a job if the task has async. Check mode predicts a job as any other task.
func (a *attempt) perform(ctx context.Context, module Module) *outcome {
	var limit time.Duration
	poll := time.Second
	if a.play.Config.NoPolling {
		poll = 0
	}
	if a.task.Async == nil || a.check || module.steers {
		return a.invoke(ctx, module)
	}
	if err := errors.Join(evalSetting(a.scope.env(), a.task.Async, &limit), evalSetting(a.scope.env(), a.task.Poll, &poll)); err != nil {
		return failure(err)
	} else if limit == 0 {
		return a.invoke(ctx, module)
	}
	j := &job{id: "j" + strings.ToLower(rand.Text()[:12]), limit: limit, awaited: poll > 0, detaches: module.name == "command" || module.name == "shell",
		begun: make(chan struct{}), done: make(chan struct{}), asked: make(chan chan error)}
	j.begin = sync.OnceFunc(func() { close(j.begun) })
	worker := *a
	worker.job = j
	defer func() { a.recorded, a.promised = worker.recorded, worker.promised }() // which are made before the job begins
	if j.awaited {
		return worker.runJob(ctx, module)
	}
	j.limit += unawaitedGrace
	return worker.startJob(module)
}

func (a *attempt) runJob(ctx context.Context, module Module) *outcome {
	j := a.job
	if !j.detaches {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, j.limit, detach.ErrLate)
		defer cancel()
	}
	start := time.Now()
	o := a.invoke(ctx, module)
	if errors.Is(o.err, detach.ErrLate) || o.err != nil && !j.detaches && time.Since(start) >= j.limit {
		o = &outcome{}
		o.fail(Hint(fmt.Errorf("async task did not complete within the requested time - %gs", j.limit.Seconds()), "raise the task's \"async\" if it needs longer"))
		return o
	}
	j.describe(o, true)
	return o
}

func (j *job) describe(o *outcome, finished bool) {
	o.set("ansible_job_id", j.id)
	o.set("started", true)
	o.set("finished", finished)
}

func (a *attempt) startJob(module Module) *outcome {
	j, jobs := a.job, &a.play.jobs
	jobs.byID.Store(j.id, j)
	jobs.running.Go(func() {
		j.outcome = a.runJob(jobs.ctx, module)
		close(j.done)
		<-jobs.leaving
		if err := j.outcome.err; err != nil && !j.seen.Load() && !errors.Is(err, errLeftRunning) {
			a.newCall().warn(fmt.Sprintf("%s failed in the background: %v", a.event.Task, err))
		}
	})
	select {
	case <-j.begun:
	case <-j.done:
	}
	select {
	case <-j.begun:
	default: // it ended without beginning; a refusal is the task's own failure
		if j.outcome.unjudged || j.outcome.status == event.Unreachable || jobs.ctx.Err() != nil {
			j.seen.Store(true)
			refused := *j.outcome
			refused.values = nil
			return &refused
		}
	}
	o := &outcome{status: event.Changed, changed: true, changes: []event.Change{{Summary: "start in the background", Opaque: true}}}
	j.describe(o, false)
	return o
}

// finishJobs leaves detached commands to run on, and waits for what cannot go on without this process.
func (r *run) finishJobs() {
	close(r.jobs.leaving)
	waiting := time.AfterFunc(3*time.Second, func() {
		r.emit(Event{Kind: event.Notice, Message: "waiting for async tasks to finish"})
	})
	r.jobs.running.Wait()
	waiting.Stop()
}

// runDetached launches the command and follows it, through lost connections.
func (c *call) runDetached(ctx context.Context, command Command) (Result, error) {
	j := c.attempt.job
	command = detach.Launch(command, j.limit)
	launched, err := first(c.run(ctx, false, command))
	if err == nil {
		err = ExitError(command, launched)
	}
	if err != nil {
		return Result{}, err
	}
	onHost := detach.Job(launched.Stdout)
	if _, err := c.inspect(ctx, onHost); err != nil && !j.awaited {
		c.warn(fmt.Sprintf("the host stopped answering as the command was started: %v", err))
	}
	j.begin()
	result, err := c.follow(ctx, onHost)
	tidying, cancel := context.WithTimeout(c.vars.run.unstoppable, 10*time.Second)
	defer cancel()
	_, _ = c.run(tidying, true, onHost.Remove(err != nil && !errors.Is(err, errLeftRunning))) // the host may be rebooting
	return result, err
}

// patience is for a host that does not answer, or is out of reach when the job's time is up.
const patience = 30 * time.Second

func (c *call) inspect(ctx context.Context, onHost detach.Job) (Result, error) {
	looking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	inspected, err := first(c.run(looking, true, onHost.Inspect()))
	if err != nil && looking.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w: no answer in %s", ErrUnreachable, patience)
	}
	return inspected, err
}

func (c *call) follow(ctx context.Context, onHost detach.Job) (Result, error) {
	j, deadline := c.attempt.job, time.Now().Add(c.attempt.job.limit+patience)
	// The guard lets go of a host only when the work is over, so a disruptive job is followed to its end.
	watched := j.awaited || c.attempt.disruptive
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		tick, leaving := time.After(pause), c.vars.run.jobs.leaving
		if watched {
			leaving = nil
		} else {
			tick = nil
		}
		reply, last := make(chan error, 1), false
		select {
		case <-tick:
		case reply = <-j.asked:
		case <-leaving:
			last = true
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		}
		inspected, err := c.inspect(ctx, onHost)
		if result, ended, failure := detach.Outcome(inspected); err == nil && ended {
			return result, failure
		}
		switch {
		case last:
			return Result{}, errLeftRunning
		case watched && time.Now().After(deadline), err != nil && !errors.Is(err, ErrUnreachable):
			if err == nil {
				err = detach.ErrLate
			}
			return Result{}, err
		}
		reply <- err
	}
}
