package status

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/event"
	"example.com/runner/internal/mask"
	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/internal/addons"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/cni"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/versions"
)

func problemsOf(st *state) string {
	var all []string
	for _, p := range st.Problems {
		all = append(all, strings.TrimSpace(fmt.Sprint(p.Level, " ", p.Kind, " ", p.Host)))
	}
	return strings.Join(all, "; ")
}

func TestJudge(t *testing.T) {
	split := func(s *survey) { *s = *healthy(etcdOnly, etcdOnly, etcdOnly, apiOnly) }
	each := func(s *survey, do func(i int)) {
		for i := range s.hosts {
			do(i)
		}
	}
	cilium := func(s *survey, running ...cni.Agents) {
		s.hosts[0].spec.CNI, s.hosts[0].spec.Cilium.Version, s.contents.networks.value = "cilium", "1.20.0", running
	}
	for _, c := range []struct {
		name           string
		seed           func(*survey)
		problems, text string
	}{
		{"healthy", func(*survey) {}, "", "k3s: ok, 5 of 5 nodes ready|3 of 3 voting, margin 1: h0, h1, h2|first expiry 2030-10-28, in 300 days, on h0|3 hours ago on h0: timer|none pending|none recorded"},
		{"split roles", split, "", "h0 etcd Ready|h3 control-plane Ready|ready on 1 of 1 server |3 of 3 voting, margin 1"},
		{"split roles, a member off", func(s *survey) { split(s); s.switchOff(0) },
			"fault etcd h0; unknown unread h0; fault not-ready h0", "h0 etcd NotReady unknown|ready on 1 of 1 server etcd 2 of 3 voting, margin 0"},
		{"split roles, the API's host off", func(s *survey) { split(s); s.switchOff(3) }, "unknown unread h3", "API unknown|3 of 3 voting|CNI unknown|3 hours ago"},
		{"split roles, the API is yet to come", func(s *survey) { split(s); s.forget(3, nil) }, "fault api-down; fault not-installed h3", "5 of 6 nodes unknown|ready on 0 of 1 server"},
		{"a server off", func(s *survey) { s.switchOff(1) },
			"fault etcd h1; unknown unread h1; fault not-ready h1", "2 of 3 voting, margin 0: h0, h1 (no vote), h2|unknown on h1|none pending; 1 host unread"},
		{"a dead node holds kube-proxy back", func(s *survey) {
			s.switchOff(4)
			s.contents.kubeProxy.value = &appsv1.DaemonSet{Status: appsv1.DaemonSetStatus{DesiredNumberScheduled: 5, UpdatedNumberScheduled: 1}}
		}, "unknown unread h4; fault not-ready h4; warning kube-proxy", "kube-proxy is up to date on 1 of 5 nodes, and held back by h4"},
		{"a member that could not be asked", func(s *survey) {
			s.member(1, func(m *etcd.Member) { m.Trouble, m.Unasked = "cannot be asked", true })
		},
			"unknown etcd h1", "margin at least 0: h0, h1 (unknown), h2"},
		{"a learner", func(s *survey) { s.member(2, func(m *etcd.Member) { m.Trouble, m.Learner = "is a learner", true }) }, "warning etcd h2", "2 of 2 voting, margin 0"},
		{"a server that is cut off is not believed", func(s *survey) {
			for i := range 3 {
				s.hosts[0].members.value[i].Trouble = "is down"
			}
			s.member(0, func(m *etcd.Member) { m.Trouble = "has no leader" })
		}, "fault etcd h0", "2 of 3 voting"},
		{"no quorum", func(s *survey) {
			each(s, func(i int) { s.member(i, func(m *etcd.Member) { m.Trouble = "has no leader" }) })
		},
			"fault etcd h0; fault etcd h1; fault etcd h2; fault no-quorum", "0 of 3 voting, no quorum|has no leader fault: no-quorum"},
		{"a rebuilt first server bootstrapped its own cluster", func(s *survey) {
			s.hosts[0].CA, s.hosts[0].members.value = ca("new"), s.hosts[0].members.value[:1]
		}, "fault other-ca h0", "ready on 2 of 3 servers|another cluster than that of h1|4 hours ago on h1"},
		{"blank hosts", func(s *survey) { *s = *healthy(whole); each(s, func(i int) { s.forget(i, nil) }) },
			"fault not-installed h0; fault not-installed h1; fault not-installed h2", "0 of 3 nodes ready|etcd none|Addons none|Certificates none|Snapshot none"},
		{"nothing answers", func(s *survey) { *s = *healthy(whole); each(s, s.switchOff) }, "unknown unread h0; unknown unread h1; unknown unread h2",
			"API unknown etcd unknown CNI unknown Addons unknown Certificates unknown Snapshot unknown Handlers unknown Last change unknown"},
		{"SSH alone fails", func(s *survey) { s.forget(3, errDenied) }, "unknown unread h3", "h3 agent Ready v1.34.3+k3s1"},
		{"the Nodes are denied", func(s *survey) { s.contents.nodes.value, s.contents.nodes.err = nil, errDenied }, "unknown nodes", "h3 agent Unknown"},
		{"stopped, with a Node that is still Ready", func(s *survey) { s.hosts[3].Unit.ActiveState = "inactive" }, "fault service-stopped h3", "h3 agent NotReady -"},
		{"the kubelet says why", func(s *survey) {
			s.contents.nodes.value["h3"].Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Message: "no network"}
		}, "fault not-ready h3", "no network"},
		{"two hosts, one name", func(s *survey) { s.hosts[3].NodeName = "H4"; delete(s.contents.nodes.value, "h3") }, "fault duplicate-name h3", "h3 agent NotJoined|h4 agent Ready"},
		{"a stranger has the name", func(s *survey) { s.contents.nodes.value["h3"] = liveNode("h3", "192.0.2.99") }, "fault duplicate-name h3", "at 192.0.2.99|not in the inventory"},
		{"named by others", func(s *survey) {
			s.contents.nodes.value["h3-1a2b"] = liveNode("h3-1a2b", "192.0.2.3")
			delete(s.contents.nodes.value, "h3")
		}, "", "5 of 5 nodes ready"},
		{"a server without a Node", func(s *survey) { s.hosts[0].WithoutNode = true; delete(s.contents.nodes.value, "h0") }, "", "h0 server Agentless"},
		{"a Node that is left over", func(s *survey) { s.switchOff(4); s.hosts = s.hosts[:4] }, "warning not-in-inventory h4", "remove-node.yaml"},
		{"cordoned", func(s *survey) { s.contents.nodes.value["h3"].Spec.Unschedulable = true }, "warning cordoned h3", "Ready,cordoned"},
		{"behind", func(s *survey) { s.hosts[3].pinned.Build = 2 }, "warning version h3", "it runs v1.34.3+k3s1, not v1.34.3+k3s2 hint: run upgrade.yaml"},
		{"ahead", func(s *survey) { s.hosts[3].pinned.Minor = 33 }, "warning version h3", "correct version in the inventory"},
		{"held", func(s *survey) { s.hosts[3].pinned.Build, s.hosts[3].spec.HoldRunning = 2, true }, "", "ok"},
		{"a newer program that does not run yet", func(s *survey) { s.hosts[3].BinaryVersion = "v1.35.0" }, "", "h3 agent Ready v1.34.3+k3s1"},
		{"a certificate is due", func(s *survey) { s.hosts[4].certificates.value.Certificates[0].Expires = today.AddDate(0, 0, 29) }, "warning certificate h4", "in 29 days, on h4"},
		{"a certificate has expired", func(s *survey) { s.hosts[4].certificates.value.Certificates[0].Expires = today.AddDate(0, 0, -1) }, "fault certificate h4", "one expired on 2029-12-31"},
		{"no snapshot", func(s *survey) { each(s, func(i int) { s.hosts[i].snapshot.value = nil }) }, "warning snapshot", "Snapshot none"},
		{"snapshots unread", func(s *survey) {
			each(s, func(i int) { s.hosts[i].snapshot.value = nil })
			s.hosts[0].snapshot.err = errDenied
		}, "unknown snapshot h0", "Snapshot unknown"},
		{"Cilium", func(s *survey) {
			cilium(s, cni.Agents{Network: "cilium", Version: versions.Version{Major: 1, Minor: 19}, Ready: 4, Total: 5})
		},
			"fault cni; warning cni", "cilium 1.19.0, 4 of 5 pods ready|not 1.20.0"},
		{"Cilium is missing", func(s *survey) { cilium(s) }, "fault cni", "cilium does not run"},
		{"Cilium is unread", func(s *survey) { cilium(s); s.contents.networks.err = errDenied }, "unknown cni", "CNI unknown"},
		{"addons", func(s *survey) {
			s.contents.addons.value = []addons.Standing{{Name: "a"}, {Name: "b", Installed: true, Trouble: "no pod"},
				{Name: "c", Installed: true, Version: "1.0.0", Wanted: "2.0.0"}, {Name: "d", Installed: true, Version: "v1.0.0", Wanted: "1.0.0"}}
		}, "warning addon; fault addon; warning addon", "2 of 4 ready|c is at 1.0.0, not 2.0.0"},
		{"a handler", func(s *survey) { s.pending = []event.Pending{{Host: "h3", Handler: "Restart k3s"}} }, "warning pending-handler h3", "1 pending"},
		{"handlers unread", func(s *survey) { s.pendingUnread = map[string]error{"h3": errDenied} }, "unknown pending-handler h3", "Handlers unknown"},
		{"a later release's record", func(s *survey) { s.contents.runs.err = errForeignRecord }, "warning record", "Last change unknown"},
	} {
		s := healthy(whole, whole, whole)
		c.seed(s)
		st, screen := s.conclude(t)
		if got := problemsOf(st); got != c.problems {
			t.Errorf("%s: got %q, want %q", c.name, got, c.problems)
		}
		for text := range strings.SplitSeq(c.text, "|") {
			if !strings.Contains(strings.Join(strings.Fields(screen), " "), text) {
				t.Errorf("%s: want %q in:\n%s", c.name, text, screen)
			}
		}
	}
}

