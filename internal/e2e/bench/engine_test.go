package bench

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/vault"
)

// feature is work for the engine alone, on hosts with local connections. In its texts, a line
// that starts with "* " stands for one line a record, and a file with NAME in its name for one file a record.
type feature struct {
	name string
	size int
	// hosts is the inventory; by default, one host.
	hosts string
	// tasks are those of one play on all hosts, which has the keywords of play. files may replace it, as site.yaml.
	tasks, play string
	files       map[string]string
	// encrypted names the files that go in a vault.
	encrypted string
	// args are runner's; by default, "play site.yaml".
	args string
	// python does the same work with Jinja2, for the list of dicts "rows".
	python string
}

const (
	everyHost = "* NAME ip=10.0.0.NUMBER note=TEXT"
	fiveHosts = "h[1:5]"
	eachRow   = `loop: "{{ rows }}"`
	someWork  = `
- {set_fact: {mine: "{{ note | upper }}"}}
- {assert: {that: [mine == note | upper, inventory_hostname in ansible_play_batch, groups.all | length > 0]}}`
	manyResults = `- {debug: {msg: "{{ item.text }}"}, changed_when: item.number is odd, ` + eachRow + `}
* - {name: NAME, debug: {msg: TEXT}}`
	buildingAList = `- {set_fact: {built: "{{ built | default([]) + [item] }}"}, ` + eachRow + "}"
	peersTemplate = "{% for h in groups.all %}{{ hostvars[h].ip }} {{ h }} {{ hostvars[h].note }}\n{% endfor %}"
	rowsTemplate  = "{% for r in rows | sort(attribute='name') if r.number is odd %}{{ r.name | upper }}={{ r.text[:5] }}:{{ r.number + 1 }}\n{% endfor %}"
)

var manyRoles = map[string]string{
	"site.yaml":                     "- hosts: all\n  gather_facts: false\n  pending_handlers: false\n  roles:\n*   - NAME",
	"roles/NAME/defaults/main.yaml": "NAME_a: TEXT\nNAME_b: '{{ NAME_a }}'\nNAME_os: debian\nNAME_list: [1, 2]",
	"roles/NAME/tasks/main.yaml":    "- include_tasks: '{{ NAME_os }}.yaml'\n- {debug: {msg: \"{{ lookup('template', 't.j2') }}\"}, changed_when: true, notify: NAME}",
	"roles/NAME/tasks/debian.yaml":  "- {name: '{{ item }}', assert: {that: NAME_b == 'TEXT'}, loop: '{{ NAME_list }}'}",
	"roles/NAME/handlers/main.yaml": "- {name: NAME, debug: {}}",
	"roles/NAME/templates/t.j2":     "{{ NAME_b }} {{ NAME_unset | default(1) }}",
}

// peersFor has some of 1,000 hosts each render a line for all.
func peersFor(hosts int, name string) feature {
	return feature{name: name, size: 1000, hosts: everyHost, args: fmt.Sprintf("play site.yaml --limit all[0:%d]", hosts-1),
		tasks: `- set_fact: {size: "{{ lookup('template', 't.j2') | length }}"}`, files: map[string]string{"t.j2": peersTemplate},
		python: "hostvars = {r['name']: {'ip': '10.0.0.%d' % r['number'], 'note': r['text']} for r in rows}\n" +
			fmt.Sprintf("for _ in range(%d): template.render(groups={'all': list(hostvars)}, hostvars=hostvars)", hosts)}
}

