package runner_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

type shellArgs struct {
	Cmd string `yaml:"cmd" freeform:"true"`
}

// standInShell has the name by which the engine knows a command that it can detach.
var standInShell = runner.NewModule("shell", "", func(_ context.Context, _ runner.Reader, a shellArgs) (runner.Plan, error) {
	return runner.Plan{Changes: []runner.Change{{Opaque: true, Apply: func(ctx context.Context, h runner.Writer) error {
		return h.Run(ctx, "sh", "-c", a.Cmd)
	}}}}, nil
})

// newJobProject also checks that no job leaves its files behind.
func newJobProject(t *testing.T) (*playtest.Project, *journal) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	p, j := newProject(t, standInShell)
	t.Setenv("TMPDIR", p.Dir)
	t.Cleanup(func() {
		if left, _ := filepath.Glob(p.Dir + "/runner-job.*"); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
	return p, j
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestACommandThatNobodyWaitsForOutlivesTheRun(t *testing.T) {
	p, _ := newJobProject(t)
	p.Run(play("a", "tasks: [{shell: 'until [ -e gate ]; do sleep 0.05; done; echo late; touch done', async: 100, poll: 0}]")).WantChanged()
	p.Write("gate", "")
	eventually(t, "the command", func() bool { _, err := os.Stat(p.Dir + "/done"); return err == nil })
}

func TestALateCommandIsKilledWithItsChildren(t *testing.T) {
	for limit, cause := range map[string]string{"async: 2": "did not complete within the requested time - 2s", "async: 100, timeout: 3": "timed out after 3s"} {
		p, _ := newJobProject(t)
		p.Run(play("a", "tasks: [{shell: 'sleep 100 & echo $! >child; wait', "+limit+"}]")).WantFailed(cause)
		eventually(t, "the child to end", func() bool {
			return exec.Command("sh", "-c", `! grep -qs '(sleep) [^Z]' "/proc/$(cat "$0")/stat"`, p.Dir+"/child").Run() == nil
		})
	}
}

func TestTheGuardHoldsForTheWholeOfAJob(t *testing.T) {
	p, j := newJobProject(t)
	p.Options.Guard = noteGuard{j}
	p.Run(play("a", "tasks: [{shell: 'sleep 0.3; exit 3', disruptive: true, async: 100, poll: 0}]")).WantOK("failed in the background")
	j.want(t, "acquire a[disruptive task]; release sh -c 'sleep 0.3; exit 3': exit status 3")

	p.Run(play("c", "tasks: [{note: {text: x, restarts: k3s}, async: 100, poll: 0}]")).WantFailed("quorum depends on c")
	j.want(t, "acquire c[restart k3s]")
}

func TestTheRunWaitsForAJobThatCannotBeDetached(t *testing.T) {
	p, j := newJobProject(t)
	o := p.Run(play("a", "tasks: [{note: {text: x, takes: 200ms}, async: 100, poll: 0, notify: h}]\nhandlers: [{name: h, note: {text: h, fail: true}}]"))
	if wantPending(t, o.WantFailed(), "a h true"); j.busy != 0 {
		t.Error("the job is still running")
	}
	j.lines = nil
	p.Check(play("a", "tasks: [{note: x, async: 100, poll: 0}]")).WantChanged()
	j.want(t, "")
}
