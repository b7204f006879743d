package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"example.com/runner/internal/testing/sshtest"
)

// emptyHome hides the user's own keys, agent and configuration.
func emptyHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	return home
}

func login(t *testing.T, options Options, target Target) error {
	network := NewNetwork(options)
	defer network.Close()
	return ping(t, network.Conn(target))
}

// answering is an operator who expects exactly as many questions as there are answers.
func answering(t *testing.T, answers ...string) Options {
	t.Cleanup(func() {
		if len(answers) > 0 {
			t.Errorf("never asked for %q", answers)
		}
	})
	return Options{Ask: func(_ context.Context, question string, secret bool) (string, error) {
		if len(answers) == 0 {
			t.Errorf("unexpected question %q", question)
			return "", errors.New("no answer")
		}
		if secret == strings.Contains(question, "yes/no") {
			t.Errorf("secret is %t for %q", secret, question)
		}
		answer := answers[0]
		answers = answers[1:]
		return answer, nil
	}}
}

func TestUnknownHostKey(t *testing.T) {
	server := sshtest.New(t, sshtest.Config{})
	cases := []struct {
		name, args string
		flag       bool
		answers    []string
		accepted   bool
	}{
		{name: "no terminal"},
		{name: "declined", answers: []string{"no"}},
		{name: "agreed", answers: []string{"yes"}, accepted: true},
		{name: "flag", flag: true, accepted: true},
		{name: "accept-new", args: "-o StrictHostKeyChecking=accept-new -o HashKnownHosts=yes", accepted: true},
		{name: "no", args: "-oStrictHostKeyChecking=no", accepted: true},
		{name: "yes never asks", args: "-o StrictHostKeyChecking=yes", answers: []string{}},
		{name: "batch mode never asks", args: "-o BatchMode=yes", answers: []string{}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			known := filepath.Join(emptyHome(t), ".ssh", "known_hosts")
			options := Options{AcceptNewHostKeys: c.flag}
			if c.answers != nil {
				options = answering(t, c.answers...)
			}
			target := Target{Host: server.Host, Port: server.Port, PrivateKey: server.KeyFile, SSHArgs: c.args}
			err := login(t, options, target)
			if !c.accepted {
				expectError(t, err, true, "--accept-new-host-keys", ssh.FingerprintSHA256(server.HostKey.PublicKey()))
				if _, err := os.Stat(known); err == nil {
					t.Error("the key was saved")
				}
				return
			}
			must(t, err)
			target.SSHArgs = ""
			must(t, login(t, Options{}, target))
		})
	}
}

func TestChangedHostKeyIsAlwaysRefused(t *testing.T) {
	server := sshtest.New(t, sshtest.Config{})
	other := sshtest.NewKey(t, filepath.Join(t.TempDir(), "key"), "").PublicKey()
	writeFile(t, server.KnownHostsFile, fmt.Sprintf("not a line\n[%s]:%d %s", server.Host, server.Port, ssh.MarshalAuthorizedKey(other)))
	options := answering(t)
	options.AcceptNewHostKeys = true
	target := targetOf(server)
	target.SSHArgs += " -o StrictHostKeyChecking=no"
	expectError(t, login(t, options, target), true, "has changed", server.KnownHostsFile+":2", "ssh-keygen")
	if server.Logins() != 0 {
		t.Error("logged in")
	}
}

func TestSlowOperatorIsAskedOnceAndNotTimedOut(t *testing.T) {
	t.Parallel()
	server := sshtest.New(t, sshtest.Config{})
	args := "-F none -o IdentityAgent=none -o UserKnownHostsFile=" + filepath.Join(t.TempDir(), "known")
	const timeout = 4 * time.Second
	options := answering(t, "yes")
	answer := options.Ask
	options.Ask = func(ctx context.Context, question string, secret bool) (string, error) {
		time.Sleep(timeout + 200*time.Millisecond)
		return answer(ctx, question, secret)
	}
	network := newNetwork(t, options)
	var logins errgroup.Group
	for i := range 3 {
		logins.Go(func() error {
			return ping(t, network.Conn(Target{Host: server.Host, Port: server.Port, User: fmt.Sprint("u", i), PrivateKey: server.KeyFile, SSHArgs: args, Timeout: timeout}))
		})
	}
	must(t, logins.Wait())
}

func TestEncryptedKey(t *testing.T) {
	file := filepath.Join(t.TempDir(), "locked")
	key := sshtest.NewKey(t, file, "sesame").PublicKey()
	wanting := sshtest.New(t, sshtest.Config{Adjust: func(c *ssh.ServerConfig) {
		c.PublicKeyCallback = func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
			return sshtest.Permit(string(offered.Marshal()) == string(key.Marshal()))
		}
	}})
	target := targetOf(wanting)
	target.PrivateKey = file
	expectError(t, login(t, Options{}, target), true, file, "ssh-add")
	expectError(t, login(t, answering(t, ""), target), true, "passphrase")
	conn := newNetwork(t, answering(t, "wrong", "sesame")).Conn(target)
	must(t, ping(t, conn))
	must(t, conn.FreshLogin(testContext(t)))

	indifferent := targetOf(sshtest.New(t, sshtest.Config{}))
	indifferent.PrivateKey = file
	must(t, login(t, answering(t), indifferent))
}

