package rancher

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
)

func (m joinPlan) summary() string {
	switch {
	case m.bootstraps:
		return "founds"
	case m.awaits != "":
		return "awaits " + m.awaits
	case m.joins && m.through != nil:
		return "joins " + m.through.name
	case m.joins:
		return "joins the endpoint"
	}
	return "stays"
}

func TestHowANodeComesIntoItsCluster(t *testing.T) {
	blank := func(name string) *host { return hostWith(t, name, nil) }
	member := func(name, ca string) peer { return asPeer(holding(blank(name), ca)) }
	stopped, sqlite := member("s2", "ca"), member("s2", "ca")
	stopped.host.unit.ActiveState = "inactive"
	sqlite.host.data.etcd, sqlite.host.data.sqlite = false, true
	withoutDatabase := holding(hostWith(t, "s1", map[string]string{configFile: marker + "cluster-init: true"}), "ca")
	withoutDatabase.data.etcd = false
	agent := func(ca, configured string) *host {
		o := hostWith(t, "w1", map[string]string{unitFile + ".env": "K3S_TOKEN=" + configured})
		o.data = nodeData{joined: true, agentCA: ca}
		return o
	}
	forServers, forAgents, cluster := secure("ca", "server", "for-servers"), secure("ca", "node", "for-agents"), peers{member("s2", "ca"), member("s3", "ca")}
	for _, c := range []struct {
		name          string
		host          *host
		peers         peers
		given, token  token
		want, refusal string
	}{
		{name: "the first of blank servers", host: blank("s1"), peers: peers{asPeer(blank("s2"))}, given: "mine", token: "mine", want: "founds"},
		{name: "an interrupted founding keeps its token", host: hostWith(t, "s1", map[string]string{configFile: marker + "token: earlier"}), token: "earlier", want: "founds"},
		{name: "a later one of blank servers", host: blank("s2"), peers: peers{asPeer(blank("s1"))}, want: "awaits s1"},
		{name: "a rebuilt first server", host: blank("s1"), peers: cluster, token: forServers, want: "joins s2"},
		{name: "a first server that lost only its database", host: withoutDatabase, peers: cluster, token: forServers, want: "joins s2"},
		{name: "a running member is preferred", host: blank("s1"), peers: peers{stopped, member("s3", "ca")}, token: forServers, want: "joins s3"},
		{name: "a stopped cluster is still one", host: blank("s1"), peers: peers{stopped}, token: forServers, want: "joins s2"},
		{name: "one member answers", host: blank("s1"), peers: peers{unreachable("s2"), member("s3", "ca")}, token: forServers, want: "joins s3"},
		{name: "unknown is not blank", host: blank("s1"), peers: peers{asPeer(blank("s2")), unreachable("s3")}, refusal: "s3: connection refused"},
		{name: "two clusters", host: blank("s1"), peers: peers{member("s2", "ca"), member("s3", "other")}, refusal: "the CA of [s2] differs from that of [s3]"},
		{name: "a second cluster here", host: holding(blank("s1"), "other"), peers: cluster, refusal: "different clusters"},
		{name: "SQLite", host: blank("s1"), peers: peers{sqlite}, refusal: "allows no second server"},
		{name: "a secure token cannot bootstrap", host: blank("s1"), given: forServers, refusal: "belongs to an existing cluster"},
		{name: "a wrong token", host: blank("s1"), peers: cluster, given: "wrong", refusal: "not the token of the cluster on s2"},
		{name: "the agents' token on a server", host: blank("s1"), peers: cluster, given: "for-agents", refusal: "not the token"},
		{name: "a member with its token", host: holding(blank("s1"), "ca"), peers: cluster, given: "for-servers", want: "stays"},
		{name: "a member with another", host: holding(blank("s1"), "ca"), given: "wrong", refusal: "not the token of the cluster on s1"},
		{name: "a member alone", host: holding(blank("s1"), "ca"), peers: peers{unreachable("s2")}, want: "stays"},
		{name: "an agent gets the lesser token", host: blank("w1"), peers: cluster, given: "for-servers", token: forAgents, want: "joins s2"},
		{name: "an agent with a bootstrap token", host: blank("w1"), peers: cluster, given: "abc123.0123456789abcdef", token: "abc123.0123456789abcdef", want: "joins s2"},
		{name: "an agent keeps a token that works", host: agent("ca", "for-agents"), peers: cluster, given: "for-servers", want: "stays"},
		{name: "an agent follows a rotation", host: agent("ca", "retired"), peers: cluster, given: "for-servers", token: forAgents, want: "stays"},
		{name: "an agent of another cluster", host: agent("other", "x"), peers: cluster, refusal: "none of the inventory's servers holds"},
		{name: "an agent whose servers were rebuilt", host: agent("ca", "x"), peers: peers{asPeer(blank("s1"))}, refusal: "none of the inventory's servers holds"},
		{name: "an agent whose servers are away", host: agent("ca", "x"), peers: peers{unreachable("s1")}, want: "stays"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := decideJoin(situation{host: c.host, isServer: c.host.name != "w1", servers: []string{"s1", "s2", "s3"}, peers: c.peers, given: c.given})
			wantRefusal(t, err, c.refusal)
			if err == nil && (got.summary() != c.want || got.token != c.token) {
				t.Errorf("it %s with the token %q", got.summary(), got.token)
			}
		})
	}
	_, err := decideJoin(situation{host: blank("w1"), given: "t"})
	wantRefusal(t, err, "no server for this agent")
	if got, err := decideJoin(situation{host: blank("w1"), given: "t", hasEndpoint: true}); err != nil || got.summary() != "joins the endpoint" {
		t.Errorf("with an endpoint it %s: %v", got.summary(), err)
	}
}

