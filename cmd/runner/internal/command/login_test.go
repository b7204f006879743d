//go:build unix

package command

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

func TestLoginFlagsOnARealHost(t *testing.T) {
	l := lab.New(t, 1)
	address := l.Hosts[0].Address
	becomes := func(user string) string {
		return "{command: id -un, delegate_to: " + address + ", register: r, failed_when: r.stdout != '" + user + "'}"
	}
	play := func(user, knownHosts string, flags ...string) *session {
		common := []string{"play", "p.yaml", "-i", address + ",", "--ssh-common-args", "-o UserKnownHostsFile=" + knownHosts}
		return start(t, becomes(user), nil, append(common, flags...)...)
	}
	knownHosts := filepath.Join(t.TempDir(), "known_hosts")
	withPasswords := []string{"-u", "pw", "-kbK", "--ssh-extra-args", "-o PubkeyAuthentication=no"}

	s := play("root", knownHosts, withPasswords...)
	s.answer("SSH password:", "pw\r")
	s.answer("sudo password", "\r")
	s.answer("Trust it and connect?", "yes\r")
	s.wait(0)

	s = play("root", knownHosts, withPasswords...)
	s.answer("SSH password:", "pw\r")
	s.answer("sudo password", "hunter2\r")
	if screen := s.wait(2); strings.Contains(screen, "hunter2") || strings.Contains(screen, "Trust") {
		t.Errorf("got %q", screen)
	}

	play("pw", knownHosts+"2", "-uops", "--private-key", l.KeyFile, "-b", "--become-user=pw", "--accept-new-host-keys").wait(0)
}
