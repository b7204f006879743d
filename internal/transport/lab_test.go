package transport

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

var sharedLab = lab.Share(2)

func TestMain(m *testing.M) { lab.Main(m) }

var asRoot = Become{User: "root"}

func labTarget(l *lab.Lab, h *lab.Host, user string) Target {
	return Target{Host: h.Address, User: user, PrivateKey: l.KeyFile, SSHArgs: "-F none -o UserKnownHostsFile=" + l.KnownHostsFile}
}

func labSubject(t *testing.T, user string, become Become) subject {
	l := sharedLab.Get(t)
	return subject{Conn: newNetwork(t, Options{}).Conn(labTarget(l, l.Hosts[0], user)), become: become, dir: "/tmp"}
}

// addUser makes a user with the lab's key. rule, if any, is for sudoers and may name the user as $1.
func addUser(t *testing.T, name, shell, rule string) *lab.Host {
	h := sharedLab.Get(t).Hosts[0]
	h.Run(t, `useradd -m -p '*' -s "$2" "$1"; cp -r /home/ops/.ssh "/home/$1"; chown -R "$1" "/home/$1"`, name, shell)
	if rule != "" {
		h.Write(t, "/etc/sudoers.d/"+name, strings.ReplaceAll(rule, "$1", name)+"\n")
	}
	return h
}

const (
	freeSudo     = "$1 ALL=(ALL:ALL) NOPASSWD: ALL"
	passwordSudo = "$1 ALL=(ALL:ALL) ALL"
	sudoPassword = `te st'$1`
)

func setPassword(t *testing.T, h *lab.Host, user, password string) {
	h.Pipe(t, strings.NewReader(user+":"+password+"\n"), "chpasswd -c SHA512")
}

func TestLabContract(t *testing.T) {
	t.Run("sudo", func(t *testing.T) { checkContract(t, labSubject(t, "ops", asRoot)) })
	t.Run("another user", func(t *testing.T) {
		s := labSubject(t, "ops", Become{User: "pw"})
		s.expect(t, "pw /home/pw", `echo "$(id -un) $HOME" >/dev/stdout`)
		checkContract(t, s)
	})
	for name, defaults := range map[string]string{"direct": "requiretty, !use_pty", "nested": "requiretty, use_pty"} {
		t.Run(defaults, func(t *testing.T) {
			h := addUser(t, name, "/bin/bash", "Defaults:$1 "+defaults+"\n"+freeSudo)
			s := labSubject(t, name, asRoot)
			s.expect(t, "0", "id -u")
			checkContract(t, s)
			checkCut(t, h, name, s)
			s.Reset()
			expectNoProcesses(t, h, name)
			if left := h.Run(t, "find /dev/shm /root -name '*runner*'"); left != "" {
				t.Errorf("left behind: %s", left)
			}
		})
	}
}

// expectNoProcesses waits until nothing of the user's logins is left, under any user id.
func expectNoProcesses(t *testing.T, h *lab.Host, user string) {
	t.Helper()
	h.Eventually(t, patience, `! grep -lsz "^SUDO_USER=$1$" /proc/[0-9]*/environ | grep . && ! pgrep -au "$1" '^(sh|cat|sshd|sudo)$'`, user)
}

// checkCut kills the connection's sshd in the middle of an upload.
func checkCut(t *testing.T, h *lab.Host, user string, s subject) {
	s.dir = s.output(t, "mktemp -d")
	stdin, more := io.Pipe()
	defer more.Close()
	done := s.inBackground(testContext(t), false, Command{Script: "echo $$ >writer; cat >part && : >complete", Stdin: io.MultiReader(bytes.NewReader(noise(chunkSize)), stdin)})
	h.Eventually(t, patience, `[ "$(stat -c %s "$1/part")" = "$2" ]`, s.dir, fmt.Sprint(chunkSize))
	h.Run(t, `kill -KILL $(pgrep -xu "$1" sshd)`, user)
	expectError(t, <-done, true, "outcome is unknown")
	s.eventually(t, gone, "writer")
	s.expect(t, "part\nwriter", "ls")
}

func TestLabCutUpload(t *testing.T) {
	h := addUser(t, "cut", "/bin/bash", freeSudo)
	s := labSubject(t, "cut", asRoot)
	checkCut(t, h, "cut", s)
	s.Reset()
	expectNoProcesses(t, h, "cut")
}

func TestLabOnlyTheDaemonStays(t *testing.T) {
	h := addUser(t, "starter", "/bin/sh", "")
	const runs = 10
	for range runs {
		s := labSubject(t, "starter", Become{})
		s.output(t, "sleep 600 &")
		must(t, s.Conn.(*host).network.Close())
	}
	h.Eventually(t, 20*time.Second, `! pgrep -au starter '^(sh|cat)$' && [ "$(pgrep -cxu starter sleep)" = "$1" ]`, fmt.Sprint(runs))
}

