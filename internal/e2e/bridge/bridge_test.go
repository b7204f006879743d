// Package bridge tests modules and plugins that are not built in: the real program, real ansible-core and lab hosts.
package bridge

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"example.com/runner/internal/testing/lab"
)

// The first two are twins, one for runner and one for Ansible.
var hosts = lab.Share(3, lab.WithoutPython("node3"))

func TestMain(m *testing.M) { lab.Main(m) }

// project is a copy of project.txtar.
type project struct {
	*lab.Project
	t *testing.T
}

func newProject(t *testing.T, inventory, path string) project {
	t.Helper()
	p := project{&lab.Project{Dir: t.TempDir(), Home: t.TempDir(), Env: []string{"PATH=" + path}}, t}
	archive, err := txtar.ParseFile(filepath.Join(lab.Root(), "internal", "e2e", "bridge", "project.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		p.Write(t, file.Name, string(file.Data))
	}
	p.Write(t, "inventory.yaml", inventory)
	return p
}

func withAnsible(t *testing.T) string { return lab.Ansible(t) + ":" + os.Getenv("PATH") }

// withoutAnsible is a PATH that has nothing.
func withoutAnsible(t *testing.T) string { return t.TempDir() }

// onHost is a project for one lab host, to which it logs in as ops.
func onHost(t *testing.T, index int, path string) (project, *lab.Host) {
	t.Helper()
	l := hosts.Get(t)
	return newProject(t, l.Inventory("ops", l.Hosts[index]), path), l.Hosts[index]
}

// play runs tasks, and whatever keywords of the play follow them, on all hosts.
func (p project) play(tasks string, flags ...string) lab.Outcome {
	p.t.Helper()
	return p.command("play", tasks, flags...)
}

func (p project) command(name, tasks string, flags ...string) lab.Outcome {
	p.t.Helper()
	p.Write(p.t, "own.yaml", "- hosts: all\n  gather_facts: false\n  tasks:\n  "+strings.ReplaceAll(strings.TrimSpace(tasks), "\n", "\n  ")+"\n")
	return p.Run(p.t, append([]string{name, "own.yaml", "-i", "inventory.yaml"}, flags...)...)
}

func (p project) ansible(args ...string) string {
	p.t.Helper()
	command := exec.CommandContext(p.t.Context(), filepath.Join(lab.Ansible(p.t), "ansible-playbook"), args...)
	command.Dir = p.Dir
	sockets, err := os.MkdirTemp("", "") // a test's own folder has too long a name for one
	if err != nil {
		p.t.Fatal(err)
	}
	defer os.RemoveAll(sockets)
	command.Env = []string{"ANSIBLE_SSH_CONTROL_PATH_DIR=" + sockets, "HOME=" + p.Home,
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1",
		"ANSIBLE_STDOUT_CALLBACK=ansible.posix.json", "ANSIBLE_SSH_ARGS=-o ControlMaster=auto -o ControlPersist=3s"}
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		p.t.Fatalf("ansible-playbook: %v\n%s\n%s", err, &complaints, output[max(0, len(output)-4000):])
	}
	return string(output)
}

func (p project) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.Dir, name))
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

func want(t *testing.T, o lab.Outcome, exit int, texts ...string) {
	t.Helper()
	if o.Exit != exit {
		t.Errorf("want exit status %d, got %d:\n%s", exit, o.Exit, o.Output)
	}
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(o.Output, text) == unwanted {
			t.Errorf("%q: want it there: %v, in:\n%s", text, !unwanted, o.Output)
		}
	}
}

func TestModulesAndPluginsGiveWhatTheyGiveAnsible(t *testing.T) {
	ours, first := onHost(t, 0, withAnsible(t))
	theirs, second := onHost(t, 1, withAnsible(t))
	theirs.ansible("twin.yaml", "-i", "inventory.yaml")
	ours.Run(t, "play", "twin.yaml", "-i", "inventory.yaml").WantChanged()
	if got, wanted := ours.read("results.yaml"), theirs.read("results.yaml"); got != wanted || !strings.Contains(got, "respawned: true") {
		t.Errorf("runner registered:\n%s\nAnsible registered:\n%s", got, wanted)
	}
	const left = `cd /srv/twin; find . -printf '%p %m %u\n' | sort; cat notes limits`
	if got, wanted := first.Run(t, left), second.Run(t, left); got != wanted {
		t.Errorf("runner left:\n%s\nAnsible left:\n%s", got, wanted)
	}
}