func randomRoles(random *rand.Rand) []cluster.ServerRole {
	roles := []cluster.ServerRole{etcdOnly, apiOnly}
	for range random.IntN(6) {
		roles = append(roles, []cluster.ServerRole{whole, etcdOnly, apiOnly}[random.IntN(3)])
	}
	random.Shuffle(len(roles), func(i, j int) { roles[i], roles[j] = roles[j], roles[i] })
	return roles
}

// In a healthy cluster, whatever reads fail, nothing is called broken or absent, and all is not called well.
func TestUnknownIsNotAbsent(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 4))
	for range 500 {
		s, want, odds := healthy(randomRoles(random)...), report.Fine, 2+random.IntN(30)
		fails := func(applies bool) bool {
			if applies = applies && random.IntN(odds) == 0; applies {
				want = report.Unknown
			}
			return applies
		}
		for i, h := range s.hosts {
			switch {
			case fails(true):
				s.forget(i, errDeadline)
			case fails(h.hasAPI()):
				h.api.value, h.api.err = nil, errDenied
			case fails(h.Etcd.Member):
				h.members.value, h.members.err, h.snapshot.value, h.snapshot.err = nil, errDenied, nil, errDenied
			case fails(true):
				h.certificates.value.Certificates, h.certificates.err = nil, errDenied
			}
		}
		if fails(true) {
			s.contents.nodes.value, s.contents.nodes.err = nil, errDenied
		}
		st, screen := s.conclude(t)
		encoded, err := json.Marshal(st)
		absent := st.Etcd != nil && st.Etcd.Voters == 0 || st.Certificate != nil && st.Certificate.Path == "" || st.Snapshot != nil && st.Snapshot.Path == "" ||
			slices.ContainsFunc(st.Nodes, func(n nodeState) bool { return n.State != ready && n.State != unknown })
		if err != nil || st.Health != want || absent || len(st.Nodes) != len(s.hosts) || len(st.API.NotReady) > 0 {
			t.Fatalf("want %s, and nothing absent (%v):\n%s\n%s", want, err, screen, encoded)
		}
	}
}

