//go:build unix

package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"example.com/runner/inventory"
)

// session is runner on a pseudo-terminal.
type session struct {
	t      *testing.T
	cmd    *exec.Cmd
	tty    *os.File
	closed chan struct{}

	mu     sync.Mutex
	screen strings.Builder
	seen   int
}

func start(t *testing.T, tasks string, env []string, args ...string) *session {
	s := &session{t: t, cmd: exec.Command("runner", args...), closed: make(chan struct{})}
	s.cmd.Dir = t.TempDir()
	s.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.cmd.Dir, "TERM=xterm"}, env...)
	playbook := "- {hosts: localhost, gather_facts: false, vars: {runner_state_dir: '{{ playbook_dir }}/state'}, tasks: [" + tasks + "]}"
	err := os.WriteFile(filepath.Join(s.cmd.Dir, "p.yaml"), []byte(playbook), 0o644)
	if err == nil {
		s.tty, err = pty.StartWithSize(s.cmd, &pty.Winsize{Rows: 24, Cols: 100})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.cmd.Process.Kill() // it has ended unless the test failed
		s.tty.Close()
	})
	go func() {
		defer close(s.closed)
		for buffer := make([]byte, 4096); ; {
			n, err := s.tty.Read(buffer)
			s.mu.Lock()
			s.screen.Write(buffer[:n])
			s.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return s
}

func (s *session) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.screen.String()
}

// answer waits for prompt to appear, then types keys.
func (s *session) answer(prompt, keys string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.text()[s.seen:], prompt); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("no %q in %q", prompt, s.text())
		}
	}
	s.seen += strings.Index(s.text()[s.seen:], prompt) + len(prompt)
	if _, err := s.tty.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) wait(status int) string {
	s.t.Helper()
	select {
	case <-s.closed:
	case <-time.After(time.Minute):
		s.t.Fatalf("still running: %q", s.text())
	}
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("want status %d, got %v: %q", status, err, s.text())
	}
	return s.text()
}

func TestPasswordsAreNotEchoedAndLaterAnswersAre(t *testing.T) {
	s := start(t, "{pause: {prompt: Which one}, register: r}, {assert: {that: r.user_input == 'visible'}}", nil, "play", "p.yaml", "-kK")
	s.answer("SSH password:", "hunter2\r")
	s.answer("sudo password", "hunter3\r")
	s.answer("Which one", "visible\r")
	if screen := s.wait(0); strings.Contains(screen, "hunter") || !strings.Contains(screen, "visible") {
		t.Errorf("got %q", screen)
	}
}

func TestInterruptAtAPasswordPrompt(t *testing.T) {
	s := start(t, "{debug: {msg: ran}}", nil, "play", "p.yaml", "-K")
	s.answer("sudo password:", "abc\x03")
	// Only a terminal that was put back turns the line end into CR LF.
	if screen := s.wait(4); !strings.Contains(screen, "interrupted\r\n") || strings.Contains(screen, "ran") {
		t.Errorf("got %q", screen)
	}
}

func TestSignalsStopTheRun(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		s := start(t, "{name: Long wait, pause: {seconds: 600}}, {debug: {msg: afterwards}}", nil, "play", "p.yaml")
		s.answer("Long wait", "")
		if err := s.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if screen := s.wait(4); !strings.Contains(screen, "interrupted") || strings.Contains(screen, "afterwards") {
			t.Errorf("%v: got %q", signal, screen)
		}
	}
}

func TestColour(t *testing.T) {
	styled := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	for env, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		if screen := start(t, "{debug: }", []string{env}, "play", "p.yaml").wait(0); styled.MatchString(screen) != want {
			t.Errorf("%s: got %q", env, screen)
		}
	}
}

func TestInitAsksOnATerminal(t *testing.T) {
	s := start(t, "", nil, "init")
	s.answer("Distribution", "k0s\r")
	s.answer("is not one of", "")
	s.answer("Distribution", "RKE2\r")
	s.answer("Servers", "192.0.2.300\r")
	s.answer("is not a host", "")
	s.answer("Servers", "192.0.2.1\r")
	s.answer("Agents", "w1=192.0.2.2, w2.example.com\r")
	s.answer("SSH user", "ops\r")
	s.wait(0)
	inv, err := inventory.Load(filepath.Join(s.cmd.Dir, "inventory.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if distribution, _ := inv.Vars("server1").Get("distribution"); distribution != "rke2" {
		t.Errorf("the distribution is %v", distribution)
	}
	user, _ := inv.Vars("server1").Get("ansible_user")
	if hosts := strings.Join(inv.Hosts("all"), " "); hosts != "server1 w1 w2.example.com" || user != "ops" {
		t.Errorf("hosts %q, user %v", hosts, user)
	}
}