func TestPasswordAndCode(t *testing.T) {
	emptyHome(t)
	server := sshtest.New(t, sshtest.Config{Password: "pw"})
	target := Target{Host: server.Host, Port: server.Port, SSHArgs: "-o UserKnownHostsFile=" + server.KnownHostsFile, PrivateKey: "/no/such/key"}
	expectError(t, login(t, Options{}, target), true, "permission denied", "/no/such/key", "-k")
	conn := newNetwork(t, answering(t, "typo", "pw")).Conn(target)
	must(t, ping(t, conn))
	must(t, conn.FreshLogin(testContext(t)))

	server = sshtest.New(t, sshtest.Config{Adjust: func(c *ssh.ServerConfig) {
		c.KeyboardInteractiveCallback = func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Password:", "Code:"}, []bool{false, false})
			return sshtest.Permit(strings.Join(answers, " ") == "pw 123")
		}
	}})
	target = Target{Host: server.Host, Port: server.Port, SSHArgs: "-o UserKnownHostsFile=" + server.KnownHostsFile, Password: "pw"}
	must(t, login(t, answering(t, "123"), target))
	expectError(t, login(t, Options{}, target), true, "Code:", "no terminal")
}

// listen accepts connections and gives each to handle.
func listen(t *testing.T, handle func(net.Conn)) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go handle(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestEveryStepTimesOut(t *testing.T) {
	emptyHome(t)
	silent := listen(t, func(conn net.Conn) {
		<-t.Context().Done()
		conn.Close()
	})
	jump := sshtest.New(t, sshtest.Config{})
	for _, args := range []string{"", "-o ProxyCommand='sleep 600'", "-J jump -F " + jumpConfig(t, jump)} {
		err := login(t, Options{}, Target{Host: "127.0.0.1", Port: silent, SSHArgs: args, Timeout: 300 * time.Millisecond})
		expectError(t, err, true, "timed out after 300ms")
		if errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%v passes for the end of the caller's context", err)
		}
	}

	network := newNetwork(t, Options{})
	network.shellPath = writeFile(t, filepath.Join(t.TempDir(), "sh"), "#!/bin/sh\necho stuck in a profile; cat >/dev/null")
	network.startAllowance = 300 * time.Millisecond
	expectError(t, ping(t, network.Conn(targetOf(jump))), true, "within 300ms")
}

func jumpConfig(t *testing.T, jump *sshtest.Server) string {
	return writeFile(t, filepath.Join(t.TempDir(), "config"), fmt.Sprintf(
		"Host jump\nHostName %s\nPort %d\nIdentityFile %s\nUserKnownHostsFile %s\n", jump.Host, jump.Port, jump.KeyFile, jump.KnownHostsFile))
}

func TestJumpHostIsSharedAndReopened(t *testing.T) {
	jump, inner := sshtest.New(t, sshtest.Config{}), sshtest.New(t, sshtest.Config{})
	network := newNetwork(t, Options{})
	target := targetOf(inner)
	target.SSHArgs += " -J jump -F " + jumpConfig(t, jump)
	for round := 1; round <= 2; round++ {
		var logins errgroup.Group
		for i := range 12 {
			target := target
			target.User = fmt.Sprint("u", i)
			logins.Go(func() error { return ping(t, network.Conn(target)) })
		}
		must(t, logins.Wait())
		if jump.Logins() != round || inner.Logins() != 12*round {
			t.Errorf("%d and %d logins in round %d", jump.Logins(), inner.Logins(), round)
		}
		jump.Cut()
	}
}

func TestBadRoutes(t *testing.T) {
	emptyHome(t)
	circle := writeFile(t, filepath.Join(t.TempDir(), "config"), "Host a\nProxyJump b\nHost b\nProxyJump a\nHost *\nHostName 127.0.0.1\n")
	expectError(t, login(t, Options{}, Target{Host: "a", SSHArgs: "-F " + circle}), true, "ProxyJump", "circle")
	expectError(t, login(t, Options{}, Target{Host: "a", SSHArgs: `-o "ProxyCommand=echo no way to %h >&2"`}), true, "ProxyCommand", "no way to a")
}

func TestBusyServerIsDialledAgain(t *testing.T) {
	server := sshtest.New(t, sshtest.Config{})
	var dials atomic.Int32
	target := targetOf(server)
	target.Port = listen(t, func(conn net.Conn) {
		defer conn.Close()
		if dials.Add(1) > 1 {
			relay(conn, server)
		}
	})
	must(t, login(t, Options{AcceptNewHostKeys: true}, target))
}

func TestIPv6Address(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6 loopback")
	}
	defer listener.Close()
	server := sshtest.New(t, sshtest.Config{})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay(conn, server)
		}
	}()
	target := targetOf(server)
	target.Host, target.Port = "[::1]", listener.Addr().(*net.TCPAddr).Port
	must(t, login(t, Options{AcceptNewHostKeys: true}, target))
	target.Host = "::1"
	must(t, login(t, Options{}, target))
}

func relay(conn net.Conn, server *sshtest.Server) {
	defer conn.Close()
	if inner, err := net.Dial("tcp", net.JoinHostPort(server.Host, fmt.Sprint(server.Port))); err == nil {
		defer inner.Close()
		go io.Copy(conn, inner) //nolint:errcheck // ends with either side
		_, _ = io.Copy(inner, conn)
	}
}
