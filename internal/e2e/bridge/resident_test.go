package bridge

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

// probe reports its parent process and all that it could have inherited. On request it misbehaves.
const probe = `import importlib, locale, os, platform, resource, signal, subprocess, sys, time
from ansible.module_utils import basic
module = basic.AnsibleModule({"do": {}, "token": {"no_log": True}}, supports_check_mode=True)
do = module.params["do"]

def imports(name):
    try:
        return getattr(importlib.import_module(name), "VERSION", True)
    except ImportError:
        return False

seen = dict(libraries=[imports(name) for name in ("latecomer", "early", "ansible.module_utils.notes")],
            colour=os.environ.get("COLOUR"), user=os.getuid(), cwd=os.getcwd(), umask=os.umask(0o22), zone=time.strftime("%z"),
            locale=locale.setlocale(locale.LC_CTYPE), node=platform.node(), files=resource.getrlimit(resource.RLIMIT_NOFILE),
            marked=hasattr(basic, "mark"), descriptors=sorted(os.listdir("/proc/self/fd")),
            signals=[line for line in open("/proc/self/status") if line.startswith(("SigIgn", "SigBlk", "SigCgt"))])
if do == "litter":
    os.environ["COLOUR"], basic.mark = "green", True
    os.chdir("/etc")
    os.umask(0o77)
if do == "die":
    os.kill(os.getpid(), 9)
if do == "stubborn":
    signal.signal(signal.SIGTERM, lambda *_: None)
if do in ("hang", "stubborn", "orphan"):
    open("/tmp/probe/hanging", "w").write(str(os.getpid()))
    if do == "orphan":
        os.kill(os.getppid(), 9)
    subprocess.call("trap 'echo >/tmp/probe/tidied; exit' TERM; echo >/tmp/probe/ready; until [ -e /tmp/probe/go ]; do sleep 0.1; done", shell=True)
    if do == "stubborn":
        time.sleep(600)
module.exit_json(parent=os.getppid(), seen=seen)
`

// hasEnded allows for a zombie.
const hasEnded = `test -s /tmp/probe/hanging && ! grep -s '^State:.[^Z]' /proc/$(cat /tmp/probe/hanging)/status`

func withProbe(t *testing.T) (project, *lab.Host) {
	p, host := onHost(t, 0, withAnsible(t))
	p.Write(t, "library/probe.py", probe)
	p.Write(t, "collections/ansible_collections/acme/tools/plugins/modules/probe.py", probe)
	host.Run(t, "rm -rf /tmp/probe; mkdir -m 777 /tmp/probe")
	t.Cleanup(func() { host.Run(t, "echo >/tmp/probe/go") })
	return p, host
}

func TestModulesShareAPythonAndNothingElse(t *testing.T) {
	p, host := withProbe(t)
	p.play(`
- {probe: {do: litter}, register: same, loop: [1, 2, 3, 4]}
- {probe: , register: fresh, check_mode: true}
- {acme.tools.probe: , register: other_payload}
- {probe: , register: red, environment: {COLOUR: red}}
- {probe: , register: root, become: true}
- {probe: , register: plain}
- {probe: {do: die}, register: died, ignore_errors: true}
- assert:
    that:
      - same.results | map(attribute='parent') | unique | length < 4
      - same.results | map(attribute='seen') | unique == [fresh.seen]
      - fresh.seen.libraries[2] and not other_payload.seen.libraries[2]
      - red.seen.colour == 'red' and plain.seen == fresh.seen
      - root.seen.user == 0 and plain.seen.user != 0
      - died.rc == 137`).WantOK()
	host.Eventually(t, time.Minute, `! find /var/tmp/.runner-modules.* -name 'resident.*' | grep .`)
}

// Check mode always starts a new Python, so it shows what the module should have seen.
func TestAModuleSeesWhatANewPythonWould(t *testing.T) {
	const site = "/usr/local/lib/python3.11/dist-packages"
	for name, c := range map[string]struct{ before, change, undo, keywords string }{
		"a new library":              {change: "touch $S/latecomer.py"},
		"a library from an archive":  {change: "touch -r $S /tmp/probe/time; touch $S/latecomer.py; touch -r /tmp/probe/time $S"},
		"a longer .pth file":         {before: "touch $S/a.pth /tmp/probe/latecomer.py", change: "echo /tmp/probe >>$S/a.pth"},
		"a folder that a .pth names": {before: "echo /tmp/probe/lib >$S/a.pth", change: "mkdir /tmp/probe/lib; touch /tmp/probe/lib/latecomer.py"},
		"an edit of a loaded library": {before: "mkdir $S/__pycache__; echo VERSION=1 >$S/early.py; echo import early >$S/a.pth",
			change: "echo VERSION=22 >$S/early.py"},
		"the time zone": {before: "cp -P /etc/localtime /tmp/probe/", change: "ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime",
			undo: "mv /tmp/probe/localtime /etc/"},
		"a new locale": {change: "cp -r /usr/lib/locale/C.utf8 /usr/lib/locale/xx_XX.utf8", undo: "rm -r /usr/lib/locale/xx_XX.utf8",
			keywords: "environment: {LC_ALL: xx_XX.UTF-8}"},
		// Ansible's libraries ask for it as they load, where python3-systemd is installed.
		"the host's name": {before: "echo 'import platform; platform.node()' >$S/a.pth", change: "hostname other", undo: "hostname node1"},
		"limits":          {change: "echo 'root soft nofile 777' >/etc/security/limits.d/probe.conf", undo: "rm /etc/security/limits.d/probe.conf"},
		"a script as the interpreter": {before: `printf '#!/bin/sh\n. /tmp/probe/env\nexec python3 "$@"\n' >/tmp/probe/python3
			chmod +x /tmp/probe/python3; touch /tmp/probe/env`, change: "echo export COLOUR=blue >/tmp/probe/env",
			keywords: "vars: {ansible_python_interpreter: /tmp/probe/python3}"},
		"a virtual environment's settings": {before: `mkdir /tmp/probe/bin; ln -s /usr/bin/python3 /tmp/probe/bin/; touch $S/latecomer.py
			printf 'home = /usr/bin\ninclude-system-site-packages = false\n' >/tmp/probe/pyvenv.cfg`,
			change: "sed -i s/false/true/ /tmp/probe/pyvenv.cfg", keywords: "vars: {ansible_python_interpreter: /tmp/probe/bin/python3}"},
	} {
		t.Run(name, func(t *testing.T) {
			p, host := withProbe(t)
			host.Run(t, "S=$1; mkdir -p $S; "+c.before, site)
			defer host.Run(t, "rm -rf $1/*; "+c.undo, site)
			p.play(fmt.Sprintf(`
- {probe: , register: before}
- shell: %q
- meta: reset_connection
- {probe: , register: after}
- {probe: , register: fresh, check_mode: true}
- assert: {that: fresh.seen != before.seen}
- assert: {that: after.seen == fresh.seen, fail_msg: "{{ after.seen }} is not {{ fresh.seen }}"}
become: true
%s`, "S="+site+"; "+c.change, c.keywords)).WantOK()
		})
	}
}

