package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var buildRunner = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("RUNNER_BIN"); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(Root(), "bin", "runner")
	lock, err := lockFile(path+".lock", 0)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	build := exec.Command("go", "build", "-o", path, "./cmd/runner")
	build.Dir, build.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build runner: %w\n%s", err, output)
	}
	return path, nil
})

// Runner is the real program: RUNNER_BIN, or else bin/runner, brought up to date once.
func Runner(t testing.TB) string {
	t.Helper()
	path, err := buildRunner()
	if err == nil {
		_, err = os.Stat(path) // "go test" then keeps no result of an older binary
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Project is a folder made by "runner init", which lasts as long as its lab.
type Project struct {
	// Home is the scratch home folder that runner is given.
	Dir, Home string
	// Env is added to runner's environment.
	Env []string
}

// Init runs "runner init" with flags, and replaces the project's inventory.
func (l *Lab) Init(t testing.TB, inventory string, flags ...string) *Project {
	t.Helper()
	p := &Project{Dir: l.TempDir(t), Home: l.TempDir(t)}
	p.Run(t, append([]string{"init", "."}, flags...)...).WantOK()
	p.Write(t, "inventory.yaml", inventory)
	return p
}

// Write puts a file in the project, such as group_vars/all.yaml, and returns its path.
func (p *Project) Write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(p.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Site runs "runner play site.yaml -i inventory.yaml" with more flags.
func (p *Project) Site(t testing.TB, flags ...string) Outcome {
	t.Helper()
	return p.Run(t, append([]string{"play", "site.yaml", "-i", "inventory.yaml"}, flags...)...)
}

// Command is runner in the project, not yet started, for a test that interrupts it.
func (p *Project) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), Runner(t), args...)
	command.Dir = p.Dir
	command.Env = append([]string{"HOME=" + p.Home, "PATH=" + os.Getenv("PATH")}, p.Env...)
	return command
}

var recapLine = regexp.MustCompile(`(?m)^(\S+)[ :]+ok=\d+ +changed=(\d+)`)

// Run runs runner in the project.
func (p *Project) Run(t testing.TB, args ...string) Outcome {
	t.Helper()
	command := p.Command(t, args...)
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	o := Outcome{Exit: command.ProcessState.ExitCode(), Output: string(output), ChangedByHost: map[string]int{}, t: t}
	for _, match := range recapLine.FindAllStringSubmatch(o.Output, -1) {
		changed, _ := strconv.Atoi(match[2])
		o.ChangedByHost[match[1]] = changed
		o.Changed += changed
	}
	return o
}

// Outcome is how a run of the real program went.
type Outcome struct {
	Exit int
	// Output is standard output and standard error together.
	Output string
	// Changed is the sum of ChangedByHost, which is read from the recap.
	Changed       int
	ChangedByHost map[string]int
	t             testing.TB
}

// WantOK requires exit status 0 and an output that holds each text.
func (o Outcome) WantOK(texts ...string) Outcome {
	o.t.Helper()
	return o.want(o.Exit == 0, "success", texts)
}

// WantChanged is WantOK for a run that changed something.
func (o Outcome) WantChanged(texts ...string) Outcome {
	o.t.Helper()
	return o.WantOK().want(o.Changed > 0, "a change", texts)
}

// WantUnchanged is WantOK for a run whose recap shows no change.
func (o Outcome) WantUnchanged(texts ...string) Outcome {
	o.t.Helper()
	return o.WantOK().want(len(o.ChangedByHost) > 0 && o.Changed == 0, "a recap without changes", texts)
}

// WantFailed requires exit status 2, which means that a host failed or was refused, and each text.
func (o Outcome) WantFailed(texts ...string) Outcome {
	o.t.Helper()
	return o.want(o.Exit == 2, "exit status 2", texts)
}

// WantExit requires that exit status and an output that holds each text.
func (o Outcome) WantExit(status int, texts ...string) Outcome {
	o.t.Helper()
	return o.want(o.Exit == status, "exit status "+strconv.Itoa(status), texts)
}

func (o Outcome) want(holds bool, what string, texts []string) Outcome {
	o.t.Helper()
	if !holds {
		o.t.Fatalf("want %s, got exit status %d:\n%s", what, o.Exit, o.Output)
	}
	for _, text := range texts {
		if !strings.Contains(o.Output, text) {
			o.t.Fatalf("want %q in:\n%s", text, o.Output)
		}
	}
	return o
}