func TestLabBusyBox(t *testing.T) {
	h := addUser(t, "busy", "/bin/sh", "")
	h.Install(t, "busybox-static")
	h.Run(t, `mkdir /opt/busybox; busybox --install -s /opt/busybox`)
	s := labSubject(t, "busy", Become{})
	s.Conn.(*host).network.shellPath = "/opt/busybox/sh"
	s.expect(t, "1", `head --help 2>&1 | grep -c BusyBox`)
	checkContract(t, s)
}

func TestLabLoginShells(t *testing.T) {
	sharedLab.Get(t).Hosts[0].Install(t, "fish", "zsh", "tcsh")
	for shell, profile := range map[string]string{"fish": ".config/fish/config.fish", "zsh": ".zshenv", "tcsh": ".cshrc", "bash": ".bashrc", "dash": ".ssh/rc"} {
		t.Run(shell, func(t *testing.T) {
			user := "uses" + shell
			h := addUser(t, user, "/usr/bin/"+shell, freeSudo)
			h.Write(t, "/home/"+user+"/"+profile, `printf 'welcome \036'; sh -c 'printf "a tty warning" >&2'`+"\n")
			h.Run(t, `chown -R "$1" "/home/$1"`, user)
			s := labSubject(t, user, asRoot)
			s.expect(t, "0", "id -u")
			for _, s.become = range []Become{asRoot, {}} {
				const text = `a\\b 'c' $d`
				if got := s.run(t, false, Command{Args: []string{"printf", "%s", text}}); got != (Result{Stdout: text}) {
					t.Errorf("got %+v", got)
				}
			}
			raw, err := s.Raw(testContext(t), Become{}, "echo raw; exit 4")
			if err != nil || raw.Stdout != "welcome \036raw\n" || raw.Exit != 4 {
				t.Errorf("got %+v, %v", raw, err)
			}
		})
	}
	addUser(t, "barred", "/usr/sbin/nologin", "")
	expectError(t, ping(t, labSubject(t, "barred", Become{})), true, "not available")
}

func TestLabSudoPassword(t *testing.T) {
	for user, defaults := range map[string]string{"asked": "lecture=always", "askedtty": "requiretty"} {
		t.Run(defaults, func(t *testing.T) {
			t.Parallel()
			h := sharedLab.Get(t).Hosts[0]
			usersMu.Lock()
			addUser(t, user, "/bin/bash", "Defaults:$1 "+defaults+"\n"+passwordSudo)
			setPassword(t, h, user, sudoPassword)
			usersMu.Unlock()
			for password, cause := range map[string]string{"": "missing password", "not it": "incorrect password"} {
				_, err := labSubject(t, user, Become{User: "root", Password: password}).try(testContext(t), false, script(": >/root/changed"))
				expectError(t, err, false, cause, "-K", "ansible_become_password")
			}
			s := labSubject(t, user, Become{User: "root", Password: sudoPassword})
			s.expect(t, "0", "id -u; cat; test ! -e /root/changed")
			if seen := h.Run(t, `cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null || :; journalctl -o cat`); strings.Contains(seen, "te st") || !strings.Contains(seen, "sudo") {
				t.Error("the password is in the process list or the journal, or they were not read")
			}
			checkCancel(t, subject{s.Conn, s.become, s.output(t, "mktemp -d")}, false)
		})
	}
	t.Run("not needed", func(t *testing.T) {
		labSubject(t, "ops", Become{User: "root", Password: sudoPassword}).expect(t, "0", "id -u; cat")
	})
}

// usersMu keeps parallel tests from editing the password file at once.
var usersMu sync.Mutex

// TestLabLocalSudo runs this very test on a lab host, which unlike this machine has users to become.
func TestLabLocalSudo(t *testing.T) {
	if os.Getenv("ON_LAB_HOST") != "" {
		local := func(password string) subject {
			return subject{newNetwork(t, Options{}).Conn(Target{Local: true}), Become{User: "root", Password: password}, "/tmp"}
		}
		_, err := local("").try(testContext(t), true, script(":"))
		expectError(t, err, false, "missing password")
		local(sudoPassword).expect(t, "0", "id -u")
		checkContract(t, local(sudoPassword))
		return
	}
	h := addUser(t, "nearby", "/bin/bash", "Defaults:$1 requiretty\n"+passwordSudo)
	setPassword(t, h, "nearby", sudoPassword)
	self, err := os.Executable()
	must(t, err)
	h.Pipe(t, strings.NewReader(readFile(t, self)), "cat >/opt/test; chmod 755 /opt/test")
	if output := h.Run(t, "cd /tmp; ON_LAB_HOST=1 runuser -u nearby -- /opt/test -test.v -test.run '^TestLabLocalSudo$'"); !strings.Contains(output, "PASS: TestLabLocalSudo/daemon") {
		t.Error(output)
	}
	expectNoProcesses(t, h, "nearby")
}

