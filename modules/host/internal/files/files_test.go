package files

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/runner/playtest"
)

// step is a task, what its first run must report, and a shell test of the outcome, run in the folder w.
type step struct{ task, shows, holds string }

// allSteps run in order, here and on lab hosts. withSources provides their sources.
var allSteps = []step{
	{`file: {path: "{{ w }}/etc/deep", state: directory, mode: "2750"}`, "+state: directory", `[ $(stat -c %a etc) = 2750 ]`},
	{`file: {path: "{{ w }}/etc/deep", mode: "0700"}`, "-mode: 2750", `[ $(stat -c %a etc/deep) = 700 ]`},
	{`copy: {dest: "{{ w }}/conf", content: "a=1\n", mode: 0640}`, "+a=1", `[ $(stat -c %a conf) = 640 ]`},
	{`copy: {dest: "{{ w }}/conf", content: "a=2\n", backup: true, validate: "grep -q a=2 %s"}`, "-a=1", `[ $(stat -c %a conf) = 640 ] && grep a=1 conf.*~`},
	{`copy: {src: large, dest: "{{ w }}/new/"}`, "new/large", `[ $(wc -c <new/large) = 600000 ]`},
	{`copy: {src: site, dest: "{{ w }}", mode: "u=rw,go="}`, "+index", `[ $(stat -c %a "site/sub/it's \$HOME") = 600 ]`},
	{`copy: {src: "{{ w }}/site/", dest: "{{ w }}/twin", remote_src: true}`, "+index", `diff -r site twin`},
	{`copy: {src: "{{ w }}/new/large", dest: "{{ w }}/etc", remote_src: true, mode: preserve}`, "etc/large", `cmp new/large etc/large`},
	{`template: {src: motd.j2, dest: "{{ w }}/motd", variable_start_string: "<<", variable_end_string: ">>"}`, "+2 {{ kept }}", `grep -x '2 {{ kept }}' motd`},
	{`file: {path: "{{ w }}/current", src: site, state: link}`, "+state: link to site", `[ -f current/index ]`},
	{`file: {path: "{{ w }}/current", src: twin, state: link}`, "-state: link to site", `[ $(readlink current) = twin ] && [ ! -e site/twin ]`},
	{`file: {path: "{{ w }}/current/", state: absent}`, "+state: absent", `[ ! -L current ] && [ -f twin/index ]`},
	{`file: {path: "{{ w }}/motd", src: conf, state: link, force: true, mode: "0600"}`, "-state: file", `[ $(stat -c %a conf) = 600 ]`},
	{`lineinfile: {path: "{{ w }}/motd", regexp: "^a=", line: a=3}`, "+a=3", `[ -L motd ] && [ $(cat conf) = a=3 ] && [ $(stat -c %a conf) = 600 ]`},
	{`blockinfile: {path: "{{ w }}/made/hosts", create: true, block: one}`, "+one", `[ $(wc -l <made/hosts) = 3 ]`},
	{`replace: {path: "{{ w }}/made/hosts", regexp: '^(?!#)o(.+)', replace: 'd-\1'}`, "+d-ne", `grep -x d-ne made/hosts`},
	{`lineinfile: {path: "{{ w }}/made/hosts", regexp: "^#", state: absent}`, "-# END", `[ $(cat made/hosts) = d-ne ]`},
	{`file: {path: "{{ w }}/hard", src: "{{ w }}/conf", state: hard}`, "hard-link", `[ hard -ef conf ]`},
	{`file: {path: "{{ w }}/twin", recurse: true, mode: "g+rwX"}`, "mode 0660", `[ $(stat -c %a twin/index) = 660 ]`},
	{`file: {path: "{{ w }}/stamp", state: touch, modification_time: "200102030405.06", access_time: preserve}`, "times", `[ $(date -r stamp +%F_%T) = 2001-02-03_04:05:06 ]`},
	{`unarchive: {src: app.tgz, dest: "{{ w }}/new", extra_opts: [--strip-components=1]}`, "+bin/run", `[ $(stat -c %a new/bin/run) = 750 ] && [ new/bin/same -ef new/bin/run ] && [ $(cat new/latest) = run ]`},
	{`copy: {src: app.zip, dest: "{{ w }}/"}`, "app.zip", `[ -s app.zip ]`},
	{`unarchive: {src: "{{ w }}/app.zip", remote_src: true, dest: "{{ w }}/made", mode: "go-rwx"}`, "+app/bin/run", `[ $(stat -c %a made/app/bin/run) = 700 ]`},
	{`copy: {src: app.tgz, dest: "{{ w }}/"}`, "app.tgz", `[ -s app.tgz ]`},
	{`unarchive: {src: "{{ w }}/app.tgz", remote_src: true, dest: "{{ w }}/etc", creates: "{{ w }}/etc/app"}`, "+app/latest", `[ etc/app/bin/same -ef etc/app/bin/run ]`},
	{`assemble: {src: "{{ w }}/site", dest: "{{ w }}/whole"}`, "+index", `cmp whole site/index`},
	{`fetch: {src: "{{ w }}/new/large", dest: fetched}`, "fetch", `[ -f new/large ]`},
	{`file: {path: "{{ w }}/twin", state: absent}`, "remove", `[ ! -e twin ] && [ -z "$(find . -name '.runner*')" ]`},
}

