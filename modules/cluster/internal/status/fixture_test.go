package status

import (
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/units"
)

var (
	today     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	release   = versions.Version{Major: 1, Minor: 34, Patch: 3, Flavor: "k3s", Build: 1}
	errDenied = errors.New("denied")
)

const whole, etcdOnly, apiOnly = cluster.WholeServer, cluster.EtcdOnly, cluster.ControlPlaneOnly

func ca(der string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(der)}))
}

func liveNode(name, address string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(today.AddDate(0, -1, 0))}, Status: corev1.NodeStatus{
		NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: release.String()},
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
}

// healthy has the hosts h0, h1 and so on, at 192.0.2.0 and up: the servers, and then two agents.
func healthy(roles ...cluster.ServerRole) *survey {
	s, members := &survey{}, []etcd.Member(nil)
	s.contents.nodes.value = map[string]*corev1.Node{}
	for i := range len(roles) + 2 {
		name, address := fmt.Sprint("h", i), fmt.Sprint("192.0.2.", i)
		h := &host{name: name, role: cluster.Agent, sshHost: address,
			desiredName: name, pinned: release,
			machine: machine{hostname: name, addresses: []string{address},
				Info: cluster.Info{Installed: true, CA: ca("ours"), Unit: units.State{Name: "k3s", ActiveState: "active"}}}}
		h.spec.Distribution, h.spec.Version, h.spec.CNI, h.spec.Preflight.CertificateWarnDays = "k3s", release.String(), "builtin", 30
		h.certificates.value.Certificates = []certs.Certificate{{Path: "/kubelet.crt", Expires: today.AddDate(0, 0, 300+i)}}
		if i < len(roles) {
			h.role, h.HoldsCluster, h.ServerRole, h.spec.ServerRole = cluster.Server, true, roles[i], roles[i]
			if roles[i].RunsAPI() {
				h.api.value = &kubeapi.Client{}
			}
			if h.Etcd.Member = roles[i].RunsEtcd(); h.Etcd.Member {
				members = append(members, etcd.Member{Name: name + "-0123abcd", Addresses: []string{address}})
				h.snapshot.value = &snapshotState{Host: name, Path: "/snapshots/timer", Made: today.Add(-time.Duration(3+i) * time.Hour)}
			}
		}
		s.hosts, s.contents.nodes.value[name] = append(s.hosts, h), liveNode(name, address)
	}
	for _, h := range s.servers() {
		if h.Etcd.Member {
			h.members.value = append([]etcd.Member(nil), members...)
		}
	}
	return s
}

// forget leaves what the inventory says of a host.
func (s *survey) forget(i int, unread error) {
	h := s.hosts[i]
	*h = host{name: h.name, role: h.role, spec: h.spec, desiredName: h.desiredName, pinned: h.pinned, endpoint: h.endpoint, sshHost: h.sshHost, unread: unread}
	if unread == nil {
		h.addresses = []string{h.sshHost}
	}
}

// member changes what every server says of a host's member.
func (s *survey) member(i int, edit func(*etcd.Member)) {
	for _, h := range s.servers() {
		for j := range h.members.value {
			if m := &h.members.value[j]; m.Is(etcd.Node{Name: s.hosts[i].name}) {
				edit(m)
			}
		}
	}
}

// switchOff is a host that has been gone for a while.
func (s *survey) switchOff(i int) {
	s.forget(i, errDeadline)
	s.member(i, func(m *etcd.Member) { m.Trouble = "is down" })
	s.contents.nodes.value[s.hosts[i].name].Status.Conditions[0].Status = corev1.ConditionUnknown
}

// conclude goes on as takeSurvey does once the hosts are read.
func (s *survey) conclude(t *testing.T) (st *state, screen string) {
	t.Helper()
	if s.holder = chooseHolder(s.servers()); s.api() == nil {
		s.contents = s.readNodes(t.Context())
	}
	st = s.judge(today, 48*time.Hour)
	var text strings.Builder
	if err := st.overview().Write(&text, report.Screen{Width: 120}); err != nil {
		t.Fatal(err)
	}
	return st, text.String()
}
