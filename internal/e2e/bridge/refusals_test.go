package bridge

import (
	"os"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

const thisMachine = "all: {hosts: {here: {ansible_connection: local}}}"

func TestWhatIsSaidBeforeARun(t *testing.T) {
	with, without := withAnsible(t), withoutAnsible(t)
	for _, c := range []struct {
		path, task, says string
		// misspelt is refused even behind a condition. A flaw then lets a run start, but stays an error for lint.
		misspelt, flaw bool
	}{
		{path: with, task: "comand: x", says: `did you mean "command"`, misspelt: true},
		{path: without, task: "comand: x", says: `did you mean "command"`, misspelt: true},
		{path: without, task: "blok: [ping: ]", says: `did you mean "block"`, misspelt: true},
		{path: without, task: "noet: {}", says: `did you mean "note"`, misspelt: true},
		{path: with, task: "debconff: {}", says: `did you mean "debconf"`, misspelt: true},
		{path: with, task: "community.general.zyper: {}", says: `did you mean "zypper"`, misspelt: true},
		{path: with, task: "zypper: {nmae: x}", says: `did you mean "name"`, misspelt: true},
		{path: with, task: "zypper: {name: x, state: presnt}", says: `did you mean "present"`, misspelt: true},
		{path: with, task: "community.general.archive: {path: x, onwer: y}", says: `did you mean "owner"`, misspelt: true},
		{path: with, task: "note: {pth: x}", says: `did you mean "path"`, misspelt: true},
		{path: with, task: "careless: {crsh: x}", says: `did you mean "crash"`, misspelt: true},
		{path: with, task: "find: {paths: x, mode: '0644', pattrens: y}", says: `did you mean "patterns"`, misspelt: true},
		{path: without, task: "copy: {dest: x, content: y, mdoe: z}", says: `did you mean "mode"`, misspelt: true},
		{path: with, task: "debug: {msg: '{{ 1 | lenght }}'}", says: `did you mean "length"`, misspelt: true},

		{path: with, task: "zypper: {name: x, colour: red}", says: `unknown argument "colour"`, flaw: true},
		{path: with, task: "no_such_thing_at_all: {}", says: "no library folder or installed collection has it", flaw: true},
		{path: without, task: "copy: {content: y}", says: `"dest" is required`, flaw: true},
		{path: with, task: "debug: {msg: '{{ 1 | acme.none.half }}'}", says: "unknown filter 'acme.none.half'", flaw: true},
		{path: without, task: "debug: {msg: '{{ 1 | shout }}'}", says: "unknown filter 'shout'", flaw: true},

		{path: with, task: "acme.none.thing: {}", says: "ansible-galaxy collection install acme.none"},
		{path: without, task: "zypper: {name: x}", says: "Ansible is not installed"},
		{path: without, task: "apk: {name: x}", says: `unknown module "apk"`},
		{path: without, task: "note: {path: x}", says: "library/note.py cannot run: Ansible is not installed"},
		{path: without, task: "find: {paths: x, exact_mode: true}", says: `unknown argument "exact_mode"`},
		{path: with, task: "ansible.posix.synchronize: {src: a, dest: b}", says: "ansible.posix.synchronize needs an action plugin"},
		{path: with, task: "community.general.shutdown: {}", says: "community.general.shutdown needs an action plugin"},
		{path: with, task: "clever: {}", says: "clever needs an action plugin"},
		{path: with, task: "acme.tools.gone: {}", says: "Use count."},
		{path: with, task: "acme.tools.round: {}", says: "in a circle"},
		{path: with, task: "ping: , become_flags: -i", says: `"become_flags" is not supported`},
		{path: with, task: "block: [], become_flags: -i", says: `"become_flags" is not supported`},
		{path: with, task: "careless: {umask: 022}", says: "quote it", flaw: true},
		{path: with, task: "ping: , with_consul_things: [a]", says: `unknown lookup "consul_things"`},
		{path: with, task: "note: {path: x}, vars: {python_modules: false}", says: "which python_modules turns off"},
	} {
		t.Run(c.task, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, thisMachine, c.path)
			want(t, p.play("- {"+c.task+"}"), 4, c.says, "!PLAY")
			guarded := "- {" + c.task + ", when: reach is defined}"
			if c.misspelt {
				want(t, p.play(guarded), 4, c.says, "!PLAY")
				return
			}
			want(t, p.play(guarded), 0, "own.yaml:4:", "a task that reaches this will fail", "skipped=1")
			want(t, p.play(guarded, "-e", "reach=1"), 2, "failed=1")
			exit := 1
			if c.flaw {
				exit = 4
			}
			want(t, p.command("lint", guarded), exit, c.says)
		})
	}
}

