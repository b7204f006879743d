// Package safety tests the host lock and pending handlers with the real program over real SSH.
package safety

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"example.com/runner/testdata/lab"
)

var hosts = lab.Share(1)

func TestMain(m *testing.M) { lab.Main(m) }

// operator is a machine of its own: a project and a home folder that share nothing with another's.
type operator struct {
	*lab.Project
	host *lab.Host
}

func newOperator(t *testing.T, login, playbook string) operator {
	t.Helper()
	l := hosts.Get(t)
	o := operator{l.Init(t, l.Inventory(login)), l.Hosts[0]}
	o.Write(t, "own.yaml", "- hosts: all\n  gather_facts: false\n"+playbook)
	t.Cleanup(func() { o.host.Run(t, "rm -rf /var/tmp/work /var/lib/runner /home/ops/.local") })
	o.host.Run(t, "install -d -m 777 /var/tmp/work")
	return o
}

var playArgs = []string{"play", "own.yaml", "-i", "inventory.yaml"}

func (o operator) play(t *testing.T, flags ...string) lab.Outcome {
	t.Helper()
	return o.Run(t, append(playArgs, flags...)...)
}

// gate is a task that hangs until the file go-on exists.
const gate = `{shell: 'touch waiting; until [ -e go-on ]; do echo; sleep 0.2; done', args: {chdir: /var/tmp/work}}`

// startUntilGate returns a run that hangs in gate.
func (o operator) startUntilGate(t *testing.T, flags ...string) *exec.Cmd {
	t.Helper()
	run := o.Command(t, append(playArgs, flags...)...)
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	o.host.Eventually(t, 5*time.Minute, "rm /var/tmp/work/waiting")
	return run
}

func kill(t *testing.T, run *exec.Cmd) {
	t.Helper()
	if err := run.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if run.Wait() == nil {
		t.Fatal("the run ended by itself")
	}
}

const writeNote = "  tasks: [copy: {dest: /var/tmp/work/note, content: second}]\n"

func wantRefusedFor(t *testing.T, second operator, first *exec.Cmd, flags ...string) {
	t.Helper()
	runID := second.host.Run(t, "cut -d ' ' -f 2 /run/lock/runner-lock.* | sort -u")
	second.play(t, flags...).WantFailed("node1 is locked by run "+runID+" of root@", fmt.Sprintf("(process %d)", first.Process.Pid))
	second.host.Run(t, "test ! -e /var/tmp/work/note")
}

func TestASecondRunIsRefusedNamingTheFirst(t *testing.T) {
	first, second := newOperator(t, "ops", "  tasks: ["+gate+"]\n"), newOperator(t, "root", writeNote)
	running := first.startUntilGate(t)
	wantRefusedFor(t, second, running)
	second.play(t, "--check").WantChanged()

	first.host.Run(t, "touch /var/tmp/work/go-on")
	if err := running.Wait(); err != nil {
		t.Fatalf("the first run: %v", err)
	}
	second.play(t).WantChanged()
	if left := first.host.Run(t, "find /run/lock /tmp -name '*runner-lock*'"); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestTheLockOutlivesARebootButNotItsRun(t *testing.T) {
	first, second := newOperator(t, "root", "  tasks: [reboot: {}, "+gate+"]\n"), newOperator(t, "ops", writeNote)
	running := first.startUntilGate(t)
	wantRefusedFor(t, second, running)
	kill(t, running)
	second.play(t).WantChanged()
}

func bouncing(between string) string {
	return `  tasks:
    - {copy: {dest: /var/tmp/work/demo.conf, content: two}, notify: bounce}
    - ` + between + `
  handlers:
    - {name: bounce, shell: echo x >> /var/tmp/work/bounces}
`
}

func wantOneBounce(t *testing.T, login, playbook string, flags ...string) {
	t.Helper()
	next := newOperator(t, login, playbook)
	next.host.Run(t, "touch /var/tmp/work/go-on; test ! -e /var/tmp/work/bounces")
	wantPending(t, next.play(t, append(flags, "--check")...).WantOK())
	for run := 2; run <= 3; run++ {
		if output := next.play(t, flags...).WantOK().Output; strings.Contains(strings.ToLower(output), "pending") {
			t.Errorf("run %d leaves the handler pending:\n%s", run, output)
		}
		if bounces := next.host.Read(t, "/var/tmp/work/bounces"); bounces != "x\n" {
			t.Errorf("after run %d, the handler has written %q", run, bounces)
		}
	}
}

func wantPending(t *testing.T, o lab.Outcome) {
	t.Helper()
	if _, listed, _ := strings.Cut(strings.ToLower(o.Output), "pending"); !strings.Contains(listed, "bounce") {
		t.Errorf("want bounce listed as pending:\n%s", o.Output)
	}
}

func TestAFailedRunsHandlerIsRunOnceWithoutRoot(t *testing.T) {
	playbook := bouncing("command: test -e /var/tmp/work/go-on")
	wantPending(t, newOperator(t, "ops", playbook).play(t).WantFailed())
	wantOneBounce(t, "ops", playbook)
}

func TestAKilledRunsHandlerSurvivesARebootAndAnotherLogin(t *testing.T) {
	first := newOperator(t, "ops", bouncing(gate))
	kill(t, first.startUntilGate(t, "--become"))
	first.host.Reboot(t)
	wantOneBounce(t, "root", bouncing(gate))
}
