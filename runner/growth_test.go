package runner_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

// These count allocations, which a busy machine does not change. None may be parallel.

func allocated(work func()) (objects, bytes float64) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs), float64(after.TotalAlloc - before.TotalAlloc)
}

func wantLinear(t *testing.T, size int, prepare func(size int) (work func())) {
	t.Helper()
	_, small := allocated(prepare(size))
	if _, large := allocated(prepare(size * 8)); large > small*12 {
		t.Errorf("8 times the input allocates %.0f times as much", large/small)
	}
}

func localHosts(count int) string {
	return fmt.Sprintf("all: {hosts: {'h[1:%d]': }, vars: {ansible_connection: local, os: debian, net: {ip: 10.0.0.1}}}", count)
}

func TestLoadingRolesIsLinear(t *testing.T) {
	wantLinear(t, 6, func(roles int) func() {
		p, names := playtest.New(t, localHosts(5)), []string{}
		for i := range roles {
			name, defaults := fmt.Sprint("r", i), ""
			for j := range 40 {
				defaults += fmt.Sprintf("%s_%d: 1\n", name, j)
			}
			p.Write("roles/"+name+"/defaults/main.yml", defaults)
			p.Write("roles/"+name+"/tasks/debian.yml", "- debug: {}")
			p.Write("roles/"+name+"/tasks/main.yml", `[include_tasks: "{{ os }}.yml", {debug: {}, name: "{{ item }}", loop: [1]}]`)
			names = append(names, name)
		}
		return func() { p.Run(play("all", "roles: ["+strings.Join(names, ", ")+"]")).WantOK() }
	})
}

func TestWhatDoublesAtEachLevelIsRefused(t *testing.T) {
	for kind, c := range map[string]struct{ site, file, twice, last string }{
		"tasks":     {play("all", "tasks: [import_tasks: f0.yml]"), "f%d.yml", "[import_tasks: f%[1]d.yml, import_tasks: f%[1]d.yml]", "[]"},
		"playbooks": {"- import_playbook: f0.yml", "f%d.yml", "[import_playbook: f%[1]d.yml, import_playbook: f%[1]d.yml]", "[]"},
		"roles":     {play("all", "roles: [r0]"), "roles/r%d/meta/main.yml", "dependencies: [r%[1]d, r%[1]d]", "{}"},
	} {
		t.Run(kind, func(t *testing.T) {
			p := playtest.Local(t)
			for level := range 30 {
				p.Write(fmt.Sprintf(c.file, level), fmt.Sprintf(c.twice, level+1))
			}
			p.Write(fmt.Sprintf(c.file, 30), c.last)
			if log := p.Run(c.site).WantFailed("more than 100000 tasks").String(); strings.Count(log, "error: ") != 1 {
				t.Errorf("want one finding, got:\n%.2000s", log)
			}
		})
	}
}

func TestALineFromHostvarsAllocatesLittle(t *testing.T) {
	const hosts = 200
	p := playtest.New(t, localHosts(hosts))
	p.Write("hosts.j2", "{% for h in groups.all %}{{ hostvars[h].net.ip }} {{ hostvars[h]['inventory_hostname_short'] }}\n{% endfor %}")
	objects, _ := allocated(func() {
		p.Run(playtest.Tasks(`- assert: {that: "lookup('template', 'hosts.j2').endswith('10.0.0.1 h200\n')"}`)).WantOK()
	})
	if each := objects / hosts / hosts; each > 3 {
		t.Errorf("%.1f allocations a line", each)
	}
}

func TestHostvarsAreNeverStale(t *testing.T) {
	p, j := newProject(t)
	const look = `- note: "{{ hostvars.b.colour }} {{ hostvars.e.colour | default('-') }} {{ hostvars.b.group_names | join }} {{ hostvars.b.playbook_dir | basename }}"` + "\n"
	p.Write("sub/next.yaml", play("a", "tasks:\n"+look))
	p.Run(play("a", "tasks:\n"+look+
		"- add_host: {name: b, colour: green}\n"+look+
		"- add_host: {name: e, colour: pink}\n"+look+
		"- add_host: {name: b, groups: x}\n"+look+
		"- {set_fact: {colour: grey}, delegate_to: b, delegate_facts: true}\n"+look) + "- import_playbook: sub/next.yaml").WantOK()
	j.want(t, "a blue - web 001; a green - web 001; a green pink web 001; a green pink webx 001; a grey pink webx 001; a grey pink webx sub")
}

func TestReadingALargeVariableInALoopIsLinear(t *testing.T) {
	wantLinear(t, 150, func(size int) func() {
		p := playtest.Local(t)
		site := playtest.Tasks(fmt.Sprintf(`- set_fact: {names: "{{ range(%d) | map('string') }}"}
- set_fact: {users: "{{ names | map('community.general.dict_kv', 'name') }}", ids: "{{ dict(names | zip(names)) }}"}
- assert: {that: ["users[i] == {'name': item}", "item in names", "names | length == ids | length", "names | first == '0'", "ids[item] == item",
    "'x' not in ids", "ansible_loop.allitems[i] == item"]}
  loop: "{{ names }}"
  loop_control: {index_var: i, extended: true}`, size))
		return func() { p.Run(site).WantOK() }
	})
}

func TestSettingManyVariablesIsLinear(t *testing.T) {
	wantLinear(t, 300, func(size int) func() {
		p := playtest.Local(t)
		site := playtest.Tasks(fmt.Sprintf(`- {set_fact: {"v{{ item }}": "{{ item }}", last: "{{ item }}"}, loop: "{{ range(%d) }}"}
- {assert: {that: ["lookup('vars', 'v' ~ item) == item", "last == %d"]}, loop: "{{ range(last) }}"}`, size, size-1))
		return func() { p.Run(site).WantOK() }
	})
}

func TestBatchesOfOneAreLinear(t *testing.T) {
	wantLinear(t, 100, func(hosts int) func() {
		p := playtest.New(t, localHosts(hosts))
		return func() { p.Run(play("all", "serial: 1\ntasks: [debug: {}]")).WantOK() }
	})
}

func TestALoopsEventsHoldNothingThatGrowsWithIt(t *testing.T) {
	o := playtest.Local(t).Run(playtest.Tasks(`- set_fact: {built: "{{ built | default([]) + [item] }}"}
  loop: "{{ range(100) }}"
  loop_control: {extended: true}`)).WantOK()
	if size := len(value.Repr(o.Value("results"))) / 100; size < 100 || size > 300 {
		t.Errorf("an item's result has %d characters", size)
	}
}

func TestLookingUpEveryRowParsesTheFileOnceForEachText(t *testing.T) {
	p := playtest.Local(t)
	rows := func(word string) (text string) {
		for i := range 300 {
			text += fmt.Sprintf("k%d=%s%d\n", i, word, i)
		}
		return text
	}
	p.Write("t", rows("old"))
	p.Options.Events = func(e runner.Event) {
		if e.Task == "rewrite" {
			p.Write("t", rows("new"))
		}
	}
	const read = `- assert: {that: ["lookup('csvfile', 'k' ~ item, file='t', delimiter='=') == '%[1]s' ~ item",
    "lookup('ini', 'k' ~ item, file='t', type='properties') == '%[1]s' ~ item"]}
  loop: "{{ range(300) }}"
`
	objects, _ := allocated(func() {
		p.Run(playtest.Tasks(fmt.Sprintf(read, "old") + "- {name: rewrite, debug: {}}\n" + fmt.Sprintf(read, "new"))).WantOK()
	})
	if each := objects / 600; each > 600 {
		t.Errorf("%.0f allocations an item", each)
	}
}