func TestEveryKindOfConditionLetsARunStart(t *testing.T) {
	p := newProject(t, thisMachine, withoutAnsible(t))
	p.Write(t, "suse.yaml", "- zypper: {name: x}\n")
	p.Write(t, "outer.yaml", "- include_tasks: suse.yaml\n- include_role: {name: acme.none.role}\n")
	p.Write(t, "roles/suse/tasks/main.yaml", "- zypper: {name: x}\n")
	const handler = "\nhandlers: [{name: Refresh, zypper: {name: x}}]"
	for _, tasks := range []string{
		"- {block: [zypper: {name: x}], when: false}",
		"- {import_tasks: suse.yaml, when: false}",
		"- {include_tasks: suse.yaml, when: false}",
		"- {include_tasks: outer.yaml, when: false}",
		"- {include_role: {name: suse}, when: false}",
		"- ping:\nroles: [{role: suse, when: false}]",
		"- {ping: , notify: Refresh, when: false}" + handler,
	} {
		want(t, p.play(tasks), 0, `unknown module "zypper"; a task that reaches this will fail`)
		want(t, p.play(strings.Replace(tasks, ", when: false", "", 1)), 4, `unknown module "zypper"`, "!PLAY")
	}
}

func TestLintAndDocNameTheBridge(t *testing.T) {
	p := newProject(t, thisMachine, withAnsible(t))
	o := p.command("lint", "- zypper: {name: x}\n- note: {path: x, token: y}\n- acme.tools.wall: {state: enabled}\n- find: {paths: x, mode: '1'}")
	want(t, o, 1, "note: own.yaml:4:5: community.general.zypper runs through the bridge", "own.yaml:5:5: note runs through", "!own.yaml:6",
		`own.yaml:7:5: the built-in find lacks "mode"`, `the Python action plugin "clever" is not run`, "0 errors, 1 warning")
	want(t, p.Run(t, "doc", "note", "zypper", "synchronize"), 0, "Keep a text in a file. It is not built in, and runs through the bridge from library/note.py",
		"- `path` (str; required): The `file`.", "## community.general.zypper", "needs an action plugin")
	want(t, p.Run(t, "doc", "zyper"), 4, `did you mean "zypper"`)
}

func TestWhatABuiltInHidesIsNamed(t *testing.T) {
	p := newProject(t, thisMachine, withoutAnsible(t))
	p.Write(t, "library/ping.sh", "")
	p.Write(t, "lookup_plugins/env.py", "")
	p.Write(t, "filter_plugins/more.py", "X = {'list': 1}\nclass FilterModule:\n    def filters(self):\n        return {'flatten': len}\n")
	want(t, p.play("- ping:"), 0, `built-in module "ping" runs in`, `built-in lookup "env" runs in`, `built-in filter "flatten" runs in`, `!"list"`)
}

func TestAnsibleIsFoundBehindAWrapper(t *testing.T) {
	wrappers := &lab.Project{Dir: t.TempDir()}
	if err := os.Chmod(wrappers.Write(t, "ansible-playbook", "#!/bin/sh\nexec "+lab.Ansible(t)+"/ansible-playbook \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	newProject(t, thisMachine, wrappers.Dir).play(`- debug: {msg: "{{ 'a,b' | community.general.from_csv(fieldnames=['x', 'y']) }}"}`).WantOK(`"y": "b"`)
}

func TestPluginsShareOneProcess(t *testing.T) {
	p := newProject(t, "all: {hosts: {'h[1:9]': }, vars: {ansible_connection: local}}", withAnsible(t))
	p.play(`
- set_fact: {pid: "{{ 0 | pid }}", said: "{{ lookup('greeting', data) }}"}
- assert:
    that:
    - hostvars.values() | map(attribute='pid') | unique | length == 1
    - said == (inventory_hostname | upper) ~ '! ' ~ data
- {include_role: {name: greeter}, when: false}
vars: {word: "{{ inventory_hostname | shout }}", data: !unsafe "{{ 1 + 1 }}"}`).WantOK()
	want(t, p.play(`- debug: {msg: "{{ 1 | broken }}"}`), 2, "broken: division by zero")
	want(t, p.play(`- debug: {msg: "{{ 1 | die }}"}`), 2, "the Python that runs plugins has ended (exit status 3)")
	want(t, p.play(`- debug: {msg: "{{ 'a' | shout }}"}`, "-e", "python_modules=false"), 2, "which python_modules turns off")
	p.play(`- assert: {that: "(nothing | shout | default('x')) == 'x'"}`).WantOK()
}
