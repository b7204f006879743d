package kubeadm

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
)

var serverStates = map[string]observed{
	"blank":       {},
	"member":      {record: &record{Finished: true}, started: true, ca: "a"},
	"stranger":    {record: &record{Finished: true}, started: true, ca: "b"},
	"founding":    {record: &record{Bootstraps: true}, started: true, ca: "a"},
	"joining":     {record: &record{}, started: true, ca: "a"},
	"never began": {record: &record{Bootstraps: true}, ca: "c"},
	"down":        {unreachable: errors.New("no route to host")},
	"k3s":         {foreign: "a k3s server"},
}

func fleet(states ...string) []observed {
	servers := make([]observed, len(states))
	for i, state := range states {
		servers[i] = serverStates[state]
		servers[i].host = fmt.Sprint("s", i+1)
	}
	return servers
}

func describeOrigin(self observed, servers []observed) string {
	switch found, err := findOrigin(self, servers); {
	case err != nil:
		return "refuse: " + err.Error()
	case found.source != nil:
		return "join " + found.source.host
	default:
		return "founder " + found.first
	}
}

func TestWhoBootstrapsTheCluster(t *testing.T) {
	for states, want := range map[string]string{
		"blank":                   "founder s1",
		"blank,blank,blank":       "founder s1",
		"blank,member,member":     "join s2",
		"blank,down,member":       "join s3",
		"blank,founding":          "founder s2",
		"founding,blank":          "founder s1",
		"never began,member":      "join s2",
		"blank,never began":       "founder s1",
		"blank,down,down":         "refuse: cannot tell whether there is a cluster already: no route to host",
		"blank,member,stranger":   "refuse: s2 and s3 have different CAs",
		"founding,stranger,blank": "refuse: s1 and s2 have different CAs",
		"blank,joining":           "refuse: s2 belongs to a cluster that none of the servers runs",
		"blank,k3s":               "refuse: the server s2 has a k3s server",
	} {
		servers := fleet(strings.Split(states, ",")...)
		if got := describeOrigin(servers[0], servers); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", states, got, want)
		}
	}
}

func TestAnAgentKeepsToItsOwnCluster(t *testing.T) {
	agent := serverStates["member"]
	agent.host = "w1"
	for state, want := range map[string]string{
		"member":   "join s1",
		"blank":    "refuse: w1 belongs to a cluster that none of the servers runs",
		"stranger": "refuse: s1 and w1 have different CAs",
	} {
		if got := describeOrigin(agent, fleet(state)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", state, got, want)
		}
	}
}

func TestNoFleetGetsASecondCluster(t *testing.T) {
	random, fresh := rand.New(rand.NewPCG(1, 2)), 0
	names := []string{"blank", "blank", "blank", "member", "stranger", "founding", "joining", "never began", "down", "k3s"}
	for range 5000 {
		states := make([]string, 1+random.IntN(4))
		for i := range states {
			states[i] = names[random.IntN(len(names))]
		}
		servers, answers := fleet(states...), map[string]bool{}
		for _, self := range servers {
			found, err := findOrigin(self, servers)
			if err != nil {
				continue
			}
			answers[describeOrigin(self, servers)] = true
			if found.first == self.host && !self.interrupted() {
				fresh++
				if slices.ContainsFunc(states, func(s string) bool { return s != "blank" && s != "never began" }) {
					t.Fatalf("%q: %s bootstraps a new cluster", states, self.host)
				}
			}
		}
		if len(answers) > 1 {
			t.Fatalf("%q: the servers disagree: %v", states, answers)
		}
	}
	if fresh == 0 {
		t.Fatal("no fleet was bootstrapped, so nothing was checked")
	}
}

func TestVersionDecisions(t *testing.T) {
	parse := func(text string) (v versions.Version) {
		if text != "" {
			if err := v.UnmarshalText([]byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		return v
	}
	for _, c := range []struct {
		role                          cluster.Role
		requested, installed, servers string
		established, hold             bool
		want                          string
	}{
		{role: cluster.Server, want: "v1.36.4"},
		{role: cluster.Server, servers: "v1.33.4", want: "v1.33.4"},
		{role: cluster.Server, installed: "v1.33.4", established: true, want: "v1.33.4"},
		{role: cluster.Server, requested: "v1.34.3", installed: "v1.33.4", established: true, hold: true, want: "v1.33.4"},
		{role: cluster.Server, requested: "v1.33.5", installed: "v1.33.4", established: true, want: "v1.33.5"},
		{role: cluster.Server, requested: "v1.33.3", installed: "v1.33.4", established: true, want: "v1.33.4 to v1.33.3 is a downgrade"},
		{role: cluster.Server, requested: "v1.35.0", installed: "v1.33.4", established: true, want: "v1.33.4 to v1.35.0 skips a minor version"},
		{role: cluster.Server, requested: "v1.34.3", servers: "v1.33.4", want: "a new server gets the control plane's version, v1.33.4, so it cannot run v1.34.3"},
		{role: cluster.Server, requested: "v1.30.9", want: "v1.30.9 is too old"},
		{role: cluster.Server, established: true, want: "/usr/local/bin/kubelet does not say which version the node runs"},
		{role: cluster.Agent, requested: "v1.33.4", servers: "v1.34.3", want: "v1.33.4"},
		{role: cluster.Agent, requested: "v1.34.3", servers: "v1.33.4", want: "an agent at v1.34.3 would be newer than the control plane at v1.33.4"},
	} {
		s := versions.Situation{Distribution: "kubeadm", Role: c.role, Requested: c.requested, Binary: parse(c.installed), HoldRunning: c.hold,
			Latest: func(string) (versions.Version, error) { return parse("v1.36.4"), nil }}
		if c.servers != "" {
			s.Servers = []versions.Version{parse(c.servers)}
		}
		decision, err := decideVersion(s, c.established)
		got := decision.Version.String()
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
