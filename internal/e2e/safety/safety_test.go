// Package safety tests the host lock and pending handlers with the real program over real SSH.
package safety

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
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
	t.Cleanup(func() {
		o.host.Run(t, "rm -rf /var/tmp/work /var/lib/runner /home/*/.local /var/tmp/runner-pending.* /run/lock/runner-lock.*")
	})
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
	first.host.Run(t, "touch /var/tmp/work/go-on")
	second.play(t).WantChanged()
}

func TestTheLockHoldsUnderAnyUmask(t *testing.T) {
	first, second := newOperator(t, "ops", "  tasks: ["+gate+"]\n"), newOperator(t, "pw", writeNote)
	first.host.Run(t, "cp /etc/pam.d/sshd /root/sshd.pam; echo 'session optional pam_umask.so umask=077' >>/etc/pam.d/sshd")
	defer first.host.Run(t, "cp /root/sshd.pam /etc/pam.d/sshd")
	running := first.startUntilGate(t)
	wantRefusedFor(t, second, running)
	first.host.Run(t, "touch /var/tmp/work/go-on")
	if err := running.Wait(); err != nil {
		t.Fatalf("the first run: %v", err)
	}
}

// job prints as it goes, and has made the folder that "creates" looks for long before it is done.
const job = `{shell: 'mkdir job; touch waiting; until [ -e go-on ]; do echo; sleep 0.2; done; echo; echo >&2; sleep 1; touch job/done',
    args: {chdir: /var/tmp/work, creates: job}}`

func TestTheNextRunWaitsForAKilledRunsCommand(t *testing.T) {
	for name, tasks := range map[string]string{
		"before it reads":   job + ", {stat: {path: /var/tmp/work/job/done}, register: s}, assert: {that: s.stat.exists}",
		"before it changes": "command: test -e /var/tmp/work/job/done",
	} {
		t.Run(name, func(t *testing.T) {
			first, next := newOperator(t, "ops", "  tasks: ["+job+"]\n"), newOperator(t, "root", "  tasks: ["+tasks+"]\n")
			kill(t, first.startUntilGate(t, "--become", "--become-user", "daemon"))
			run, lines := next.startWithOutput(t)
			for !strings.Contains(lines.Text(), "waiting for a command that run") {
				if !lines.Scan() {
					t.Fatal("the run did not say that it waits")
				}
			}
			next.host.Run(t, "touch /var/tmp/work/go-on")
			rest := ""
			for lines.Scan() {
				rest += lines.Text() + "\n"
			}
			if err := run.Wait(); err != nil {
				t.Fatalf("%v\n%s", err, rest)
			}
		})
	}
}

func (o operator) startWithOutput(t *testing.T) (*exec.Cmd, *bufio.Scanner) {
	t.Helper()
	run := o.Command(t, playArgs...)
	output, err := run.StdoutPipe()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return run, bufio.NewScanner(output)
}

func TestAHangUpOrAClosedOutputActsLikeCtrlC(t *testing.T) {
	for _, how := range []string{"hang-up", "closed output"} {
		t.Run(how, func(t *testing.T) {
			o := newOperator(t, "ops", "  tasks: ["+job+", command: touch /var/tmp/work/next]\n")
			run := o.Command(t, append(playArgs, "--report", "run.html")...)
			output, err := run.StdoutPipe()
			if err = errors.Join(err, run.Start()); err != nil {
				t.Fatal(err)
			}
			o.host.Eventually(t, 5*time.Minute, "rm /var/tmp/work/waiting")
			if how == "hang-up" {
				err = errors.Join(run.Process.Signal(syscall.SIGHUP), run.Process.Signal(syscall.SIGHUP))
			} else {
				err = output.Close()
			}
			if err != nil {
				t.Fatal(err)
			}
			o.host.Run(t, "touch /var/tmp/work/go-on")
			if err := run.Wait(); run.ProcessState.ExitCode() != 4 {
				t.Errorf("the run ended with %v, want status 4", err)
			}
			o.host.Run(t, "test -e /var/tmp/work/job/done; test ! -e /var/tmp/work/next")
			if _, err := os.Stat(filepath.Join(o.Dir, "run.html")); err != nil {
				t.Error(err)
			}
		})
	}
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

func TestAPendingHandlerIsFoundWhoeverLogsIn(t *testing.T) {
	playbook := bouncing("command: test -e /var/tmp/work/go-on")
	for _, c := range []struct{ first, flags, second string }{
		{"ops", "", "pw"},
		{"ops", "", "root"},
		{"ops", "--become --become-user daemon", "pw"},
		{"root", "", "ops"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			first := newOperator(t, c.first, playbook)
			first.host.Run(t, "chmod 700 /home/ops")
			wantPending(t, first.play(t, strings.Fields(c.flags)...).WantFailed())
			wantOneBounce(t, c.second, playbook, "-e", "ansible_become_password=pw")

			// The first operator does not take it for owed either, and tidies up.
			first.play(t, strings.Fields(c.flags)...).WantOK()
			if left := first.host.Run(t, "cat /var/tmp/work/bounces; find /var/tmp /home /var/lib -path '*pending*' -name '*.json'"); left != "x" {
				t.Errorf("want one bounce and no record, got %q", left)
			}
		})
	}
}

