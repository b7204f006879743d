package status

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/lists"
)

// judge reads nothing more.
func (s *survey) judge(now time.Time, snapshotAge time.Duration) *state {
	st := &state{Format: stateFormat, Time: now.UTC().Truncate(time.Second), Distribution: s.hosts[0].spec.Distribution,
		Unread: []string{}, Pending: []pendingState{}, Problems: []problem{}}
	for _, h := range s.hosts {
		if h.unread != nil {
			st.Unread = append(st.Unread, h.name)
		}
	}
	s.judgeAPI(st)
	s.judgeEtcd(st)
	st.known("nodes", "", s.contents.nodes.err)
	s.judgeNodes(st)
	s.judgeNetwork(st)
	s.judgeKubeProxy(st)
	s.judgeAddons(st)
	s.findFirstExpiry(st)
	s.judgeSnapshots(st, snapshotAge)
	s.judgePending(st)
	// Nothing depends on the record, so one that cannot be read says nothing about the cluster's health.
	if err := s.contents.runs.err; err == nil {
		st.Runs = append([]run{}, s.contents.runs.value...)
	} else if errors.Is(err, errForeignRecord) {
		st.note(report.Attention, "record", "", err.Error(), "use the release that wrote it, or delete it")
	} else {
		st.known("record", "", err)
	}
	return st
}

func (s *survey) judgeAPI(st *state) {
	api := apiState{[]string{}, []string{}, []string{}}
	for _, h := range s.servers() {
		switch err := h.api.err; {
		case !h.serverRole().RunsAPI():
		case h.api.value != nil && h.sharesCluster(s.holder):
			api.Ready = append(api.Ready, h.name)
		case h.unread != nil || err != nil && !errors.Is(err, errNotServing):
			api.Unknown = append(api.Unknown, h.name)
			st.known("api", h.name, err)
		default:
			// A stopped service and a host without one get their own diagnosis.
			if api.NotReady = append(api.NotReady, h.name); err != nil && h.Unit.Running() {
				st.note(report.Fault, "api", h.name, err.Error(), "on the host, see: journalctl -u "+h.Unit.Name)
			}
		}
	}
	if len(api.Ready)+len(api.Unknown) == 0 && s.holder != nil {
		st.note(report.Fault, "api-down", "", "no server's API is ready", "bring the servers back; if their data is lost, use restore.yaml")
	}
	st.API = api
}

// judgeEtcd believes the server that sees the most members vote: one that is cut off sees few.
func (s *survey) judgeEtcd(st *state) {
	var members []etcd.Member
	var failure *host
	for _, h := range s.servers() {
		switch seen := h.members.value; {
		case !h.sharesCluster(s.holder):
		case h.members.err != nil:
			failure = cmp.Or(failure, h)
		case len(seen) > 0 && (members == nil || countVotes(seen).Voting > countVotes(members).Voting):
			members = seen
		}
	}
	switch {
	case members == nil && failure != nil:
		st.known("etcd", failure.name, failure.members.err)
		return
	case members == nil && slices.ContainsFunc(s.servers(), (*host).mayHideEtcd):
		return
	}
	st.Etcd = countVotes(members)
	slices.SortFunc(members, func(a, b etcd.Member) int { return strings.Compare(a.String(), b.String()) })
	unasked := 0
	for _, m := range members {
		described := memberState{Name: m.String(), Host: s.hostOf(m), Learner: m.Learner}
		if m.Learner || !m.Unasked {
			described.Voting = new(!m.Learner && m.Trouble == "")
		}
		st.Etcd.Members = append(st.Etcd.Members, described)
		cause := fmt.Sprintf("the member %s %s", m, m.Trouble)
		switch {
		case m.Trouble == "":
		case m.Learner:
			st.note(report.Attention, "etcd", described.Host, cause, "if it stays a learner, see that server's journal")
		case m.Unasked:
			unasked++
			st.note(report.Unknown, "etcd", described.Host, cause, "")
		case st.Etcd.Voting == 0: // no member can be removed then, and this one may be sound
			st.note(report.Fault, "etcd", described.Host, cause, "")
		default:
			st.note(report.Fault, "etcd", described.Host, cause, "bring it back; if it is gone for good, run remove-node.yaml")
		}
	}
	if len(members) > 0 && st.Etcd.Voting == 0 && unasked == 0 {
		st.note(report.Fault, "no-quorum", "", "no etcd member reaches a majority", "bring a majority of the servers back; if they are lost, use restore.yaml")
	}
}