var features = []feature{
	{name: "variables: templates in group_vars", size: 500, hosts: fiveHosts, tasks: `* - assert: {that: "NAME_up == 'TEXT' | upper"}`,
		files: map[string]string{"group_vars/all/more.yaml": "* NAME: TEXT\n* NAME_up: '{{ NAME | upper }}'"}},
	{name: "variables: set_fact and register", size: 500, hosts: fiveHosts, tasks: "* - {set_fact: {NAME: TEXT}, register: NAME_result}"},
	{name: "variables: set_fact of a name an item", size: 1000, tasks: `- {set_fact: {"{{ item.name }}": "{{ item.text }}"}, ` + eachRow + "}"},
	{name: "variables: include_vars of a file a record", size: 200, hosts: fiveHosts, tasks: `- {include_vars: "{{ item.name }}.yaml", ` + eachRow + "}",
		files: map[string]string{"vars/NAME.yaml": "NAME: TEXT"}},
	{name: "lists: read by index and key in a loop", size: 2000, tasks: `
- set_fact: {by_name: "{{ rows | rekey_on_member('name') }}"}
- {assert: {that: ["rows[i] == by_name[item.name]", "item.text not in by_name"]}, loop_control: {index_var: i}, ` + eachRow + "}"},
	{name: "lists: an extended loop, registered", size: 1000, tasks: `
- {debug: {msg: "{{ ansible_loop.index }}"}, loop_control: {extended: true}, register: all, ` + eachRow + `}
- assert: {that: all.results | length == rows | length}`},
	{name: "lists: building a list with set_fact", size: 300, tasks: buildingAList},
	{name: "lists: building a dict with set_fact", size: 300,
		tasks: `- {set_fact: {built: "{{ built | default({}) | combine({item.name: item}) }}"}, ` + eachRow + "}"},
	{name: "lists: filters", size: 10000, tasks: `
- set_fact:
    a: "{{ rows | unique | groupby('text') | length }}"
    b: "{{ rows | map(attribute='name') | difference(rows | map(attribute='text')) | sort | join(',') | length }}"
    c: "{{ rows | selectattr('text', 'match', '[a-m]') | items2dict(key_name='name', value_name='text') | to_json | from_json | length }}"
    d: "{{ rows | to_nice_yaml | from_yaml | length }}"`},
	{name: "templates: a line a record", size: 10000, tasks: `- set_fact: {size: "{{ lookup('template', 't.j2') | length }}"}`,
		files: map[string]string{"t.j2": rowsTemplate}, python: "template.render(rows=rows)"},
	peersFor(100, "templates: every host, for 100 hosts"),
	{name: "lookups: file, vars, env and template", size: 300, files: map[string]string{"files/NAME": "TEXT", "t.j2": "{{ item.text }}"}, tasks: `
- assert: {that: ["lookup('file', item.name) == lookup('template', 't.j2') | trim", "lookup('vars', 'item') == item", "lookup('env', 'HOME') != ''"]}
  ` + eachRow},
	{name: "lookups: ini and csvfile", size: 300, files: map[string]string{"t.ini": "[s]\n* NAME=TEXT", "t.csv": "* NAME,TEXT"}, tasks: `
- assert: {that: "lookup('ini', item.name, section='s', file='t.ini') == lookup('csvfile', item.name, file='t.csv', delimiter=',')"}
  ` + eachRow},
	{name: "lookups: with_ keywords", size: 500, files: map[string]string{"files/NAME.txt": "TEXT"}, tasks: `
- {debug: {msg: "{{ item }}"}, with_fileglob: "*.txt"}
- {debug: {msg: "{{ item.key }}"}, with_dict: "{{ rows | rekey_on_member('name') }}"}
- {debug: {msg: "{{ item.1 }}"}, with_nested: ["{{ rows }}", [1, 2]]}`},
	{name: "includes: include_tasks in a loop", size: 500, hosts: fiveHosts, tasks: "- {include_tasks: t.yaml, " + eachRow + "}",
		files: map[string]string{"t.yaml": `- debug: {msg: "{{ item.name }}"}`}},
	{name: "includes: a file a host", size: 200, hosts: everyHost, tasks: `- include_tasks: "{{ inventory_hostname }}.yaml"`,
		files: map[string]string{"NAME.yaml": "- assert: {that: note == 'TEXT'}"}},
	{name: "includes: public roles", size: 200, hosts: fiveHosts, tasks: "* - include_role: {name: NAME, public: true}", files: map[string]string{
		"roles/NAME/defaults/main.yaml": "NAME_a: TEXT\nNAME_b: 1\nNAME_c: 2", "roles/NAME/tasks/main.yaml": "- assert: {that: NAME_a == 'TEXT'}"}},
	{name: "includes: imports", size: 300, tasks: "* - import_tasks: NAME.yaml", files: map[string]string{"NAME.yaml": "- debug: {msg: TEXT}"}},
	{name: "roles with handlers", size: 100, hosts: fiveHosts, files: manyRoles},
	{name: "blocks that are rescued", size: 300, hosts: fiveHosts, tasks: "* - {block: [fail: {msg: TEXT}], rescue: [debug: {}]}"},
	{name: "plays", size: 200, hosts: fiveHosts, files: map[string]string{"site.yaml": "* - {name: NAME, hosts: all, gather_facts: false, tasks: [debug: {}]}"}},
	{name: "hosts: in step", size: 1000, hosts: everyHost, tasks: someWork},
	{name: "hosts: serial 1", size: 500, hosts: everyHost, play: "serial: 1", tasks: someWork},
	{name: "hosts: strategy free", size: 500, hosts: everyHost, play: "strategy: free", tasks: someWork},
	{name: "hosts: run_once and delegate_to", size: 500, hosts: everyHost, tasks: `
- {set_fact: {notes: "{{ groups.all | map('extract', hostvars, 'note') }}"}, run_once: true, register: once}
- {debug: {msg: "{{ notes[0] }}"}, delegate_to: "{{ groups.all[0] }}"}`},
	{name: "hosts: each is rescued", size: 500, hosts: everyHost, tasks: "- {block: [fail: {msg: '{{ note }}'}], rescue: [debug: {}]}"},
	{name: "hosts: add_host and group_by", size: 500, files: map[string]string{"site.yaml": `
- {hosts: all, gather_facts: false, tasks: [{add_host: {name: "{{ item.name }}", groups: new, n: "{{ item.number }}"}, ` + eachRow + `}]}
- {hosts: new, gather_facts: false, tasks: [group_by: {key: "rack{{ n | int // 10 }}", parents: racks}, assert: {that: "'racks' in group_names"}]}`}},
	{name: "vaults: a file of secrets, printed", size: 500, tasks: `- {debug: {msg: "{{ item.text }}"}, ` + eachRow + "}", encrypted: "group_vars/all/rows.yaml"},
	{name: "vaults: a file a host", size: 30, hosts: "* NAME", tasks: "- debug: {var: secret}",
		files: map[string]string{"host_vars/NAME.yaml": "secret: TEXT"}, encrypted: "host_vars/NAME.yaml"},
	{name: "vaults: building a list beside a secret", size: 300, tasks: buildingAList,
		files: map[string]string{"group_vars/all/secret.yaml": "secret: correct-horse"}, encrypted: "group_vars/all/secret.yaml"},
	{name: "inventories: --list", size: 2000, hosts: everyHost, args: "inventory --list", files: map[string]string{"group_vars/all/rows.yaml": "a: 1"}},
	{name: "inventories: a group and a file a host", size: 500, hosts: "* [g_NAME]\\nNAME", tasks: "- assert: {that: note == other}",
		files: map[string]string{"host_vars/NAME.yaml": "note: TEXT", "group_vars/g_NAME.yaml": "other: TEXT"}},
	{name: "inventories: YAML, and a limit by name", size: 1000, args: "play site.yaml -i more.yaml --limit @names", tasks: "- debug: {var: note}",
		files: map[string]string{"more.yaml": "all:\n  hosts:\n*     NAME: {note: TEXT}", "names": "* NAME"}},
	{name: "reports: text, with -v", size: 300, hosts: fiveHosts, tasks: manyResults, args: "play site.yaml -v"},
	{name: "reports: JSON", size: 300, hosts: fiveHosts, tasks: manyResults, args: "play site.yaml --output json"},
	{name: "reports: a page", size: 300, hosts: fiveHosts, tasks: manyResults, args: "play site.yaml --report out.html"},
	{name: "reports: JUnit", size: 300, hosts: fiveHosts, tasks: manyResults, args: "play site.yaml --report out.xml"},
	{name: "reports: a page of many hosts", size: 500, hosts: everyHost, tasks: someWork, args: "play site.yaml --report out.html"},
	{name: "pause and set_stats", size: 100, tasks: `
- {pause: {seconds: 0.001}, ` + eachRow + `}
- {set_stats: {data: {sum: "{{ item.number }}"}}, ` + eachRow + "}"},
	{name: "the Go API: a program with its own module", size: 500, hosts: fiveHosts, args: viaAPI,
		tasks: `- {greet: {name: "{{ item.name }}"}, ` + eachRow + "}\n* - greet: {name: NAME}"},
	{name: "plan: roles", size: 100, hosts: fiveHosts, files: manyRoles, args: "plan site.yaml"},
	{name: "plan: hosts", size: 500, hosts: everyHost, tasks: "- {debug: {msg: '{{ note }}'}, changed_when: true}", args: "plan site.yaml"},
	{name: "lint: roles", size: 100, hosts: fiveHosts, files: manyRoles, args: "lint site.yaml"},
	{name: "lint: variables", size: 500, hosts: fiveHosts, tasks: `* - debug: {msg: "{{ NAME }} {{ NAME_unset | default(1) }}"}`, args: "lint site.yaml",
		files: map[string]string{"group_vars/all/more.yaml": "* NAME: TEXT\n* unread_NAME: 1"}},
}