func withSources(t *testing.T, p *playtest.Project) *playtest.Project {
	p.Write("files/large", strings.Repeat("\x00\xff\n", 200000))
	p.Write("files/site/index", "index\n")
	p.Write("files/site/sub/it's $HOME", "odd\n")
	p.Write("templates/motd.j2", "<< 1 + 1 >> {{ kept }}\n")
	p.Write("files/app.tgz", packed(t, "gz", appMembers...))
	p.Write("files/app.zip", packed(t, "zip", appMembers...))
	return p
}

// runSteps proves each step. shell runs a script in w that must succeed, and returns its output.
func runSteps(t *testing.T, p *playtest.Project, keywords string, shell func(script string) string) {
	const snapshot = `find . -exec stat -c '%n %f %s %i %u %y %z' {} +`
	for _, s := range allSteps {
		task, before := playtest.Tasks("- "+s.task+"\n  "+keywords), shell(snapshot)
		p.Check(task).WantChanged(s.shows)
		if after := shell(snapshot); after != before {
			t.Fatalf("check mode of %s changed\n%s\nto\n%s", s.task, before, after)
		}
		p.Run(task).WantChanged(s.shows)
		before = shell(s.holds + " || exit 1\n" + snapshot)
		p.Run(task).WantUnchanged()
		if after := shell(snapshot); !strings.HasSuffix(before, after) {
			t.Fatalf("a second run of %s changed\n%s\nto\n%s", s.task, before, after)
		}
	}
}

func localShell(t *testing.T, dir string) func(string) string {
	return func(script string) string {
		t.Helper()
		command := exec.Command("sh", "-c", script)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
		return string(output)
	}
}

func TestEveryModuleConverges(t *testing.T) {
	w := t.TempDir()
	t.Setenv("HOME", w)
	p := withSources(t, playtest.Local(t, Modules()...))
	runSteps(t, p, `vars: {w: "~"}`, localShell(t, w))
	if p.Read(filepath.Join("fetched/local", w, "new/large")) != p.Read("files/large") {
		t.Error("the fetched file differs")
	}
}

func TestWhatAnEarlierTaskMayProvideIsDeferred(t *testing.T) {
	p := withSources(t, playtest.Local(t, Modules()...))
	for task, cause := range map[string]string{
		"copy: {dest: later/x, content: x}":                       "the directory later does not exist",
		"copy: {dest: x, content: x, owner: no-such-user}":        "the user no-such-user does not exist",
		"copy: {dest: x, src: later, remote_src: true}":           "the source later does not exist",
		"file: {path: x, state: directory, group: no-such-group}": "the group no-such-group does not exist",
		"file: {path: later, mode: '0600'}":                       "is absent",
		"file: {path: later/x, state: touch}":                     "the directory later does not exist",
		"file: {path: x, src: later, state: link}":                "src later does not exist",
		"lineinfile: {path: later, line: x}":                      "the file later does not exist",
		"replace: {path: later, regexp: x}":                       "the file later does not exist",
		"slurp: {src: later}":                                     "file not found",
		"fetch: {src: later, dest: x}":                            "does not exist",
		"unarchive: {src: app.tgz, dest: later}":                  "must be an existing directory",
		"unarchive: {src: later, dest: ., remote_src: true}":      "does not exist on the host",
	} {
		p.Check(playtest.Tasks("- "+task)).WantOK("deferred", cause)
		p.Run(playtest.Tasks("- " + task)).WantFailed(cause)
	}
	if _, err := os.Lstat(p.Dir + "/x"); err == nil {
		t.Error("a failed task made its file")
	}
}

