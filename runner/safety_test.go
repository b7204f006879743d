package runner_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"example.com/runner/internal/event"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// hook is a module that reads its host, and whose change calls work.
func hook(name string, work func(ctx context.Context, h runner.Writer) error) runner.Module {
	return runner.NewModule(name, "Calls the test.", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		_, err := h.Output(ctx, "true")
		return runner.Plan{Changes: []runner.Change{{Summary: name, Apply: work}}}, err
	})
}

func pendingOf(o playtest.Outcome) string {
	var all []string
	for _, p := range o.Events[len(o.Events)-1].Pending {
		all = append(all, fmt.Sprint(p.Host, " ", p.Handler, " ", p.Claimed))
	}
	return strings.Join(all, "; ")
}

func wantPending(t *testing.T, o playtest.Outcome, want string) {
	t.Helper()
	if got := pendingOf(o); got != want {
		t.Fatalf("pending: %q, want %q\n%s", got, want, o)
	}
}

func bouncing(changes, fails bool) string {
	return play("a", fmt.Sprintf(`
pre_tasks: [note: {text: pre, same: true}]
tasks: [{note: {text: write, same: %t}, notify: bounce}, {note: {text: gate, fail: %t}}]
post_tasks: [note: post]
handlers: [{name: bounce, note: bounce}]`, !changes, fails))
}

func TestLostHandlerIsRunOnceByTheNextRun(t *testing.T) {
	p, j := newProject(t, hook("touch", func(context.Context, runner.Writer) error { return nil }))
	wantPending(t, p.Run(bouncing(true, true)).WantFailed(), "a bounce true")
	j.want(t, "a write; a gate")

	// Neither check mode nor a play without the handler pays or forgets the debt.
	wantPending(t, p.Check(bouncing(false, false)).WantOK("note bounce"), "a bounce true")
	other := p.Run(play("a", "tasks: [touch: ]")).WantOK()
	wantPending(t, other, "a bounce false")
	if clear := other.Events[len(other.Events)-1].Pending[0].Clear; !strings.HasPrefix(clear, "rm "+p.Dir+"/state/pending/") {
		t.Errorf("the command that clears it is %q", clear)
	}

	wantPending(t, p.Run(strings.Replace(bouncing(false, false), "note: {text: pre, same: true}", "touch: ", 1)).WantOK(), "")
	j.want(t, "a gate; a bounce; a post")
	p.Run(bouncing(false, false)).WantOK()
	j.want(t, "a gate; a post")
}

func TestRecordIsOnTheHostBeforeTheChange(t *testing.T) {
	var stored []byte
	var p *playtest.Project
	p, _ = newProject(t, hook("look", func(context.Context, runner.Writer) (err error) {
		files, _ := filepath.Glob(p.Dir + "/state/pending/*")
		if len(files) != 1 {
			return fmt.Errorf("records: %v", files)
		}
		stored, err = os.ReadFile(files[0])
		return errors.Join(err, runner.ErrUnchanged)
	}))
	p.Write("roles/r/tasks/main.yaml", "- {look: , notify: h}")
	p.Write("roles/r/handlers/main.yaml", "- {name: h, note: h}")
	wantPending(t, p.Run(play("a", "roles: [r]")).WantUnchanged(), "")
	const want = `^{"version":2,"key":"\w+","host":"a","role":"r","handler":"h","play":"\w+","params":"\w+","body":"\w+","run":"\w+"}\n$`
	if !regexp.MustCompile(want).Match(stored) {
		t.Errorf("stored %s, want %s", stored, want)
	}
}

func TestFailedHandlerStaysPendingForItsHostOnly(t *testing.T) {
	p, j := newProject(t)
	site := func(same bool) string {
		return play("web", fmt.Sprintf(`
tasks: [{note: {text: write, same: %t}, notify: h}]
handlers: [{name: h, note: {text: h, fail: "{{ %t and colour == 'blue' }}"}}]`, same, !same))
	}
	wantPending(t, p.Run(site(false)).WantFailed(), "b h true")
	j.want(t, "a write; b write; a h; b h")
	wantPending(t, p.Run(site(true)).WantOK(), "")
	j.want(t, "b h")
}

func TestPlayCanOptOutOfPendingHandlers(t *testing.T) {
	p, j := newProject(t)
	p.Run(bouncing(true, true) + "  pending_handlers: false\n").WantFailed()
	p.Run(bouncing(false, false)).WantOK()
	j.want(t, "a write; a gate; a gate; a post")
}