func TestARootTasksHandlerIsFoundWhenThatTaskIsSkipped(t *testing.T) {
	const playbook = `  tasks:
    - {stat: {path: /var/tmp/work/demo.conf}, register: s}
    - {copy: {dest: /var/tmp/work/demo.conf, content: two}, become: true, when: not s.stat.exists, notify: bounce}
    - command: test -e /var/tmp/work/go-on
  handlers:
    - {name: bounce, shell: echo x >> /var/tmp/work/bounces}
`
	first := newOperator(t, "ops", playbook)
	first.host.Run(t, "install -d -m 700 /var/lib/runner")
	wantPending(t, first.play(t).WantFailed())
	wantOneBounce(t, "ops", playbook)
}

func TestAUsersRecordDoesNotStartAHandlerOfAPlayThatRunsAsRoot(t *testing.T) {
	playbook := bouncing("command: test -e /var/tmp/work/go-on")
	newOperator(t, "pw", playbook).play(t).WantFailed()
	root := newOperator(t, "ops", "  become: true\n"+playbook)
	root.host.Run(t, "touch /var/tmp/work/go-on")
	root.play(t).WantOK("another user recorded it")
	root.host.Run(t, "test ! -e /var/tmp/work/bounces")
}

func TestALinkedFolderOfRecordsCostsRootNoFile(t *testing.T) {
	root := newOperator(t, "root", writeNote)
	root.host.Run(t, `mkdir -p /var/tmp/work/etc /home/pw/.local/state/runner /var/tmp/runner-pending.aaaaaa
for name in daemon 0123456789abcdef01234567; do
	echo '{}' >/var/tmp/work/etc/$name.json
	touch /var/tmp/runner-pending.aaaaaa/$name.json.paid
done
ln -s /var/tmp/work/etc /home/pw/.local/state/runner/pending
chown -hR pw /home/pw/.local /var/tmp/runner-pending.aaaaaa`)
	root.play(t).WantChanged()
	root.host.Run(t, "cd /var/tmp/work/etc; test -e daemon.json; test -e 0123456789abcdef01234567.json")
}

func TestRootTakesTheLockWhereTheLoginCannot(t *testing.T) {
	o := newOperator(t, "ops", "  tasks: [command: 'true', {command: 'true', become: true, disruptive: true}]\n")
	o.host.Run(t, "mkdir -m 755 /var/tmp/work/state")
	o.play(t, "-e", "runner_state_dir=/var/tmp/work/state").WantChanged("other runs are not kept off")
}

func TestGuardedCommandsOnOneDelegateRunSideBySide(t *testing.T) {
	o := newOperator(t, "ops", "")
	o.Write(t, "own.yaml", `- hosts: localhost
  gather_facts: false
  tasks: [{add_host: {name: '{{ item }}', groups: pair}, loop: [x, y]}]
- hosts: pair
  gather_facts: false
  tasks:
    - shell: touch {{ inventory_hostname }}; until [ -e x ] && [ -e y ]; do sleep 0.1; done
      args: {chdir: /var/tmp/work, creates: never}
      delegate_to: node1
      timeout: 120
`)
	o.play(t).WantChanged()
}
