package versions

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
)

// v reads a version that a test spells, or none.
func v(text string) Version {
	parsed, err := Parse(text)
	if err != nil && text != "" {
		panic(err)
	}
	return parsed
}

func outcome(result any, warnings []string, err error) string {
	if err != nil {
		return "refuse: " + err.Error() + ": " + diag.HintOf(err)
	}
	return strings.Join(append([]string{fmt.Sprint(result)}, warnings...), "; ")
}

// wantOutcome takes "..." for the end of a long text.
func wantOutcome(t *testing.T, got, want string) {
	t.Helper()
	if start, open := strings.CutSuffix(want, "..."); got != want && (!open || !strings.HasPrefix(got, start)) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		running, binary, requested, servers string
		agent, hold                         bool
		want                                string
	}{
		{running: "v1.33.4+k3s1", requested: "v1.33.4+k3s2", want: "upgrade v1.33.4+k3s2"},
		{running: "v1.33.4+k3s2", requested: "v1.33.4+k3s10", want: "upgrade v1.33.4+k3s10"},
		{running: "v1.33.4+k3s2", requested: "v1.33.4+k3s2", want: "keep v1.33.4+k3s2"},
		{running: "v1.33.4+k3s2", requested: "v1.33.4+k3s1", want: "refuse: v1.33.4+k3s2 to v1.33.4+k3s1 is a downgrade..."},
		{running: "v1.31.9+k3s1", requested: "v1.33.4+k3s1", want: "refuse: v1.31.9+k3s1 to v1.33.4+k3s1 skips a minor version: upgrade to v1.32 first..."},
		{running: "v1.33.4-rc1+k3s2", requested: "v1.33.4+k3s1", want: "upgrade v1.33.4+k3s1"},
		{binary: "v1.34.1+k3s1", requested: "v1.33.4+k3s1", want: "refuse: v1.34.1+k3s1 to v1.33.4+k3s1 is a downgrade..."},
		{running: "v1.32.1+k3s1", binary: "v1.33.4+k3s1", requested: "v1.34.1+k3s1", want: "refuse: v1.32.1+k3s1 to v1.34.1+k3s1 skips..."},

		{want: "install v1.36.4+k3s1"},
		{requested: "stable", want: "install v1.35.7+k3s1"},
		{requested: "testing", want: "refuse: no answer: "},
		{requested: "stable", servers: "v1.34.1+k3s1 v1.33.4+k3s1", agent: true, want: "install v1.33.4+k3s1"},
		{running: "v1.36.4+k3s1", requested: "stable", want: "keep v1.36.4+k3s1"},
		{running: "v1.33.4+k3s1", requested: "stable", want: "keep v1.33.4+k3s1; keeping k3s v1.33.4+k3s1; channel stable has moved on to v1.35.7+k3s1..."},
		{binary: "v1.33.4+k3s1", want: "keep v1.33.4+k3s1; keeping k3s v1.33.4+k3s1; the default has moved on to v1.36.4+k3s1..."},
		{running: "v1.33.4+k3s1", requested: "testing", want: "keep v1.33.4+k3s1; keeping k3s v1.33.4+k3s1; whether channel testing has moved on is unchecked: no answer"},
		{running: "v1.35.7+k3s1", binary: "v1.36.4+k3s1", want: "upgrade v1.36.4+k3s1"},

		{running: "v1.33.4+k3s1", binary: "v1.34.1+k3s1", requested: "v1.31.1+k3s1", hold: true, want: "keep v1.33.4+k3s1; hold_running keeps k3s v1.33.4+k3s1, although version is v1.31.1+k3s1"},
		{running: "v1.33.4+k3s1", requested: "v1.33.4+k3s1", hold: true, want: "keep v1.33.4+k3s1"},
		{requested: "v1.33.4+k3s1", hold: true, want: "install v1.33.4+k3s1"},

		{requested: "v1.34.1+k3s1", servers: "v1.34.1+k3s1 v1.33.4+k3s1", agent: true, want: "refuse: an agent at v1.34.1+k3s1 would be newer than the control plane at v1.33.4+k3s1..."},
		{requested: "v1.30.1+k3s1", servers: "v1.34.1+k3s1", agent: true, want: "refuse: an agent at v1.30.1+k3s1 would be more than three..."},
		{requested: "v1.31.1+k3s1", servers: "v1.34.1+k3s1", agent: true, want: "install v1.31.1+k3s1"},
		{running: "v1.33.4+k3s1", requested: "v1.34.1+k3s1", servers: "v1.33.4+k3s1", want: "upgrade v1.34.1+k3s1"},
		{requested: "v1.35.1+k3s1", servers: "v1.33.4+k3s1", want: "refuse: a server at v1.35.1+k3s1 would be more than one minor..."},

		{requested: "v1.33.4", want: `refuse: version "v1.33.4" is neither a release of k3s nor a channel: write it like v1.33.4+k3s1...`},
		{requested: "v1.33.4+rke2r1", want: "refuse: version..."},
		{requested: "1.3", want: "refuse: version..."},
	} {
		s := Situation{Distribution: "k3s", Role: cluster.Server, Requested: c.requested, HoldRunning: c.hold, Running: v(c.running), Binary: v(cmp.Or(c.binary, c.running)),
			Latest: func(channel string) (Version, error) {
				if channel == "testing" {
					return Version{}, errors.New("no answer")
				}
				return v(map[string]string{"": "v1.36.4+k3s1", "stable": "v1.35.7+k3s1"}[channel]), nil
			}}
		if c.agent {
			s.Role = cluster.Agent
		}
		for server := range strings.FieldsSeq(c.servers) {
			s.Servers = append(s.Servers, v(server))
		}
		d, err := Choose(s)
		wantOutcome(t, outcome(fmt.Sprint(d.Action, " ", d.Version), d.Warnings, err), c.want)
	}
}