func TestHostsThatEditOneFileKeepEachOthersLines(t *testing.T) {
	p := playtest.New(t, `all: {hosts: {"h[1:8]": }, vars: {ansible_connection: local, runner_state_dir: "{{ playbook_dir }}/state"}}`, Modules()...)
	p.Converge(playtest.Tasks("- lineinfile: {path: all, create: true, line: '{{ inventory_hostname }}'}\n  delegate_to: h1"))
	if got := strings.Fields(p.Read("all")); len(got) != 8 {
		t.Errorf("the file has %q", got)
	}
}

func TestRefusals(t *testing.T) {
	p := withSources(t, playtest.Local(t, Modules()...))
	p.Write("conf", "old\n")
	for task, cause := range map[string]string{
		"copy: {dest: conf}":                                             "src or content",
		"copy: {dest: files, content: x}":                                "is a directory",
		"copy: {dest: conf, content: x, mode: '0988'}":                   "not a mode",
		"copy: {dest: conf, content: x, checksum: abc}":                  "not the checksum",
		"copy: {dest: conf, content: x, validate: 'true'}":               "must contain %s",
		"lineinfile: {path: conf, line: x, validate: 'grep never %s'}":   "validation failed",
		"lineinfile: {path: conf, line: x, regexp: '('}":                 "site.yaml:",
		"blockinfile: {path: conf, block: x, marker: same}":              "{mark}",
		"replace: {path: conf, regexp: old, replace: '\\3'}":             "3",
		"file: {path: conf, state: directory}":                           "not a directory",
		"file: {path: conf, state: link, src: files}":                    "force: true",
		"file: {path: files, state: link, src: conf, force: true}":       "not empty",
		"file: {path: '', state: absent}":                                "path is empty",
		"file: {path: conf, modification_time: soon}":                    "does not fit",
		"slurp: {src: files}":                                            "is a directory",
		"fetch: {src: conf, dest: files, flat: true}":                    "end it with a slash",
		"fetch: {src: '../{{ playbook_dir | basename }}/conf', dest: x}": "outside",
		"template: {src: nothing.j2, dest: conf}":                        "nothing.j2",
	} {
		p.Run(playtest.Tasks("- " + task)).WantFailed(cause)
	}
	if p.Read("conf") != "old\n" || p.Read("files/site/index") != "index\n" {
		t.Error("a refused task changed a file")
	}
}

func TestReadingModules(t *testing.T) {
	p := playtest.Local(t, Modules()...)
	p.Write("text", "hello\n")
	localShell(t, p.Dir)("chmod 640 text; ln -s text link; touch -d @1000000000.5 text")
	for task, want := range map[string]map[string]any{
		"stat: {path: text}": {"mode": "0640", "size": 6, "isreg": true, "rgrp": true, "wgrp": false, "mtime": 1000000000.5,
			"checksum": "f572d396fae9206628714fb2ce00f72e94f2258f", "uid": os.Getuid()},
		"stat: {path: link}": {"islnk": true, "lnk_target": "text", "checksum": nil},
		"stat: {path: link, follow: true, checksum_algorithm: md5}": {"islnk": false, "path": "link", "checksum": "b1946ac92492d2347c6235b4d2611184"},
		"stat: {path: /dev/null}":                                   {"ischr": true, "device_type": 259},
		"stat: {path: nothing}":                                     {"exists": false, "mode": nil},
	} {
		outcome := p.Check(playtest.Tasks("- " + task)).WantUnchanged()
		for key, value := range want {
			if got := outcome.Value("stat", key); got != value {
				t.Errorf("%s: %s is %v, want %v", task, key, got, value)
			}
		}
	}
	for name, want := range map[string]string{"link": "aGVsbG8K", "/proc/sys/kernel/ostype": "TGludXgK"} {
		if got := p.Run(playtest.Tasks(fmt.Sprintf("- slurp: {src: %s}", name))).WantUnchanged().Value("content"); got != want {
			t.Errorf("slurp of %s gave %v", name, got)
		}
	}
	p.Converge(playtest.Tasks("- fetch: {src: link, dest: copy, flat: true}"))
	if stat, err := os.Stat(p.Dir + "/copy"); err != nil || stat.Mode()&fs.FileMode(0o007) != 0 {
		t.Errorf("the fetched copy is more open than the original: %v, %v", stat, err)
	}
	if got := p.Run(playtest.Tasks("- copy: {dest: new, content: abc, mode: '0604'}")).WantChanged(); got.Value("mode") != "0604" || got.Value("size") != 3 {
		t.Errorf("copy registered %v", got.Value())
	}
}
