package transport

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/diag"
)

var errShellEnded = errors.New("the shell on the host ended unexpectedly")

// exchange is one request's conversation with a shell. The shell's two streams advance
// independently, so each has its own place in the jobs.
type exchange struct {
	*shell
	jobs     []*job
	results  []Result
	captured [][2]strings.Builder
	total    int // of all that is captured
	sent     int
	at       [2]int
	// spooled says that a terminal has finished a job's stdout and now carries its stderr.
	spooled bool

	// These describe the one isolated job that can be under way.
	pid      string
	relays   []string // none if the standing ones serve it
	alone    bool     // it has left no process behind
	fed      bool     // the host has been told that the input is over
	awaiting bool     // the host has asked for input, and has no answer yet
}

func newExchange(s *shell, jobs []*job) *exchange {
	return &exchange{shell: s, jobs: jobs, results: make([]Result, len(jobs)), captured: make([][2]strings.Builder, len(jobs))}
}

func (x *exchange) run(ctx context.Context) ([]Result, error) {
	for x.sent < len(x.jobs) {
		began, last := time.Now(), x.sendBatch()
		for x.at[stdout] < x.sent || x.at[stderr] < x.sent || last.input.streams() && !x.fed {
			if err := x.step(ctx, last); err != nil {
				return nil, err
			}
		}
		if last.isolated {
			x.releaseRelays(ctx, time.Since(began))
		}
	}
	for i := range x.results {
		if x.results[i].Exit == notRun {
			return x.results[:i], nil
		}
		x.results[i].Stdout, x.results[i].Stderr = x.captured[i][stdout].String(), x.captured[i][stderr].String()
	}
	return x.results, nil
}

// idsWrapAfter is less than a host needs to use up its process ids, which would hide what a command has left.
const idsWrapAfter = time.Second

// releaseRelays ends the relays of an isolated job, unless they can serve the next.
func (x *exchange) releaseRelays(ctx context.Context, took time.Duration) {
	switch {
	case len(x.relays) > 0:
		x.tell(x.relays...)
	case x.alone && took < idsWrapAfter:
		x.between = [2]bool{}
		return
	default:
		x.send([]byte("_r_dismiss; _r_begin\n"))
	}
	x.flush(ctx)
}

// sendBatch sends jobs up to the next isolated one, which reads from the shell's own input and
// so must have nothing queued behind it. It returns the last job sent.
func (x *exchange) sendBatch() *job {
	x.pid, x.relays, x.alone, x.fed = "", nil, false, false
	var text strings.Builder
	for {
		j := x.jobs[x.sent]
		x.encode(&text, j)
		if x.sent++; j.isolated || x.sent == len(x.jobs) {
			x.send([]byte(text.String()))
			return j
		}
	}
}

func (x *exchange) step(ctx context.Context, last *job) error {
	var chunks chan chunk
	if x.awaiting {
		chunks = last.input.reading
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case next := <-chunks:
		last.input.reading = nil
		if next.err != nil {
			return next.err
		}
		x.feed(next.data)
	case p, open := <-x.pieces:
		if !open {
			return errShellEnded
		}
		if p.word == "more" {
			x.flush(ctx) // the next chunk overwrites the last, so the writer must have let go of it
		}
		if err := x.take(p, last); err != nil {
			return err
		}
	}
	if x.awaiting && x.at[stdout] == x.sent {
		x.feed(nil) // the command has ended without wanting the rest
	}
	return nil
}

func (x *exchange) feed(data []byte) {
	x.awaiting = false
	x.tell(strconv.Itoa(len(data)))
	if len(data) > 0 {
		x.send(data)
	} else {
		x.fed = true
	}
}

func (x *exchange) askInput(j *job) {
	x.awaiting = true
	if x.at[stdout] < x.sent {
		j.input.readNext()
	}
}

func (x *exchange) take(p piece, last *job) error {
	switch {
	case p.word == "more":
		x.askInput(last)
		return nil
	case p.word == "begin" && !x.between[p.stream]:
		return errors.New("the command killed the shell that was waiting for it")
	case p.word == "begin":
		x.between[p.stream] = false
		return nil
	case x.between[p.stream] || x.at[p.stream] == x.sent:
		return nil
	}
	i := x.at[p.stream]
	switch p.word {
	case "":
		if x.spooled {
			p.stream = stderr
		}
		return x.output(i, p)
	case "stderr":
		x.spooled = true
	case "killed":
		x.results[i].Killed = true
	case "relay", "pid":
		if !processID.MatchString(p.value) {
			return fmt.Errorf("the shell on the host gave %q for a process id", p.value)
		}
		if p.word == "relay" {
			x.relays = append(x.relays, p.value)
		} else if x.pid = p.value; last.input.streams() {
			x.tell(x.victims()...)
			x.askInput(last)
		}
	case "end":
		x.between[p.stream] = x.jobs[i].isolated
		x.at[p.stream]++
		if x.terminal {
			x.at[stderr]++
			x.spooled = false
		}
		if p.stream == stdout {
			status, alone := strings.CutSuffix(p.value, " alone")
			var err error
			x.results[i].Exit, err = strconv.Atoi(status)
			x.alone = alone
			return err
		}
	}
	return nil
}

func (x *exchange) output(i int, p piece) error {
	if j := x.jobs[i]; p.stream == stdout && j.Stdout != nil {
		j.delivered = true
		if _, err := j.Stdout.Write(p.data); err != nil {
			return fmt.Errorf("write the command's output: %w", err)
		}
		return nil
	}
	captured := &x.captured[i][p.stream]
	if x.total += len(p.data); captured.Len()+len(p.data) > CaptureLimit || x.jobs[i].joined && x.total > CaptureLimit {
		return ErrTooMuchOutput
	}
	captured.Write(p.data)
	return nil
}

// ErrTooMuchOutput ends a request in which a command passes CaptureLimit.
var ErrTooMuchOutput = diag.Hint(fmt.Errorf("the command printed more than %d MiB", CaptureLimit>>20),
	"send its output to a file on the host")

// victims is what to give kill to end the running command and its children.
func (x *exchange) victims() []string {
	switch {
	case x.pid == "" || x.at[stdout] == x.sent:
		return nil
	case x.detaches:
		return []string{x.pid, "-" + x.pid} // it may not have reached setsid yet
	}
	return append([]string{x.pid}, x.family...)
}

// learnPID waits until an isolated job that was sent has said who it is, or has ended.
func (x *exchange) learnPID(ctx context.Context) {
	last := x.jobs[x.sent-1]
	for last.isolated && x.pid == "" && x.at[stdout] == x.sent-1 {
		select {
		case <-ctx.Done():
			return
		case p, open := <-x.pieces:
			if !open {
				return
			}
			if p.word == "pid" && processID.MatchString(p.value) {
				x.pid = p.value
			}
		}
	}
}