func TestFind(t *testing.T) {
	for text, want := range map[string]string{
		"k3s version v1.37.1+k3s1 (356c0254)\ngo version go1.26.1": "v1.37.1+k3s1",
		"rke2 version v1.36.4-rc1+rke2r2 (abc)":                    "v1.36.4-rc1+rke2r2",
		"Kubernetes v1.34.0-alpha.2":                               "v1.34.0-alpha.2",
		"containerd github.com/containerd 1.6.20~ds1 1.6.20~ds1-1": "v1.6.20",
	} {
		if got, err := Find(text); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	if got, err := Find("command not found"); err == nil {
		t.Errorf("found %s", got)
	}
}

func TestRandomVersionsKeepTheRules(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func() (Version, int) {
		version := Version{Major: 1, Minor: 30 + random.IntN(4), Patch: random.IntN(12), Flavor: "rke2r", Build: 1 + random.IntN(11)}
		return version, version.Minor*10000 + version.Patch*100 + version.Build
	}
	for range 5000 {
		have, haveRank := pick()
		want, wantRank := pick()
		if v(have.String()) != have || have.Compare(want) != cmp.Compare(haveRank, wantRank) {
			t.Fatalf("%s and %s compare as %d", have, want, have.Compare(want))
		}
		_, err := Choose(Situation{Distribution: "rke2", Role: cluster.Server, Running: have, Binary: have, Requested: want.String()})
		if allowed := wantRank >= haveRank && want.Minor <= have.Minor+1; allowed != (err == nil) {
			t.Fatalf("%s to %s: %v", have, want, err)
		}
	}
}

func TestOnlyAnAgentGoesBackAndOnlyOnRequest(t *testing.T) {
	for _, c := range []struct {
		role            cluster.Role
		allowed         bool
		requested, want string
	}{
		{cluster.Agent, true, "v1.33.4+k3s1", "v1.33.4+k3s1"},
		{cluster.Agent, true, "v1.34.3+k3s1", "v1.34.3+k3s1"},
		{cluster.Agent, true, "v1.32.9+k3s1", "refuse: v1.34.3+k3s2 to v1.32.9+k3s1 goes back by more than one minor..."},
		{cluster.Agent, false, "v1.33.4+k3s1", "refuse: v1.34.3+k3s2 to v1.33.4+k3s1 is a downgrade: set version to v1.34.3+k3s2 or newer, or set hold_running; rollback.yaml..."},
		{cluster.Server, true, "v1.34.3+k3s1", "refuse: v1.34.3+k3s2 to v1.34.3+k3s1 is a downgrade..."},
	} {
		running := v("v1.34.3+k3s2")
		d, err := Choose(Situation{Distribution: "k3s", Role: c.role, AgentDowngrade: c.allowed, Requested: c.requested, Running: running, Servers: []Version{running}})
		wantOutcome(t, outcome(d.Version, d.Warnings, err), c.want)
	}
}