func TestTheMarginIsHowManyMoreMembersCanGo(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 5))
	for range 500 {
		members, up, down := make([]etcd.Member, 1+random.IntN(8)), 0, 0
		for i := range members {
			switch random.IntN(5) {
			case 0:
				members[i].Learner = true
			case 1:
				members[i].Trouble, down = "is down", down+1
			default:
				up++
			}
		}
		want := 0
		for up-want-1 > down+want+1 {
			want++
		}
		if got := countVotes(members); got.Margin != want || got.Voting != up || got.Voters != up+down {
			t.Fatalf("got %+v, want the margin %d, for %+v", got, want, members)
		}
	}
}

func TestSecretsAreMaskedInWhatHostsSay(t *testing.T) {
	s := healthy(whole)
	s.hosts[1].Unit.ActiveState, s.hosts[1].evidence.LastLog = "failed", "bad token hunter2"
	s.pending = []event.Pending{{Host: "h2", Handler: "use hunter2"}}
	st, _ := s.conclude(t)
	var masker mask.Masker
	masker.Add("hunter2")
	st = mask.Fields(&masker, st)
	if encoded, _ := json.Marshal(st); strings.Contains(string(encoded), "hunter2") || !strings.Contains(string(encoded), "bad token ***") {
		t.Errorf("got %s", encoded)
	}
}
