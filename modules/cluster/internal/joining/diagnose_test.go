package joining

import (
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/modules/internal/units"
)

func caPEM(der string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(der)}))
}

// blameless is an agent that is trying to join, with nothing in its way.
func blameless() Evidence {
	return Evidence{Distribution: "k3s", Role: cluster.Agent, Name: "w1", Node: "w1", Holder: "cp1", Password: Fits,
		Host: cluster.Info{Installed: true, CA: caPEM("ours"), Join: cluster.Join{Token: cluster.Token{Secret: "hush-agents", Pin: "ours"}, Password: "hush-node"},
			Unit: units.State{Name: "k3s-agent", ActiveState: "activating", SubState: "start"}},
		Cluster: cluster.Info{CA: caPEM("ours"), Join: cluster.Join{TokenFile: "/var/lib/rancher/k3s/server/token",
			ServerToken: cluster.Token{Secret: "hush-servers", Pin: "ours"}, AgentToken: cluster.Token{Secret: "hush-agents"}}},
		Probes: []Probe{{Address: "192.0.2.1:6443", Verdict: ports.Open}}}
}

func causes(e Evidence) (found []Cause) {
	for _, f := range Diagnose(e) {
		found = append(found, f.Cause)
	}
	return found
}

func TestDiagnose(t *testing.T) {
	bootstrap := func(fit Fit) func(*Evidence) {
		return func(e *Evidence) {
			e.Host.Token, e.BootstrapToken = cluster.Token{Secret: "abcdef.hush", Bootstrap: true}, fit
		}
	}
	for _, c := range []struct {
		name       string
		seed       func(*Evidence)
		want, text string
	}{
		{"nothing wrong", func(e *Evidence) { e.LastLog = "waiting" }, "unexplained", "it last logged: waiting"},
		{"dropped", func(e *Evidence) { e.Probes[0].Verdict, e.Probes[0].Reason = ports.Blocked, ports.TimedOut }, "blocked-port", "192.0.2.1:6443: the connection timed out"},
		{"rejected", func(e *Evidence) { e.Probes[0].Verdict = ports.Refused }, "blocked-port", "refused"},
		{"a stopped server is no firewall", func(e *Evidence) { e.Probes[0].Verdict, e.Probes[0].Down = ports.Refused, "cp2" }, "server-down", "bring cp2 back"},
		{"unchecked is not blocked", func(e *Evidence) { e.Probes[0].Verdict = ports.Unchecked }, "unexplained", "192.0.2.1:6443 is unchecked"},
		{"name not in the certificate", func(e *Evidence) { e.Probes[0].Misnamed = true }, "missing-tls-name", "tls_san"},
		{"another cluster answers", func(e *Evidence) { e.Probes[0].Foreign = true }, "other-ca", "answers for another cluster"},
		{"stored CA", func(e *Evidence) { e.Host.CA = caPEM("theirs") }, "other-ca", "reset.yaml --limit w1"},
		{"CA in rotation", func(e *Evidence) { e.Cluster.CA = caPEM("next") + caPEM("ours") }, "unexplained", ""},
		{"another cluster's token", func(e *Evidence) { e.Host.Token = cluster.Token{Secret: "hush-theirs", Pin: "theirs"} }, "other-ca", "its token was made for"},
		{"wrong token", func(e *Evidence) { e.Host.Token.Secret = "hush-wrong" }, "wrong-token", "not the cluster's"},
		{"no token", func(e *Evidence) { e.Host.Token = cluster.Token{} }, "wrong-token", "no token"},
		{"a founder needs none", func(e *Evidence) { e.Host.Token, e.Host.HoldsCluster = cluster.Token{}, true }, "unexplained", ""},
		{"the servers' token on an agent", func(e *Evidence) { e.Host.Token.Secret = "hush-servers" }, "unexplained", ""},
		{"the agents' token on a server", func(e *Evidence) { e.Role = cluster.Server }, "wrong-token", "admits no server"},
		{"no server was read", func(e *Evidence) { e.Cluster = cluster.Info{} }, "unexplained", ""},
		{"expired bootstrap token", bootstrap(Expired), "wrong-token", "has expired"},
		{"deleted bootstrap token", bootstrap(Absent), "wrong-token", "no such bootstrap token"},
		{"unread bootstrap token", bootstrap(Unchecked), "unexplained", ""},
		{"spent bootstrap token", func(e *Evidence) { bootstrap(Absent)(e); e.Host.HasCredentials = true }, "unexplained", ""},
		{"stale password", func(e *Evidence) { e.Password = Differs }, "stale-node-password", "delete secret w1.node-password.k3s"},
		{"stale password, by the log", func(e *Evidence) { e.Password, e.LastLog = Opaque, "Node password rejected" }, "stale-node-password", ""},
		{"the log, and no cluster to ask", func(e *Evidence) { e.Password, e.LastLog = Unchecked, "Node password rejected" }, "unexplained", "password rejected"},
		{"the log of a stopped service", func(e *Evidence) {
			e.Password, e.LastLog, e.Host.Unit.ActiveState = Opaque, "Node password rejected", "inactive"
		}, "service-stopped", ""},
		{"an old log line", func(e *Evidence) { e.LastLog = "Node password rejected" }, "unexplained", ""},
		{"rebuilt host", func(e *Evidence) { e.Host, e.Password, e.NodeExists = cluster.Info{}, Differs, true }, "stale-node-password not-installed", "kubectl delete node w1"},
		{"name of a live Node", func(e *Evidence) { e.TakenAt, e.Password = "192.0.2.9", Differs }, "duplicate-name", "at 192.0.2.9"},
		{"name of another host", func(e *Evidence) { e.Namesakes = []string{"w2"} }, "duplicate-name", "node name of w2"},
		{"other distribution", func(e *Evidence) { e.Host, e.Host.Foreign = cluster.Info{}, "rke2" }, "other-distribution", "runs rke2, not k3s"},
		{"unfinished", func(e *Evidence) { e.Host.Unfinished = true }, "unfinished-join", ""},
		{"stopped", func(e *Evidence) { e.Host.Unit.ActiveState = "inactive" }, "service-stopped", "systemctl start k3s-agent"},
		{"between crashes", func(e *Evidence) { e.Host.Unit.SubState = "auto-restart" }, "service-crashing", ""},
		{"starting after crashes", func(e *Evidence) { e.Host.Unit.Restarts = 3 }, "service-crashing", ""},
	} {
		e := blameless()
		c.seed(&e)
		if found := fmt.Sprint(Diagnose(e)); fmt.Sprint(causes(e)) != "["+c.want+"]" || !strings.Contains(found, c.text) || strings.Contains(found, "hush") {
			t.Errorf("%s: got %s, want %s with %q and no secret", c.name, found, c.want, c.text)
		}
	}
}