func TestOnlyTheFirstOfServersKnownToBeBlankBootstraps(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 1000 {
		var all peers
		var names []string
		allBlank := true
		for i := range 1 + random.IntN(4) {
			s := asPeer(hostWith(t, fmt.Sprint("s", i), nil))
			switch random.IntN(5) {
			case 0:
				s, allBlank = unreachable(s.name), false
			case 1:
				holding(s.host, "ca").unit.ActiveState, allBlank = []string{"active", "failed"}[random.IntN(2)], false
			}
			all, names = append(all, s), append(names, s.name)
		}
		for i, s := range all {
			if s.err != nil {
				continue
			}
			got, _ := decideJoin(situation{host: s.host, isServer: true, servers: names, peers: lists.Where(all, func(other peer) bool { return other.name != s.name })})
			if got.bootstraps != (allBlank && i == 0) || got.bootstraps && len(got.token) < 32 {
				t.Fatalf("%s %s with a token of %d characters, among %+v", s.name, got.summary(), len(got.token), all)
			}
		}
	}
}

func TestLeftoverNodes(t *testing.T) {
	nodes := map[string]*corev1.Node{"w1": {ObjectMeta: metav1.ObjectMeta{Name: "w1"}}, "s1": {
		ObjectMeta: metav1.ObjectMeta{Name: "s1", Labels: map[string]string{kubeapi.ControlPlaneLabel: "true"}},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.11"}}}}}
	for _, c := range []struct {
		name, address         string
		isServer, hasPassword bool
		want                  string
	}{
		{name: "s1", isServer: true, hasPassword: true, want: "stale etcd member"},
		{name: "renamed", address: "192.0.2.11", isServer: true, want: "kubectl delete node s1"},
		{name: "s4", isServer: true},
		{name: "w1", want: "new node password"},
		{name: "w1", hasPassword: true},
	} {
		wantRefusal(t, checkFreshName(c.name, cmp.Or(c.address, "192.0.2.99"), c.isServer, c.hasPassword, nodes), c.want)
	}
}
