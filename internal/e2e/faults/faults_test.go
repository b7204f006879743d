// Package faults makes things go wrong for one of two lab hosts while the real program runs. Each
// fault must be named in time, spare the other host, leave no partial file, and not trouble the next run.
package faults

import (
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

var hosts = lab.Share(2)

const (
	patience          = 90 * time.Second
	failed, unreached = 2, 4
)

// scene is a project whose play works in an empty /srv/work, which holds the file "target".
type scene struct {
	*lab.Project
	t                 *testing.T
	victim, bystander *lab.Host
}

func newScene(t *testing.T, tasks string) *scene {
	l := hosts.Get(t)
	s := &scene{Project: l.Init(t, l.Inventory("ops")), t: t, victim: l.Hosts[0], bystander: l.Hosts[1]}
	for _, h := range l.Hosts {
		h.Run(t, "! mountpoint -q /srv/work || umount /srv/work; rm -rf /srv/work; mkdir /srv/work; echo old >/srv/work/target")
	}
	s.Write(t, "site.yaml", "- hosts: all\n  become: true\n  gather_facts: false\n  vars: {afflicted: \"{{ faulty and inventory_hostname == 'node1' }}\"}\n  tasks:\n    "+
		strings.ReplaceAll(strings.TrimSpace(tasks), "\n", "\n    ")+"\n    - copy: {dest: /srv/finished, content: \"{{ playbook_dir }}\"}\n")
	return s
}

// link sends the victim's connection over a link that can break, and has a silent one noticed within ten seconds.
func (s *scene) link() *lab.Link {
	link := s.victim.Link(s.t, 0)
	s.Write(s.t, "host_vars/node1.yaml", strings.TrimSpace(link.Vars())+" -o ServerAliveInterval=2 -o ServerAliveCountMax=4\n")
	return link
}

// whenStarted causes a fault once a task has made /srv/work/started on the victim.
func (s *scene) whenStarted(fault func()) {
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		result, err := s.victim.Exec(nil, `for _ in $(seq 900); do rm /srv/work/started 2>/dev/null && exit; sleep 0.1; done; exit 1`)
		if err != nil || result.Exit != 0 {
			s.t.Errorf("the task never started: %v", err)
		}
		fault()
	}()
}

// wantFault runs the play with the fault on.
func (s *scene) wantFault(status int, causes ...string) lab.Outcome {
	s.t.Helper()
	start := time.Now()
	outcome := s.Site(s.t, "-e", `{"faulty": true}`)
	if took := time.Since(start); outcome.Exit != status || took > patience {
		s.t.Fatalf("exit status %d after %v, want %d:\n%.4000s", outcome.Exit, took, status, outcome.Output)
	}
	for _, cause := range append(causes, s.victim.Name) {
		if !strings.Contains(outcome.Output, cause) {
			s.t.Errorf("want %q in:\n%.4000s", cause, outcome.Output)
		}
	}
	s.wantFinished(s.bystander)
	return outcome
}

// wantRecovery checks what the fault left, calls mend, and runs the play with the fault off.
func (s *scene) wantRecovery(mend string) {
	s.t.Helper()
	s.victim.Eventually(s.t, patience, `ls -A /srv/work; [ "$(ls -A /srv/work)" = target ] && [ "$(cat /srv/work/target)" = old ]`)
	s.victim.Run(s.t, mend)
	s.Site(s.t, "-e", `{"faulty": false}`).WantOK()
	s.wantFinished(s.victim)
}

func (s *scene) wantFinished(h *lab.Host) {
	s.t.Helper()
	if result := h.Try(s.t, "cat /srv/finished"); result.Stdout != s.Dir {
		s.t.Errorf("%s did not finish the play", h.Name)
	}
}
