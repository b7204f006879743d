package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
)

func (s *survey) judgeNodes(st *state) {
	byName, strangers := map[string][]*host{}, maps.Clone(s.contents.nodes.value)
	for _, h := range s.hosts {
		byName[h.nodeName()] = append(byName[h.nodeName()], h)
	}
	for _, h := range s.hosts {
		n := s.judgeHost(st, h, byName[h.nodeName()])
		if own, rival := s.nodeOf(h); own != nil || !isAlive(rival) {
			delete(strangers, n.Name)
		}
		st.Nodes = append(st.Nodes, n)
	}
	for _, name := range slices.Sorted(maps.Keys(strangers)) {
		node := strangers[name]
		n := nodeState{Name: name, State: ready, Cordoned: node.Spec.Unschedulable, Running: node.Status.NodeInfo.KubeletVersion}
		if !kubeapi.NodeReady(node) {
			n.State = notReady
			st.note(report.Attention, "not-in-inventory", name, "this Node is not ready, and no host of the inventory",
				"if its machine is gone for good, run remove-node.yaml with -e node=NAME")
		}
		st.Nodes = append(st.Nodes, n)
	}
}

func (s *survey) judgeHost(st *state, h *host, namesakes []*host) nodeState {
	own, rival := s.nodeOf(h)
	namesakes = slices.DeleteFunc(slices.Clone(namesakes), func(other *host) bool { return other == h })
	// A host that says little of itself does not get a Node that another is seen to have.
	if own != nil && !h.isMachineOf(own) && slices.ContainsFunc(namesakes, func(other *host) bool { return other.isMachineOf(own) }) {
		own, rival = nil, own
	}
	n := nodeState{Host: h.name, Name: h.nodeName(), Role: h.role, Wanted: h.spec.Version, State: notJoined}
	if h.role == cluster.Server {
		n.ServerRole = cmp.Or(h.serverRole(), cluster.WholeServer)
	}
	blame := func(kind, cause, remedy string) {
		n.Causes = append(n.Causes, kind)
		st.note(report.Fault, kind, h.name, cause, remedy)
	}
	suspect := s.isSuspect(h)
	switch {
	case h.unread == nil && !h.Installed:
		own = nil
	case own != nil:
		if n.Name, n.Cordoned, n.State = own.Name, own.Spec.Unschedulable, notReady; !suspect && kubeapi.NodeReady(own) {
			n.State = ready
		}
	case h.WithoutNode && !suspect:
		n.State = agentless
	case s.contents.nodes.err != nil:
		n.State = unknown
	}
	st.known("unread", h.name, h.unread)
	switch {
	case suspect:
		for _, f := range joining.Diagnose(s.completeEvidence(h, own, rival, namesakes)) {
			blame(string(f.Cause), f.Text, f.Remedy)
		}
	case n.State == notReady:
		blame("not-ready", cmp.Or(kubeapi.ReadyCondition(own).Message, "its kubelet has not reported"), "kubectl describe node says more")
	case n.State == notJoined:
		blame("no-node", "the cluster has no Node of this host, and it could not be asked why", "")
	}
	if n.Cordoned {
		st.note(report.Attention, "cordoned", h.name, "it takes no new pods", "finish the run that cordoned it, or use kubectl uncordon")
	}
	if running := h.running(own); !running.IsZero() {
		if n.Running = running.String(); !h.pinned.IsZero() && running != h.pinned && !h.spec.HoldRunning {
			st.note(report.Attention, "version", h.name, fmt.Sprintf("it runs %s, not %s", running, h.pinned), versionRemedy(running, h.pinned))
		}
	}
	n.Certificate = h.judgeCertificates(st)
	return n
}

func (s *survey) completeEvidence(h *host, own, rival *corev1.Node, namesakes []*host) joining.Evidence {
	e := h.evidence
	e.Distribution, e.Role, e.Name, e.Node, e.Host = h.spec.Distribution, h.role, h.name, h.nodeName(), h.Info
	if s.holder != nil {
		e.Cluster, e.Holder = s.holder.Info, s.holder.name
	}
	if e.NodeExists = s.contents.nodes.value[e.Node] != nil; isAlive(rival) {
		e.TakenAt = strings.Join(kubeapi.InternalIPs(rival), ", ")
	}
	for _, other := range namesakes {
		// The name is that host's which has the Node, or else that which is installed.
		if own == nil && (other.Installed || other.unread != nil || !h.Installed) {
			e.Namesakes = append(e.Namesakes, other.name)
		}
	}
	return e
}

// running is zero for a stopped service. The program on disk may be newer than what runs, so it comes last.
func (h *host) running(own *corev1.Node) versions.Version {
	var reported versions.Version
	if isAlive(own) {
		reported = kubeapi.KubeletVersion(own)
	}
	switch {
	case h.unread != nil:
		return reported
	case h.Installed && h.Unit.Running():
		// Each is zero if it is unknown.
		started, _ := versions.Parse(h.StartedVersion)
		binary, _ := versions.Parse(h.BinaryVersion)
		return cmp.Or(started, reported, binary)
	}
	return versions.Version{}
}

func versionRemedy(running, wanted versions.Version) string {
	if err := versions.CheckStep(running, wanted); err != nil {
		return "correct version in the inventory: " + err.Error()
	}
	return "run upgrade.yaml"
}

// judgeCertificates returns the one that expires first.
func (h *host) judgeCertificates(st *state) *certificateState {
	if !st.known("certificate", h.name, h.certificates.err) {
		return nil
	}
	found := h.certificates.value
	for _, path := range found.Unreadable {
		st.note(report.Unknown, "certificate", h.name, path+" holds no certificate", "")
	}
	for _, isCA := range []bool{false, true} {
		due, level, remedy := found.Due(st.Time.AddDate(0, 0, max(h.spec.Preflight.CertificateWarnDays, 0)), isCA), report.Attention, "run rotate-certs.yaml"
		if len(due) == 0 {
			continue
		}
		if due[0].Expires.Before(st.Time) {
			level = report.Fault
		}
		if isCA {
			remedy = "it is a CA, which rotate-certs.yaml does not renew"
		}
		st.note(level, "certificate", h.name, due[0].Describe(st.Time), remedy)
	}
	if len(found.Certificates) == 0 {
		return nil
	}
	first := found.Certificates[0]
	return &certificateState{h.name, first.Path, first.Expires.UTC(), new(first.DaysLeft(st.Time))}
}