func TestFaultsTogetherAreEachNamed(t *testing.T) {
	faults := []struct {
		cause, hiddenBy Cause
		ways            []func(*Evidence)
	}{
		{DuplicateName, "", []func(*Evidence){func(e *Evidence) { e.TakenAt = "192.0.2.9" }, func(e *Evidence) { e.Namesakes = []string{"w2"} }}},
		{BlockedPort, "", []func(*Evidence){func(e *Evidence) { e.Probes[0].Verdict = ports.Refused },
			func(e *Evidence) {
				e.Probes = append(e.Probes, Probe{Verdict: ports.Blocked}, Probe{Verdict: ports.Blocked})
			}}},
		{OtherCA, "", []func(*Evidence){func(e *Evidence) { e.Host.CA = caPEM("theirs") }, func(e *Evidence) { e.Host.Token.Pin = "theirs" }}},
		{WrongToken, OtherCA, []func(*Evidence){func(e *Evidence) { e.Host.Token.Secret = "hush-wrong" }, func(e *Evidence) { e.Host.Token.Secret = "" }}},
		{StalePassword, DuplicateName, []func(*Evidence){func(e *Evidence) { e.Password = Differs }}},
		{ServiceStopped, "", []func(*Evidence){func(e *Evidence) { e.Host.Unit.ActiveState = "inactive" }}},
	}
	random := rand.New(rand.NewPCG(6, 2))
	for range 1000 {
		e, want := blameless(), []Cause(nil)
		for _, fault := range faults {
			if random.IntN(2) == 0 {
				continue
			}
			if fault.ways[random.IntN(len(fault.ways))](&e); !slices.Contains(want, fault.hiddenBy) {
				want = append(want, fault.cause)
			}
		}
		if want == nil {
			want = []Cause{Unexplained}
		}
		if got := causes(e); !slices.Equal(got, want) {
			t.Fatalf("got %s, want %s, for %+v", got, want, e)
		}
	}
}