func TestAModuleHasEndedWhenItsTaskHas(t *testing.T) {
	for do, keywords := range map[string]string{"hang": "timeout: 8", "stubborn": "timeout: 8", "orphan": "timeout: 60"} {
		t.Run(do, func(t *testing.T) {
			p, host := withProbe(t)
			p.play(fmt.Sprintf(`
- probe:
- {probe: {do: %s}, %s, ignore_errors: true, register: ended}
- shell: %q
- {probe: , register: next, loop: [1, 2, 3]}
- assert: {that: [ended is failed, "next.results | map(attribute='parent') | unique | length < 3"]}`, do, keywords, hasEnded)).WantOK()
			if do != "orphan" {
				host.Run(t, "test -e /tmp/probe/tidied")
			}
		})
	}
}

// startHanging returns once the module's own command runs.
func startHanging(t *testing.T, p project, host *lab.Host) *exec.Cmd {
	p.Write(t, "hang.yaml", `- hosts: all
  gather_facts: false
  tasks: [probe: , probe: {do: hang, token: s3cret-of-the-probe}, note: {path: /tmp/probe/next}]`)
	run := p.Command(t, "play", "hang.yaml", "-i", "inventory.yaml")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	host.Eventually(t, 2*time.Minute, "test -e /tmp/probe/ready")
	return run
}

func TestARunningModulesSecretIsInNoCommandLineOrFile(t *testing.T) {
	p, host := withProbe(t)
	run := startHanging(t, p, host)
	const search = `find /proc/[0-9]*/cmdline /proc/[0-9]*/environ /var/tmp/.runner-modules.* -type f -exec grep -ls "$1" {} + || true`
	if host.Run(t, search, "resident[.]") == "" {
		t.Error("the search does not even find the Python's own command line")
	}
	if found := host.Run(t, search, "s3cret[-]of"); found != "" {
		t.Errorf("the secret is in %s", found)
	}
	host.Run(t, "echo >/tmp/probe/go")
	if err := run.Wait(); err != nil {
		t.Error(err)
	}
}

func TestAnInterruptLetsAModuleFinish(t *testing.T) {
	p, host := withProbe(t)
	run := startHanging(t, p, host)
	if err := run.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	host.Run(t, "sleep 3; echo >/tmp/probe/go")
	if run.Wait() == nil {
		t.Error("the interrupted run succeeded")
	}
	host.Run(t, hasEnded+" && test ! -e /tmp/probe/tidied -a ! -e /tmp/probe/next")
}

func TestAKilledRunsModuleKeepsTheHostLocked(t *testing.T) {
	p, host := withProbe(t)
	if err := startHanging(t, p, host).Process.Kill(); err != nil {
		t.Fatal(err)
	}
	p.Write(t, "second.yaml", "- {hosts: all, gather_facts: false, tasks: [note: {path: /tmp/probe/second}]}")
	second := p.Command(t, "play", "second.yaml", "-i", "inventory.yaml")
	output, err := second.StdoutPipe()
	if second.Stderr = second.Stdout; err != nil || second.Start() != nil {
		t.Fatal("the second run did not start:", err)
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "waiting for a command") {
			host.Run(t, "test ! -e /tmp/probe/second; echo >/tmp/probe/go")
		}
	}
	if err := second.Wait(); err != nil {
		t.Fatal(err)
	}
	host.Run(t, "test -e /tmp/probe/go -a -e /tmp/probe/second")
}

func TestHostsThatDelegateToOneMachineShareItsPython(t *testing.T) {
	p, _ := withProbe(t)
	l := hosts.Get(t)
	p.Write(t, "inventory.yaml", l.Inventory("ops"))
	p.play(strings.ReplaceAll(`
- {probe: , register: r, delegate_to: HOST}
- assert: {that: "groups.all | map('extract', hostvars, ['r', 'parent']) | unique | length < 3"}`, "HOST", l.Hosts[0].Name)).WantOK()
}
