package faults

import (
	"strings"
	"testing"
)

func TestADiskRefusesAFile(t *testing.T) {
	for options, cause := range map[string]string{"size=1m": "No space left on device", "ro": "Read-only file system"} {
		t.Run(options, func(t *testing.T) {
			s := newScene(t, "- copy: {src: large, dest: /srv/work/target}")
			s.Write(t, "large", large)
			s.victim.Run(t, `mount -t tmpfs tmpfs /srv/work; echo old >/srv/work/target; mount -o "remount,$1" /srv/work`, options)
			s.wantFault(failed, cause, "/srv/work")
			s.wantRecovery("mount -o remount,rw,size=64m /srv/work")
		})
	}
}

func TestACommandDoesNotEnd(t *testing.T) {
	s := newScene(t, `- {shell: "{{ 'trap \"\" TERM; sleep 6001 & sleep 6001' if afflicted else 'true' }}", timeout: 5}`)
	s.wantFault(failed, "timed out")
	s.victim.Eventually(t, patience, "! pgrep -fx 'sleep 6001'")
	s.wantRecovery("")
}

func TestACommandPrintsAGibibyte(t *testing.T) {
	s := newScene(t, `- command: "head -c {{ '1G' if afflicted else 1 }} /dev/zero"`)
	if output := s.wantFault(failed, "64 MiB").Output; len(output) > 1<<20 {
		t.Errorf("%d bytes were printed", len(output))
	}
	s.wantRecovery("")
}

func TestUnrulyCommandsSpoilNothing(t *testing.T) {
	s := newScene(t, `
- {command: cat, register: read}
- shell: "(while sleep 0.1; do echo noise || exit; done) & sleep 6002 & echo $! >/run/daemon"
- shell: printf '\033]0;title\007\377\000\036 end 0\n'; head -c 100000 /dev/urandom
- {command: echo quiet, register: after}
- assert: {that: ["read.stdout == ''", "after.stdout == 'quiet'"]}`)
	if output := s.Site(t, "-vv").WantOK().Output; strings.ContainsAny(output, "\x00\x07\x1b") {
		t.Error("a host's control characters reached the terminal")
	}
	s.wantFinished(s.victim)
	s.victim.Run(t, `kill "$(cat /run/daemon)"`) // fails unless the daemon lived on
	s.bystander.Run(t, `kill "$(cat /run/daemon)"`)
}

// The host looks for the secret while commands that were given it are running, and afterwards.
func TestASecretLeavesNoTrace(t *testing.T) {
	const secret = "s3cr3t-of-the-test"
	s := newScene(t, `
- copy: {dest: /srv/work/key, content: "{{ ansible_become_password }}", mode: "0600", validate: "sh /srv/look %s"}
  no_log: true
- {command: {cmd: sh /srv/look, stdin: "{{ ansible_become_password }}"}, environment: {TOKEN: "{{ ansible_become_password }}"}}
- {lineinfile: {path: /srv/work/key, line: "again {{ ansible_become_password }}", validate: "sh /srv/look %s"}}
- debug: {msg: "it is {{ ansible_become_password }}"}`)
	s.Write(t, "group_vars/all.yaml", "ansible_become_password: "+secret)
	look := `pattern='` + secret[:3] + "[" + secret[3:4] + "]" + secret[4:] + `'
		! grep -l "$pattern" /proc/[0-9]*/cmdline 2>/dev/null | grep . &&
		! runuser -u nobody -- grep -rls "$pattern" /srv/work /tmp /var/tmp /dev/shm /run /var/lib/runner /var/log /home | grep .`
	s.victim.Write(t, "/srv/look", look)
	s.bystander.Write(t, "/srv/look", look)
	for _, flags := range [][]string{{"-vvv", "--diff"}, {"--output", "json", "--diff"}} {
		s.victim.Run(t, "rm -f /srv/work/key")
		if output := s.Site(t, flags...).WantOK().Output; strings.Contains(output, secret) {
			t.Errorf("%v printed the secret:\n%s", flags, output)
		}
	}
	if holders := s.victim.Run(t, `grep -rls -D skip -- "$1" /srv/work /tmp /var/tmp /dev/shm /run /var/lib/runner /var/log /home /root || true`, secret); holders != "/srv/work/key" {
		t.Errorf("the secret is in %q, want only in the key", holders)
	}
}