func TestSecondRunIsRefusedWhileTheFirstHoldsTheLock(t *testing.T) {
	write := hook("write", func(ctx context.Context, h runner.Writer) error { return h.Run(ctx, "true") })
	second, _ := newProject(t, write)
	first, _ := newProject(t, write, hook("meanwhile", func(_ context.Context, h runner.Writer) error {
		second.Check(play("a", "tasks: [write: ]")).WantChanged()
		second.Run(play("a", "tasks: [{write: , changed_when: false}]")).WantOK()
		second.Run(play("a", "tasks: [{write: , changed_when: false, disruptive: true}]")).WantFailed("a is locked by run")
		second.Run(play("a", "tasks: [{note: {text: x, restarts: k3s}, changed_when: false}]")).WantFailed("a is locked by run")
		second.Run(play("a", "tasks: [{write: , failed_when: false}]")).WantFailed("a is locked by run "+h.RunID(), fmt.Sprint("process ", os.Getpid()))
		return nil
	}))
	second.Options.ExtraVars = first.Options.ExtraVars
	// b is the same machine under another name, so the first run also shows that the lock is re-entrant.
	first.Run(play("web", "tasks: [write: , {meanwhile: , run_once: true}, write: ]")).WantOK()
	second.Run(play("a", "tasks: [write: ]")).WantChanged()
	if left, _ := filepath.Glob(first.Dir + "/state/*lock*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestLockOfADeadOrSilentRunIsFree(t *testing.T) {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	uptime, uptimeErr := os.ReadFile("/proc/uptime")
	if bootErr != nil || uptimeErr != nil {
		t.Skip("needs Linux")
	}
	var now int
	if _, err := fmt.Sscanf(string(uptime), "%d", &now); err != nil {
		t.Fatal(err)
	}
	p, _ := newProject(t, hook("write", func(context.Context, runner.Writer) error { return nil }))
	entry := func(boot string, pid, renewed int) playtest.Outcome {
		p.Write("state/runner-lock.other.1", fmt.Sprintf("1 other %s %d %d ann@desk\n", strings.TrimSpace(boot), pid, renewed))
		return p.Run(play("a", "tasks: [write: ]"))
	}
	entry(string(boot), os.Getpid(), now).WantFailed("locked by run other of ann@desk")
	entry(string(boot), os.Getpid(), now-61).WantOK()
	entry(string(boot), 1<<30, now).WantOK()
	entry("an-earlier-boot", os.Getpid(), now).WantOK()
}

func TestADisruptionIsRefusedWhereNoLockCanBeTaken(t *testing.T) {
	p, j := newProject(t, hook("write", func(ctx context.Context, h runner.Writer) error { return h.Run(ctx, "true") }))
	p.Write("state", "a file, where a folder should be")
	p.Run(play("a", "tasks: [write: ]")).WantChanged("other runs are not kept off this host")
	p.Run(play("a", "tasks: [{note: {text: x, restarts: k3s}, failed_when: false}]")).WantFailed("other runs cannot be kept off a")
	p.Run(play("a", "tasks: [{note: y, disruptive: true}]")).WantFailed("other runs cannot be kept off a")
	j.want(t, "")
}

func TestModulePlansAgainOnceItHasTheLock(t *testing.T) {
	plans := 0
	p, _ := newProject(t, runner.NewModule("racy", "", func(ctx context.Context, h runner.Reader, _ struct{}) (runner.Plan, error) {
		_, err := h.Output(ctx, "true")
		if plans++; plans > 1 {
			return runner.Plan{}, err // another run has done it meanwhile
		}
		return runner.Plan{Changes: []runner.Change{{Apply: func(context.Context, runner.Writer) error { return errors.New("stale") }}}}, err
	}))
	p.Run(play("a", "tasks: [racy: ]")).WantUnchanged()
}

// noteGuard writes what it is asked into the journal, and refuses the host c.
type noteGuard struct{ *journal }

func (g noteGuard) Check(_ context.Context, h runner.Reader, _ []runner.Disruption) error {
	if h.Name() == "c" {
		return errors.New("quorum depends on c")
	}
	return nil
}

func (g noteGuard) Acquire(ctx context.Context, h runner.Writer, d []runner.Disruption) (func(context.Context, error) error, error) {
	g.enter(fmt.Sprint("acquire ", h.Name(), d))
	return func(_ context.Context, failure error) error { g.enter(fmt.Sprint("release ", failure)); return nil }, g.Check(ctx, h.Reader, d)
}

func TestGuardSurroundsDisruptions(t *testing.T) {
	p, j := newProject(t)
	p.Options.Guard = noteGuard{j}
	p.Run(play("a", `tasks: [note: calm, note: {text: x, restarts: k3s}, {note: {text: y, fail: true}, disruptive: true}]`)).WantFailed()
	j.want(t, "a calm; acquire a[restart k3s]; a x; release <nil>; acquire a[disruptive task]; a y; release cannot note y")

	refused := play("c", `tasks: [{note: {text: x, restarts: k3s}, failed_when: false}]`)
	p.Check(refused).WantFailed("quorum depends on c")
	p.Run(refused).WantFailed("quorum depends on c")
	j.want(t, "acquire c[restart k3s]")
}

func TestInterruptLetsTheRunningChangeFinish(t *testing.T) {
	interrupt := make(chan struct{})
	p, j := newProject(t, hook("slow", func(ctx context.Context, h runner.Writer) error {
		close(interrupt)
		return h.Run(ctx, "sleep", "0.3")
	}))
	p.Options.Interrupt = interrupt
	o := p.Run(play("web", "name: First\nserial: 1\ntasks: [{slow: , notify: h}, note: next]\nhandlers: [{name: h, note: h}]") +
		play("db", "name: Second\ntasks: [note: later]"))
	o.WantFailed(`First is unfinished on a; the last task started was "slow"`, "not attempted: b", "plays not started: Second")
	if !errors.Is(o.Err, runner.ErrInterrupted) || o.Last().Status != event.Changed {
		t.Errorf("got %v and a last task that is %s", o.Err, o.Last().Status)
	}
	wantPending(t, o, "a h true")
	j.want(t, "")
}

// A closed output interrupts the run from within the report of an event.
func TestNothingStartsOnceAnEventHasInterruptedTheRun(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that no other goroutine notices first
	for range 10 {
		p, j := newProject(t)
		interrupt := make(chan struct{})
		stop := sync.OnceFunc(func() { close(interrupt) })
		p.Options.Interrupt, p.Options.Events = interrupt, func(e runner.Event) {
			if e.Kind == event.ItemResult {
				stop()
			}
		}
		if o := p.Run(play("a", `tasks: [{note: "{{ item }}", loop: [first, second]}, note: next]`)); !errors.Is(o.Err, runner.ErrInterrupted) {
			t.Fatalf("the run ended with %v", o.Err)
		}
		j.want(t, "a first")
	}
}