func TestLabSudoRefusals(t *testing.T) {
	_, err := labSubject(t, "ops", Become{User: "no such'user"}).try(testContext(t), true, script(":"))
	expectError(t, err, false, "unknown user no such'user")
	setPassword(t, addUser(t, "plain", "/bin/bash", ""), "plain", "x")
	_, err = labSubject(t, "plain", Become{User: "root", Password: "x"}).try(testContext(t), true, script(":"))
	expectError(t, err, false, "not in the sudoers file")
	labSubject(t, "plain", Become{User: "plain"}).expect(t, "plain", "id -un")
}

func TestLabShortPathAndUnusableTmp(t *testing.T) {
	h := addUser(t, "short", "/bin/bash", "Defaults:$1 secure_path=/usr/bin\n"+freeSudo)
	addUser(t, "shorttty", "/bin/bash", "Defaults:$1 secure_path=/usr/bin, requiretty\n"+freeSudo)
	h.Run(t, `printf '#!/bin/sh\necho v1\n' >/usr/local/bin/k3s; chmod 755 /usr/local/bin/k3s
		for dir in /tmp /var/tmp; do mount -t tmpfs -o ro,noexec tmpfs $dir; done`)
	defer h.Run(t, "umount -l /tmp /var/tmp")
	for _, user := range []string{"short", "shorttty"} {
		s := labSubject(t, user, asRoot)
		for _, readOnly := range []bool{true, false} {
			if got := s.run(t, readOnly, Command{Args: []string{"k3s"}}); got != (Result{Stdout: "v1\n"}) {
				t.Errorf("got %+v", got)
			}
		}
		got := s.run(t, false, Command{Script: `cat >stub; chmod +x stub; ./stub; rm stub; umask`, Dir: "/root", Stdin: strings.NewReader("echo ran\n" + strings.Repeat("#\n", inlineLimit))})
		if got != (Result{Stdout: "ran\n0022\n"}) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestLabReboot(t *testing.T) {
	l := sharedLab.Get(t)
	s := subject{Conn: newNetwork(t, Options{}).Conn(labTarget(l, l.Hosts[1], "ops")), become: asRoot}
	before := s.output(t, "cat /proc/sys/kernel/random/boot_id")
	l.Hosts[1].Reboot(t)
	if after := s.output(t, "cat /proc/sys/kernel/random/boot_id"); after == before {
		t.Error("the boot id is the same")
	}
}

func TestLabRawIsKilled(t *testing.T) {
	s := labSubject(t, "ops", Become{})
	s.dir = s.output(t, "mktemp -d")
	ctx, cancel := context.WithCancel(testContext(t))
	done := make(chan error)
	go func() {
		_, err := s.Raw(ctx, Become{}, "sleep 600 & echo $! >"+s.dir+"/child; wait")
		done <- err
	}()
	s.eventually(t, "test -s child")
	cancel()
	expectError(t, <-done, false, "canceled")
	s.eventually(t, gone, "child")
}

// BenchmarkLab shows what we add to a program, which "bare program" runs in a loop on the host.
func BenchmarkLab(b *testing.B) {
	l := sharedLab.Get(b)
	target := labTarget(l, l.Hosts[0], "ops")
	b.Run("login and sudo", func(b *testing.B) {
		for b.Loop() {
			network := NewNetwork(Options{})
			subject{Conn: network.Conn(target), become: asRoot}.run(b, true, script(":"))
			network.Close()
		}
	})
	s := subject{Conn: newNetwork(b, Options{}).Conn(target), become: asRoot}
	for name, readOnly := range map[string]bool{"read": true, "change": false} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.run(b, readOnly, Command{Args: []string{"uname", "-r"}})
			}
		})
	}
	b.Run("bare program", func(b *testing.B) {
		s.run(b, true, script(`i=0; while [ $((i += 1)) -le "$1" ]; do uname -r; done`, fmt.Sprint(b.N)))
	})
	b.Run("upload", func(b *testing.B) {
		data := noise(64 << 20)
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			s.run(b, false, Command{Script: "cat >/dev/null", Stdin: bytes.NewReader(data)})
		}
	})
}
