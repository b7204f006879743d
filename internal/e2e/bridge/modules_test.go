package bridge

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	hostmodules "example.com/runner/modules/host"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

const folderOfOps = "/var/tmp/.runner-modules.$(id -u ops)"

func TestCheckModeDiffsAndSecrets(t *testing.T) {
	p, host := onHost(t, 0, withAnsible(t))
	const tasks = `
- note: {path: /tmp/checked, text: plain, token: t0ken-of-the-module}
- {note: {path: /tmp/hidden, text: hidden-text}, no_log: true}
- stamp: {path: /tmp/stamped, text: x}
- {stamp: {path: /tmp/stamped, text: x}, changed_when: false}`
	want(t, p.command("plan", tasks, "--diff"), 0, "+plain", "own.yaml:4:5: note runs through the bridge", "!hidden-text")
	host.Run(t, "test ! -e /tmp/checked -a ! -e /tmp/hidden -a ! -e /tmp/stamped")
	want(t, p.play(tasks, "--diff", "-vvv"), 0, "+plain", "changed=3", "!hidden-text", "!t0ken")
	p.play(tasks, "--check").WantUnchanged("skipped=2")
	if journal := host.Run(t, "journalctl --sync; journalctl -o cat"); !strings.Contains(journal, "text=plain") || strings.Contains(journal, "hidden-text") {
		t.Errorf("want the plain task's arguments in the journal, and not the hidden one's:\n%s", journal)
	}
}

func TestPayloadIsSentOnceToAFolderOfTheUsersOwn(t *testing.T) {
	p, host := onHost(t, 1, withAnsible(t))
	const task, listing = "- note: {path: /tmp/once}", `find %s -type f -printf '%f %i\n' | sort`
	list := func(folder string) string { return host.Run(t, strings.Replace(listing, "%s", folder, 1)) }
	p.play(task).WantChanged()
	sent := list(folderOfOps)
	if p.play(task).WantUnchanged(); sent == "" || list(folderOfOps) != sent {
		t.Errorf("the second run changed the files in the folder:\n%s\nthen:\n%s", sent, list(folderOfOps))
	}
	p.Write(t, "module_utils/notes.py", "def read(path):\n    return 'something else'\n")
	p.play(task).WantChanged()

	// Each of these folders holds a payload of the right name that must not be run.
	host.Run(t, "for f in "+folderOfOps+"/*; do [ -d $f ] || echo 'raise SystemExit(9)' >$f; done")
	want(t, p.play(task), 2, "status 9")
	for _, spoil := range []string{"chmod 770 $f", "chmod 700 $f; chown pw $f", "chown ops $f; mv $f $f.real; ln -s $f.real $f"} {
		host.Run(t, "f="+folderOfOps+"; "+spoil)
		p.play(task).WantOK()
	}
	if mode := host.Run(t, "stat -c '%U %a' /tmp/.runner-modules.$(id -u ops); rm "+folderOfOps); mode != "ops 700" {
		t.Errorf("the next folder is %s", mode)
	}
}

func TestExecutableModulesNeedNeitherAnsibleNorPython(t *testing.T) {
	p, host := onHost(t, 2, withoutAnsible(t))
	compiled, err := os.ReadFile("/bin/cat") // it prints its file of arguments, which makes them its result
	if err != nil {
		t.Fatal(err)
	}
	p.Write(t, "library/compiled", string(compiled))
	p.play(`
- {echo_json: {text: "a'b\n"}, register: echoed}
- {compiled: {n: 1}, register: compiled, become: true, become_user: nobody}
- stamp: {path: /tmp/stamped, text: "$(id) 'x'"}
- assert: {that: ['echoed.got.text == "a''b\n"', echoed.mode == '600', compiled.n == 1]}`).WantChanged()
	if got := host.Run(t, "cat /tmp/stamped; find /var/tmp/.runner-modules.* -name 'scratch*'"); got != "$(id) 'x'" {
		t.Errorf("the module wrote, or arguments were left in: %s", got)
	}
}

