package faults

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

func debugOf(vars, expression string) string {
	return fmt.Sprintf("- hosts: localhost\n  gather_facts: false\n  vars: {%s}\n  tasks:\n  - debug: {msg: %q}\n", vars, expression)
}

// doubling defines v1 to v60, each from two of the one before.
func doubling(first, format string) string {
	vars := first
	for i := 1; i <= 60; i++ {
		vars += fmt.Sprintf(", v%[1]d: "+format, i, i-1)
	}
	return vars
}

func TestInputPastALimitIsRefusedQuickly(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is measured as Linux counts it")
	}
	const play = "- hosts: localhost\n  gather_facts: false\n"
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"file size":            {files{"site.yaml": "#" + strings.Repeat("x", 65<<20)}, "64 MiB"},
		"YAML nesting":         {files{"site.yaml": strings.Repeat("[", 9000) + strings.Repeat("]", 9000)}, "200"},
		"alias expansion":      {files{"site.yaml": debugOf(doubling("v0: &v0 [x]", "&v%[1]d [*v%[2]d, *v%[2]d]"), "x")}, "alias"},
		"import recursion":     {files{"site.yaml": "- import_playbook: site.yaml"}, "site.yaml:1"},
		"include recursion":    {files{"site.yaml": play + "  tasks: [include_tasks: again.yaml]", "again.yaml": "- include_tasks: again.yaml"}, "100"},
		"role recursion":       {files{"site.yaml": play + "  roles: [a]", "roles/a/meta/main.yaml": "dependencies: [b]", "roles/b/meta/main.yaml": "dependencies: [a]"}, "main.yaml:1"},
		"template recursion":   {files{"site.yaml": debugOf("", "{{ lookup('template', 'self.j2') }}"), "self.j2": "{{ lookup('template', 'self.j2') }}"}, "deep"},
		"variable cycle":       {files{"site.yaml": debugOf("a: '{{ b }}', b: '{{ a }}'", "{{ a }}")}, "itself"},
		"doubling variables":   {files{"site.yaml": debugOf(doubling("v0: "+strings.Repeat("x", 1<<20), "'{{ v%[2]d }}{{ v%[2]d }}'"), "{{ v60 }}")}, "MiB"},
		"host range":           {files{"site.yaml": play, "inventory.yaml": "all: {hosts: {'h[0:9999][0:9999]': }}"}, "inventory.yaml:1"},
		"range":                {files{"site.yaml": debugOf("", "{{ range(10 ** 12) | list }}")}, "more than 1000000 items"},
		"loop":                 {files{"site.yaml": play + "  tasks: [{debug: {}, with_sequence: end=1000000000}]"}, "more than 1000000 items"},
		"product of loops":     {files{"site.yaml": debugOf("", "{{ range(99999) | product(range(99999)) | list }}")}, "more than 1000000 items"},
		"template output":      {files{"site.yaml": debugOf("", "{% for a in range(999999) %}{{ 'x' * 999999 }}{% endfor %}")}, "64 MiB"},
		"many large values":    {files{"site.yaml": debugOf("", "{% set ns = namespace(l=[]) %}{% for a in range(9999) %}{% set ns.l = ns.l + ['x' * 9999999 ~ a] %}{% endfor %}")}, "iB"},
		"backtracking pattern": {files{"site.yaml": debugOf("", "{{ ('a' * 99 ~ '!') is match('(a+)+$') }}")}, "10"},
	} {
		t.Run(name, func(t *testing.T) {
			p := &lab.Project{Dir: t.TempDir(), Home: t.TempDir()}
			p.Write(t, "inventory.yaml", "all: {hosts: {localhost: {ansible_connection: local}}}")
			for file, content := range c.files {
				p.Write(t, file, content)
			}
			wantQuickRefusal(t, p.Command(t, "play", "site.yaml", "-i", "inventory.yaml"), c.want)
		})
	}
	t.Run("endless file", func(t *testing.T) {
		p := &lab.Project{Dir: t.TempDir(), Home: t.TempDir()}
		if err := os.Symlink("/dev/zero", filepath.Join(p.Dir, "site.yaml")); err != nil {
			t.Fatal(err)
		}
		wantQuickRefusal(t, p.Command(t, "play", "site.yaml"), "site.yaml")
	})
}

func TestBinaryOutputInsideTheLimitIsReported(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is measured as Linux counts it")
	}
	p := &lab.Project{Dir: t.TempDir(), Home: t.TempDir()}
	p.Write(t, "site.yaml", "- {hosts: localhost, gather_facts: false, tasks: [shell: 'for to in 1 2; do head -c 67000000 /dev/zero >&$to; done; exit 3']}")
	for flags, least := range map[string]int64{"--report run.html": 1e6, "-v --report run.xml": 1e6, "--output json": 4 * 6 * 67e6} {
		command := capped(p.Command(t, append([]string{"play", "site.yaml"}, strings.Fields(flags)...)...))
		var complaints strings.Builder
		command.Stderr = &complaints
		output, err := command.StdoutPipe()
		if err = errors.Join(err, command.Start()); err != nil {
			t.Fatal(err)
		}
		printed, _ := io.Copy(io.Discard, output) // a failure shows in the count
		if err := command.Wait(); command.ProcessState.ExitCode() != failed || complaints.Len() > 0 || printed < least {
			t.Errorf("%s: %v after %d bytes:\n%.300s", flags, err, printed, &complaints)
		}
	}
}

// capped gives the command 2 GiB of memory.
func capped(command *exec.Cmd) *exec.Cmd {
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -d 2097152 && exec "$@"`, "sh"}, command.Args...)
	return command
}

// wantQuickRefusal judges by processor time, which a busy machine does not stretch.
func wantQuickRefusal(t *testing.T, command *exec.Cmd, want string) {
	t.Helper()
	output, _ := capped(command).CombinedOutput() // the status is looked at below
	state := command.ProcessState
	if status := state.ExitCode(); status != failed && status != unreached || !strings.Contains(string(output), want) || strings.Contains(string(output), "goroutine ") {
		t.Errorf("want a refusal with %q, got exit status %d:\n%.1500s", want, status, output)
	}
	if took, peak := state.UserTime()+state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss>>10; took > 20*time.Second || peak > 2048 {
		t.Errorf("it took %v and %d MiB", took, peak)
	}
}
