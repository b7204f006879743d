package faults

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

const longTask = `- shell: "echo ran >>/run/{{ playbook_dir | basename }}; {{ 'touch /srv/work/started; sleep 6000' if afflicted else '' }}"`

var breaks = map[string]func(*lab.Link){"cut": (*lab.Link).Cut, "dropped": (*lab.Link).Drop}

func TestAConnectionLostInATask(t *testing.T) {
	for name, fault := range breaks {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, longTask)
			link := s.link()
			s.whenStarted(func() { fault(link) })
			s.wantFault(unreached, "unreachable", "unknown")
			if runs := s.victim.Run(t, `cat "/run/${1##*/}"`, s.Dir); runs != "ran" {
				t.Errorf("the change was repeated: %q", runs)
			}
			link.Cut()
			// The command runs on, and its shell may hold the lock until it ends.
			s.victim.Run(t, "pkill -fx 'sleep 6000'")
			s.victim.Eventually(t, patience, "! pgrep -x sudo")
			s.wantRecovery("")
		})
	}
}

var large = strings.Repeat("0123456789abcdef", 1<<20)

func TestAConnectionLostInAnUpload(t *testing.T) {
	for name, fault := range breaks {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "- copy: {src: large, dest: /srv/work/target}")
			s.Write(t, "large", large)
			link := s.link()
			link.After(len(large)/2, func() { fault(link) })
			s.wantFault(unreached, "unreachable")
			link.Cut()
			s.wantRecovery("")
			if s.victim.Read(t, "/srv/work/target") != large {
				t.Error("the file differs")
			}
		})
	}
}

func TestAHostRebootsInThePlay(t *testing.T) {
	s := newScene(t, `- shell: "{{ 'systemctl reboot; sleep 600' if afflicted else 'true' }}"`)
	boot := s.victim.Run(t, "cat /proc/sys/kernel/random/boot_id")
	s.wantFault(unreached, "unreachable")
	s.victim.Eventually(t, 2*patience, `grep -vx "$1" /proc/sys/kernel/random/boot_id; systemctl is-system-running --wait`, boot)
	s.wantRecovery("")
}

func TestADownloadGoesWrong(t *testing.T) {
	half := large[:len(large)/2]
	source := hosts.Get(t).Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(large)))
		fmt.Fprint(w, half)
		switch r.URL.Path {
		case "/whole":
			fmt.Fprint(w, half)
		case "/altered":
			fmt.Fprint(w, strings.ToUpper(half))
		case "/stalled":
			<-r.Context().Done()
		}
	}))
	for path, cause := range map[string]string{"altered": "checksum", "stalled": "timed out", "short": "cut short"} {
		t.Run(path, func(t *testing.T) {
			s := newScene(t, fmt.Sprintf(`- get_url: {url: "%s/{{ '%s' if afflicted else 'whole' }}", dest: /srv/work/target, timeout: 5, checksum: "sha256:%x"}`,
				source, path, sha256.Sum256([]byte(large))))
			s.wantFault(failed, cause)
			s.wantRecovery("")
		})
	}
}