// expand writes out the lines of text that stand for one a record.
func expand(text string, records []record) string {
	var all strings.Builder
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\n"), "\n") {
		if pattern, repeated := strings.CutPrefix(line, "* "); repeated {
			all.WriteString(lines(records, strings.ReplaceAll(pattern, `\n`, "\n")))
		} else {
			all.WriteString(line + "\n")
		}
	}
	return all.String()
}

func (f feature) project(b *testing.B, records []record) *lab.Project {
	p := &lab.Project{Dir: b.TempDir(), Home: b.TempDir()}
	hosts := f.hosts
	if hosts == "" {
		hosts = "h1"
	}
	tasks := strings.ReplaceAll("\n"+expand(f.tasks, records), "\n", "\n  ")
	files := map[string]string{
		"ansible.cfg": "[defaults]\ninventory = hosts\nvault_password_file = password", "password": "bench",
		"hosts":     hosts + "\n[all:vars]\nansible_connection=local\nrunner_state_dir=" + p.Home,
		"site.yaml": "- hosts: all\n  gather_facts: false\n  " + f.play + "\n  tasks:" + tasks,
	}
	if strings.Contains(fmt.Sprint(f.tasks, f.files), "rows") {
		files["group_vars/all/rows.yaml"] = rowsVariable(records)
	}
	for name, text := range f.files {
		files[name] = text
	}
	write := func(pattern, name, text string) {
		if pattern == f.encrypted {
			sealed, err := vault.Encrypt([]byte(text), vault.Secret{Password: "bench"}, nil)
			if err != nil {
				b.Fatal(err)
			}
			text = string(sealed)
		}
		p.Write(b, name, text)
	}
	for name, text := range files {
		if !strings.Contains(name, "NAME") {
			write(name, name, expand(text, records))
			continue
		}
		for _, r := range records {
			write(name, r.fill(name), r.fill(text))
		}
	}
	return p
}