// hostOf is empty for a member that is not known to be any one server's.
func (s *survey) hostOf(m etcd.Member) string {
	var nodes []etcd.Node
	for _, h := range s.servers() {
		nodes = append(nodes, etcd.Node{Name: h.nodeName(), Addresses: append([]string{h.sshHost}, h.addresses...)})
	}
	for i, node := range nodes {
		if m.Is(node, slices.Concat(nodes[:i], nodes[i+1:])...) {
			return s.hosts[i].name
		}
	}
	return ""
}

// mayHideEtcd means that a member, and its snapshots, could be there unseen.
func (h *host) mayHideEtcd() bool {
	return (h.unread != nil || h.Foreign != "" && !h.Installed) && h.serverRole().RunsEtcd()
}

func countVotes(members []etcd.Member) *etcdState {
	e := &etcdState{Members: []memberState{}}
	e.Voters, e.Voting = etcd.CountVotes(members)
	e.Margin = max(e.Voting-(e.Voters/2+1), 0)
	return e
}

func (s *survey) judgeNetwork(st *state) {
	if !st.known("cni", "", s.contents.networks.err) {
		return
	}
	wanted := s.hosts[0].spec
	st.CNI = &cniState{Wanted: wanted.CNI, WantedVersion: wanted.CNIVersion(), Running: []networkState{}}
	missing := s.api() != nil && (wanted.CNI == "cilium" || wanted.CNI == "calico")
	pinned, _ := versions.Parse(wanted.CNIVersion()) // zero pins nothing
	for _, agents := range s.contents.networks.value {
		n := networkState{agents.Network, strings.TrimPrefix(agents.Version.Text(), "v"), agents.Ready, agents.Total}
		st.CNI.Running, missing = append(st.CNI.Running, n), missing && n.Name != wanted.CNI
		if n.Ready < n.Pods {
			st.note(report.Fault, "cni", "", fmt.Sprintf("%d of %s's %d pods are ready", n.Ready, n.Name, n.Pods), "kubectl get pods -A -o wide shows which are not")
		}
		if n.Name == wanted.CNI && n.Version != "" && !pinned.IsZero() && agents.Version != pinned {
			st.note(report.Attention, "cni", "", fmt.Sprintf("%s is at %s, not %s", n.Name, n.Version, pinned.Bare()), "run upgrade.yaml")
		}
	}
	if missing {
		st.note(report.Fault, "cni", "", wanted.CNI+" does not run", "run site.yaml, or correct cni in the inventory")
	}
}

// judgeKubeProxy is for an update that is stuck: a DaemonSet replaces one pod at a time, and waits for a dead node's.
func (s *survey) judgeKubeProxy(st *state) {
	set := s.contents.kubeProxy.value
	if !st.known("kube-proxy", "", s.contents.kubeProxy.err) || set == nil || set.Status.UpdatedNumberScheduled >= set.Status.DesiredNumberScheduled {
		return
	}
	cause := fmt.Sprintf("kube-proxy is up to date on %d of %d nodes", set.Status.UpdatedNumberScheduled, set.Status.DesiredNumberScheduled)
	remedy := "if that lasts, see its pods"
	nodes := s.contents.nodes.value
	if down := lists.Where(slices.Sorted(maps.Keys(nodes)), func(name string) bool { return !kubeapi.NodeReady(nodes[name]) }); len(down) > 0 {
		cause, remedy = cause+", and held back by "+diag.FirstFew(down, 5, ", "), "bring each node that is down back, or run remove-node.yaml"
	}
	st.note(report.Attention, "kube-proxy", "", cause, remedy)
}