func TestInterpreter(t *testing.T) {
	p, _ := onHost(t, 2, withAnsible(t))
	want(t, p.play("- {note: {path: /tmp/x}, failed_when: false}"), 2, "node3", "needs Python 3", "ansible_python_interpreter", "changed=0")

	p, host := onHost(t, 0, withAnsible(t))
	want(t, p.play("- note: {path: /tmp/x}", "-e", "ansible_python_interpreter=/opt/none"), 2, "the host has no /opt/none")
	p.play("- note: {path: /tmp/chosen}", "-e", `{"ansible_python_interpreter": "/usr/bin/env SUFFIX=chosen python3"}`).WantChanged()
	if got := host.Run(t, "cat /tmp/chosen"); got != "chosen" {
		t.Errorf("another interpreter ran, and wrote %q", got)
	}
	host.Run(t, "mkdir -p /opt/shims; ln -s /bin/false /opt/shims/python3.14")
	p.play("- {note: {path: /tmp/x}, environment: {PATH: /opt/shims}}").WantOK()
	want(t, p.play("- careless: {crash: true}"), 2, "ValueError: it broke")
	want(t, p.play(`
- careless: {facts: {ansible_python_interpreter: /none, python_interpreter: /none, ansible_host: 127.0.0.9, user: nobody, python_modules: false}}
- note: {path: /tmp/x}
- assert: {that: user == 'nobody'}`), 0, "may not set ansible_host", "mind the gap")
}

func TestAModuleGetsItsOwnPythonTheShellAndTypedNumbers(t *testing.T) {
	p, host := onHost(t, 0, withAnsible(t))
	host.Run(t, "mkdir -p /opt/venv; ln -sf /usr/bin/python3 /opt/venv/python3")
	p.Write(t, "library/pinned.py", `#!/opt/venv/python3
# WANT_JSON
DOCUMENTATION = """
options: {count: {type: int}, tag: {type: str}}
"""
import json, sys
print(json.dumps({"python": sys.executable, "got": json.load(open(sys.argv[1]))}))
`)
	p.play(`
- {pinned: {count: 010, tag: 1.10}, register: r, vars: {ansible_shell_executable: /bin/bash, ansible_remote_tmp: /tmp/own}}
- assert:
    that:
      - r.python == '/opt/venv/python3'
      - r.got.count == 8 and r.got.tag == '1.10'
      - r.got._ansible_shell_executable == '/bin/bash' and r.got._ansible_remote_tmp == '/tmp/own'`).WantOK()
}

func TestCheckModeSkipsAPythonProgramThatOnlyBorrowsAHelper(t *testing.T) {
	p, host := onHost(t, 0, withAnsible(t))
	p.Write(t, "library/eager.py", "from ansible.module_utils.common.text.converters import to_text\nopen('/tmp/eager', 'w')\nprint('{}')\n")
	p.play("- eager:", "--check").WantOK("skipped=1")
	host.Run(t, "test ! -e /tmp/eager")
	p.play("- eager:").WantOK()
	host.Run(t, "rm /tmp/eager")
}

func TestAHandlerThatAModuleNotifiedOutlastsAFailedRun(t *testing.T) {
	p, host := onHost(t, 0, withAnsible(t))
	const tasks = `
- {note: {path: /tmp/owed}, notify: Stamp}
- {fail: , when: stop is defined}
handlers:
- {name: Stamp, stamp: {path: /tmp/paid, text: x}}`
	p.play(tasks, "-e", "stop=1").WantFailed()
	host.Run(t, "test ! -e /tmp/paid")
	p.play(tasks).WantChanged()
	host.Run(t, "rm /tmp/paid")
	p.play(tasks).WantUnchanged()
}

func TestAnsiblesModuleTakesWhatOursLacks(t *testing.T) {
	p, host := onHost(t, 0, withAnsible(t))
	const find = "find: {paths: /etc, patterns: passwd, mode: '0644'}"
	want(t, p.play("- {"+find+", register: found}\n- assert: {that: found.matched == 1}"), 0,
		`the built-in find lacks "mode", so ansible.builtin.find runs through the bridge`)
	want(t, p.play("- {find: '{{ given }}', vars: {given: {paths: /etc, mode: '0644'}}}"), 0, "through the bridge")
	want(t, p.play("- find: {paths: /etc}\nmodule_defaults: {find: {mode: '0644'}}"), 0, "through the bridge")
	want(t, p.play("- find: {paths: /etc, mode: '{{ omit }}'}"), 0, "!through the bridge")
	want(t, p.play("- git: {repo: 'https://u:pa55word@127.0.0.1/r', dest: /tmp/r, track_submodules: true}"), 2, "the URL's password", "!pa55word")
	host.Run(t, "test ! -e /tmp/early")
	p.Env = []string{"PATH=" + withoutAnsible(t)}
	want(t, p.play("- command: touch /tmp/early\n- "+find), 4, `unknown argument "mode"`)
	host.Run(t, "test ! -e /tmp/early")
}