const pythonStart = `import jinja2
rows = [dict(name=n, text=t, number=int(i)) for n, t, i in map(str.split, open('rows'))]
template = jinja2.Template(open('t.j2').read())
`

// command is runner, or the program that embeds it, in the project.
func (f feature) command(b *testing.B, p *lab.Project) *exec.Cmd {
	if f.args == viaAPI {
		return embedding(b, p)
	}
	return p.Command(b, strings.Fields(cmp.Or(f.args, "play site.yaml"))...)
}

// script is the same work in the Python that Ansible runs on, which has Jinja2.
func (f feature) script(b *testing.B, p *lab.Project, records []record) *exec.Cmd {
	p.Write(b, "rows", lines(records, "NAME TEXT NUMBER"))
	script := exec.Command(filepath.Join(lab.Ansible(b), "python3"), "-c", pythonStart+f.python)
	script.Dir = p.Dir
	return script
}

func (f feature) cost(b *testing.B, size int) cost {
	records := generate(size)
	p := f.project(b, records)
	c := measure(b, f.command(b, p))
	if f.python != "" {
		c.script = measure(b, f.script(b, p, records)).wall
	}
	return c
}

func BenchmarkEngine(b *testing.B) {
	var rows []growthRow
	for _, f := range features {
		b.Run(f.name, func(b *testing.B) {
			rows = append(rows, growthRow{f.name, f.size, f.cost(b, f.size), f.cost(b, f.size*10)})
		})
	}
	printGrowth("The engine", startCost(b), rows)
}
