package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/testing/sshtest"
)

const patience = 90 * time.Second

// subject is a connection under test, with a folder on its host that Become's user can write to.
type subject struct {
	Conn
	become Become
	dir    string
}

func newNetwork(t testing.TB, options Options) *Network {
	network := NewNetwork(options)
	t.Cleanup(func() { network.Close() })
	return network
}

func targetOf(server *sshtest.Server) Target {
	return Target{Host: server.Host, Port: server.Port, User: "tester", SSHArgs: server.SSHArgs()}
}

func overSSH(t testing.TB, config sshtest.Config) (subject, *sshtest.Server) {
	server := sshtest.New(t, config)
	return subject{Conn: newNetwork(t, Options{}).Conn(targetOf(server)), dir: server.Dir}, server
}

// locallyWith uses program as sh, under that name, which is what makes bash and BusyBox act the part.
func locallyWith(t *testing.T, program string) subject {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	network := newNetwork(t, Options{})
	network.shellPath = filepath.Join(t.TempDir(), "sh")
	must(t, os.Symlink(path, network.shellPath))
	return subject{Conn: network.Conn(Target{Local: true}), dir: t.TempDir()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func script(text string, args ...string) Command { return Command{Script: text, Args: args} }

func (s subject) try(ctx context.Context, readOnly bool, command Command) (Result, error) {
	if command.Dir == "" {
		command.Dir = s.dir
	}
	results, err := s.Run(ctx, Request{Become: s.become, ReadOnly: readOnly, Commands: []Command{command}})
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

func (s subject) run(t testing.TB, readOnly bool, command Command) Result {
	t.Helper()
	result, err := s.try(testContext(t), readOnly, command)
	must(t, err)
	return result
}

// output runs a change that must succeed.
func (s subject) output(t testing.TB, text string, args ...string) string {
	t.Helper()
	result := s.run(t, false, script(text, args...))
	if result.Exit != 0 {
		t.Fatalf("%s: %+v", text, result)
	}
	return strings.TrimSpace(result.Stdout)
}

func (s subject) expect(t testing.TB, want, text string, args ...string) {
	t.Helper()
	if got := s.output(t, text, args...); got != want {
		t.Errorf("%s: got %q, want %q", text, got, want)
	}
}

// eventually waits until a script succeeds.
func (s subject) eventually(t testing.TB, text string, args ...string) {
	t.Helper()
	for start := time.Now(); s.run(t, true, script(text, args...)).Exit != 0; time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("never true: %s %q", text, args)
		}
	}
}

// gone is a script that succeeds once the process named in the file $1 has ended.
const gone = `pid=$(cat "$1") && { ! kill -0 "$pid" || grep -q 'State:.Z' "/proc/$pid/status"; }`

// inBackground starts a command, and returns where its error will come.
func (s subject) inBackground(ctx context.Context, readOnly bool, command Command) chan error {
	done := make(chan error, 1)
	go func() {
		_, err := s.try(ctx, readOnly, command)
		done <- err
	}()
	return done
}

func ping(t testing.TB, conn Conn) error {
	result, err := subject{Conn: conn}.try(testContext(t), true, script("echo pong"))
	if err == nil && result.Stdout != "pong\n" {
		return fmt.Errorf("got %+v", result)
	}
	return err
}

// expectError looks for each text in the error and its hint.
func expectError(t testing.TB, err error, isUnreachable bool, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", texts)
	}
	if errors.Is(err, ErrUnreachable) != isUnreachable {
		t.Errorf("unreachable should be %t: %v", isUnreachable, err)
	}
	for _, text := range texts {
		if whole := err.Error() + "\n" + diag.HintOf(err); !strings.Contains(whole, text) {
			t.Errorf("no %q in: %s", text, whole)
		}
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}