// refuser is a guard that lets nothing through.
type refuser struct{}

func (refuser) Check(_ context.Context, _ runner.Reader, disruptions []runner.Disruption) error {
	return fmt.Errorf("refused %v", disruptions)
}

func (r refuser) Acquire(ctx context.Context, h runner.Writer, all []runner.Disruption) (func(context.Context, error) error, error) {
	return nil, r.Check(ctx, h.Reader, all)
}

func TestTheGuardSeesWhatABridgedModuleInterrupts(t *testing.T) {
	t.Setenv("PATH", withAnsible(t))
	l := hosts.Get(t)
	host := l.Hosts[0]
	p := playtest.New(t, l.Inventory("root", host), hostmodules.Modules()...)
	p.Options.Guard = refuser{}
	// A stand-in, for a systemd module that takes an argument which ours lacks.
	p.Write("library/systemd.sh", "#!/bin/sh\n# takes 'colour', and knows _ansible_check_mode\necho '{\"changed\": true}'\n")
	p.Write("library/reboot.sh", "#!/bin/sh\n# takes 'colour'\necho '{\"changed\": true}'\n")
	host.Write(t, "/etc/init.d/old", "#!/bin/sh\necho $1 >>/tmp/old\n[ $1 != status ] || echo running\n")
	host.Run(t, "chmod +x /etc/init.d/old")
	for task, refusal := range map[string]string{
		"sysvinit: {name: old, state: restarted}":                     "refused [restart old]",
		"sysvinit: {service: old, state: \"{{ 'stopped' }}\"}":        "refused [stop old]",
		"systemd: {unit: old.service, state: restarted, colour: red}": "refused [restart old]",
		"sysvinit: {name: old, state: restarted}, failed_when: false": "refused [restart old]",
		"reboot: {colour: red}":                                       "refused [reboot]",
		"debconf: {name: tzdata}, disruptive: true":                   "refused [disruptive task]",
	} {
		p.Run(playtest.Tasks("- {" + task + "}")).WantFailed(refusal)
	}
	p.Check(playtest.Tasks("- systemd: {name: old, state: stopped, colour: red}")).WantFailed("refused [stop old]")
	host.Run(t, "test ! -e /tmp/old")
	p.Run(playtest.Tasks("- sysvinit: {name: old, state: started}")).WantOK()
	host.Run(t, "grep -x start /tmp/old")
}

func TestNothingShippedNeedsPython(t *testing.T) {
	l := hosts.Get(t)
	for _, distribution := range []string{"k3s", "rke2", "kubeadm"} {
		p := l.Init(t, l.ClusterInventory(1, ""), "--distribution", distribution)
		p.Env = []string{"PATH=" + withAnsible(t)}
		o := p.Run(t, "lint", ".", "-i", "inventory.yaml", "--output", "json")
		if want(t, o, o.Exit, `"event":"summary"`, "!bridge", "!will fail", `!"severity":"error"`); strings.Contains(o.Output, `"playbooks":0`) {
			t.Errorf("lint read no playbook:\n%s", o.Output)
		}
		p.Env = []string{"PATH=" + withoutAnsible(t)}
		if bare := p.Run(t, "lint", ".", "-i", "inventory.yaml", "--output", "json"); bare.Output != o.Output {
			t.Errorf("with Ansible, lint says:\n%s\nwithout:\n%s", o.Output, bare.Output)
		}
	}
}

func TestBuiltInModulesStartNoPython(t *testing.T) {
	traps := &lab.Project{Dir: t.TempDir()}
	for _, name := range []string{"ansible-playbook", "python3", "python"} {
		if err := os.Chmod(traps.Write(t, name, "#!/bin/sh\necho $0 >>"+traps.Dir+"/started\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	started := func() bool { _, err := os.Stat(traps.Dir + "/started"); return err == nil }
	p, _ := onHost(t, 2, traps.Dir)
	p.Write(t, "roles/plain/tasks/main.yml", "- ansible.posix.sysctl: {name: a, value: b}\n  when: false\n")
	p.play(`
- setup:
- copy: {content: "{{ lookup('vars', 'ansible_playbook_python') | upper }}", dest: /tmp/plain}
- file: {path: /tmp/plain, state: "{{ 'absent' }}"}
roles: [plain]
collections: [not.installed]`).WantChanged()
	if started() {
		t.Error("a run of built-in modules started Python or Ansible")
	}
	if p.play("- debconf: {name: x}"); !started() {
		t.Error("the traps caught nothing even when Ansible was needed")
	}
}
