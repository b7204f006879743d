// Package status tests runner status with the real program on lab hosts. kubeadm is real; k3s and RKE2 are the stand-in.
package status

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/runner/internal/testing/lab"
)

const patience = 3 * time.Minute

type cluster struct {
	*lab.Lab
	*lab.Project
}

// state is the part of the JSON that the tests go by.
type state struct {
	Format int
	Health string
	Nodes  []struct {
		Host, State string
		Causes      []string
	}
	Certificate *struct{ Expires time.Time }
	Runs        []struct {
		Playbooks  []string
		Limit      string
		Kubernetes map[string]int
	}
	text string
}

func (s state) nodes() string {
	var all []string
	for _, n := range s.Nodes {
		all = append(all, strings.Join(append([]string{n.Host, n.State}, n.Causes...), " "))
	}
	return strings.Join(all, "; ")
}

// status gives a busy machine time.
func (c cluster) status(t *testing.T, flags ...string) lab.Outcome {
	t.Helper()
	return c.Run(t, append([]string{"status", "-i", "inventory.yaml", "--deadline=2m"}, flags...)...)
}

func (c cluster) state(t *testing.T, flags ...string) (s state) {
	t.Helper()
	outcome := c.status(t, append(flags, "--output=json")...)
	if err := json.Unmarshal([]byte(outcome.Output), &s); err != nil || s.Format != 1 ||
		s.Health != map[int]string{0: "ok", 1: "warning", 2: "fault", 3: "unknown"}[outcome.Exit] {
		t.Fatalf("exit status %d, %v:\n%s", outcome.Exit, err, outcome.Output)
	}
	s.text = outcome.Output
	return s
}

func (c cluster) wantNodes(t *testing.T, want string, flags ...string) state {
	t.Helper()
	s := c.state(t, flags...)
	if s.nodes() != want {
		t.Errorf("got  %s\nwant %s\n%s", s.nodes(), want, s.text)
	}
	return s
}

// wantScreen takes any run of spaces and line breaks for one space.
func (c cluster) wantScreen(t *testing.T, exit int, texts []string, flags ...string) {
	t.Helper()
	outcome := c.status(t, flags...)
	t.Logf("runner status %s\n%s", strings.Join(flags, " "), outcome.Output)
	if outcome.Exit != exit {
		t.Errorf("exit status %d, want %d", outcome.Exit, exit)
	}
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(outcome.Output), " "), text) {
			t.Errorf("the screen lacks %q", text)
		}
	}
}

func (c cluster) wantRuns(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(c.state(t).Runs); got != want {
		t.Errorf("the record has %s, want %s", got, want)
	}
}

// block lasts until the test ends.
func block(t *testing.T, h *lab.Host, port, action string) {
	t.Helper()
	const rule = `iptables "$1" OUTPUT ! -o lo -p tcp --dport "$2" -j "$3"`
	h.Run(t, rule, "-A", port, action)
	t.Cleanup(func() { h.Run(t, rule, "-D", port, action) })
}

// start returns once the new process has logged text, which shows that the fault is what it is meant to be.
func start(t *testing.T, h *lab.Host, unit, text string) {
	t.Helper()
	cursor := h.Run(t, `journalctl --quiet --lines=1 --show-cursor | sed -n 's/^-- cursor: //p'; systemctl start --no-block "$1"`, unit)
	h.Eventually(t, patience, `journalctl --quiet --after-cursor="$1" --unit="$2" | grep -F -e "$3" || { journalctl --lines=5 --unit="$2"; exit 1; }`, cursor, unit, text)
}
