package lab

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Host is one machine of a lab. Its methods act as root, over an SSH connection of their own.
type Host struct {
	Name, Address string

	lab    *Lab
	mutex  sync.Mutex
	client *ssh.Client
}

// Result is how a script ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs a shell script under "set -e", with args as "$1" and so on. It must succeed,
// and its trimmed output is returned.
func (h *Host) Run(t testing.TB, script string, args ...string) string {
	t.Helper()
	return strings.TrimSpace(h.Pipe(t, nil, script, args...))
}

// Pipe is Run with an input, and returns the output as it is.
func (h *Host) Pipe(t testing.TB, stdin io.Reader, script string, args ...string) string {
	t.Helper()
	result, err := h.Exec(stdin, script, args...)
	if err != nil || result.Exit != 0 {
		t.Fatalf("%s: %s %q: exit status %d, error %v\n%s%s", h.Name, script, args, result.Exit, err, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Try is Run for a script that may fail.
func (h *Host) Try(t testing.TB, script string, args ...string) Result {
	t.Helper()
	result, err := h.Exec(nil, script, args...)
	if err != nil {
		t.Fatalf("%s: %s: %v", h.Name, script, err)
	}
	return result
}

// Eventually is Run, repeated until it succeeds. The host may be down meanwhile.
func (h *Host) Eventually(t testing.TB, timeout time.Duration, script string, args ...string) string {
	t.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(time.Second) {
		result, err := h.Exec(nil, script, args...)
		if err == nil && result.Exit == 0 {
			return strings.TrimSpace(result.Stdout)
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: gave up on %s %q: exit status %d, error %v\n%s%s", h.Name, script, args, result.Exit, err, result.Stdout, result.Stderr)
		}
	}
}

// Write puts a file on the host, making its folder.
func (h *Host) Write(t testing.TB, file, content string) {
	t.Helper()
	h.Pipe(t, strings.NewReader(content), `mkdir -p "$1"; cat >"$2"`, path.Dir(file), file)
}

// Read returns a file of the host.
func (h *Host) Read(t testing.TB, file string) string {
	t.Helper()
	return h.Pipe(t, nil, `cat -- "$1"`, file)
}

// Install installs packages that the file testdata/lab/packages lists.
func (h *Host) Install(t testing.TB, packages ...string) {
	t.Helper()
	h.Run(t, `apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"`, packages...)
}

// Reboot restarts the host and waits until it has booted.
func (h *Host) Reboot(t testing.TB) {
	t.Helper()
	before := h.Run(t, "cat /proc/sys/kernel/random/boot_id")
	h.Run(t, "systemd-run --quiet --on-active=100ms --timer-property=AccuracySec=10ms systemctl reboot")
	h.Eventually(t, 5*time.Minute, `grep -vx "$1" /proc/sys/kernel/random/boot_id
		systemctl is-system-running --wait | grep -x -e running -e degraded`, before)
}

// Exec runs a script as Run does. Only a failure of SSH is an error.
func (h *Host) Exec(stdin io.Reader, script string, args ...string) (Result, error) {
	session, err := h.session()
	if err != nil {
		return Result{}, err
	}
	defer session.Close()
	var stdout, stderr bytes.Buffer
	session.Stdin, session.Stdout, session.Stderr = stdin, &stdout, &stderr
	line := "sh -ec"
	for _, word := range append([]string{script, "sh"}, args...) {
		line += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	err = session.Run(line)
	result := Result{Stdout: stdout.String(), Stderr: stderr.String()}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		result.Exit, err = exit.ExitStatus(), nil
	}
	return result, err
}

func (h *Host) session() (*ssh.Session, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.client != nil {
		if session, err := h.client.NewSession(); err == nil {
			return session, nil
		}
		h.client.Close()
	}
	var err error
	if h.client, err = h.dial(); err != nil {
		return nil, fmt.Errorf("log in to %s: %w", h.Name, err)
	}
	return h.client.NewSession()
}

func (h *Host) dial() (*ssh.Client, error) {
	key, err := os.ReadFile(h.lab.KeyFile)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(key)
	if err != nil {
		return nil, err
	}
	hostKeys, err := knownhosts.New(h.lab.KnownHostsFile)
	if err != nil {
		return nil, err
	}
	return ssh.Dial("tcp", net.JoinHostPort(h.Address, "22"), &ssh.ClientConfig{
		User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, Timeout: 30 * time.Second,
		HostKeyCallback: hostKeys, HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
	})
}

func (h *Host) disconnect() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.client != nil {
		h.client.Close()
	}
}