func (s *survey) judgeAddons(st *state) {
	if !st.known("addon", "", s.contents.addons.err) {
		return
	}
	if err := s.contents.wantedAddons.err; err != nil {
		st.note(report.Unknown, "addon", "", "which are wanted is unknown: "+err.Error(), "run this in the project's folder, where addons/ is")
	}
	st.Addons = []addonState{}
	for _, a := range s.contents.addons.value {
		st.Addons = append(st.Addons, addonState{a.Name, a.Installed, a.Installed && a.Trouble == "", a.Version, a.Wanted})
		switch {
		case !a.Installed:
			st.note(report.Attention, "addon", "", a.Name+" is not installed", "run site.yaml")
		case a.Trouble != "":
			st.note(report.Fault, "addon", "", a.Name+": "+a.Trouble, "see its pods; site.yaml puts back what is missing")
		case a.Version != "" && a.Wanted != "" && strings.TrimPrefix(a.Version, "v") != strings.TrimPrefix(a.Wanted, "v"):
			st.note(report.Attention, "addon", "", fmt.Sprintf("%s is at %s, not %s", a.Name, a.Version, a.Wanted), "run site.yaml")
		}
	}
}

func (s *survey) findFirstExpiry(st *state) {
	for _, n := range st.Nodes {
		if n.Certificate != nil && (st.Certificate == nil || n.Certificate.Expires.Before(st.Certificate.Expires)) {
			st.Certificate = n.Certificate
		}
	}
	if st.Certificate == nil && !slices.ContainsFunc(s.hosts, func(h *host) bool { return h.unread != nil || h.certificates.err != nil }) {
		st.Certificate = &certificateState{}
	}
}

// judgeSnapshots does not expect a snapshot of a cluster that is younger than the limit.
func (s *survey) judgeSnapshots(st *state, limit time.Duration) {
	complete := true
	for _, h := range s.servers() {
		complete = st.known("snapshot", h.name, h.snapshot.err) && !h.mayHideEtcd() && complete
		if own := h.snapshot.value; own != nil && h.sharesCluster(s.holder) && (st.Snapshot == nil || own.Made.After(st.Snapshot.Made)) {
			st.Snapshot = own
		}
	}
	if !complete {
		return
	}
	st.Snapshot = cmp.Or(st.Snapshot, &snapshotState{})
	since := st.Snapshot.Made
	if since.IsZero() {
		since = st.Time
		for _, node := range s.contents.nodes.value {
			if node.CreationTimestamp.Time.Before(since) {
				since = node.CreationTimestamp.Time
			}
		}
	}
	if limit > 0 && st.Time.Sub(since) > limit && st.Etcd != nil && st.Etcd.Voters > 0 {
		st.note(report.Attention, "snapshot", "", "no server has a snapshot from the last "+span(limit), "run backup.yaml, which also sets a timer")
	}
}

func (s *survey) judgePending(st *state) {
	for _, p := range s.pending {
		host, cause := cmp.Or(p.Host, p.Machine), fmt.Sprintf("the handler %q has yet to run", p.Handler)
		if p.Handler == "" {
			cause = "it has a pending handler that this release cannot read"
		}
		st.Pending = append(st.Pending, pendingState{host, p.Role, p.Handler})
		st.note(report.Attention, "pending-handler", host, cause, fmt.Sprintf("run its playbook again; to drop it, run on %s: %s", p.Machine, p.Clear))
	}
	for _, h := range s.hosts {
		st.known("pending-handler", h.name, s.pendingUnread[h.name])
	}
	if len(st.Pending) == 0 && (len(s.pendingUnread) > 0 || len(st.Unread) == len(s.hosts)) {
		st.Pending = nil
	}
}
