package status

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
)

// isAlive means that a kubelet reports for the Node, ready or not.
func isAlive(node *corev1.Node) bool {
	return node != nil && cmp.Or(kubeapi.ReadyCondition(node).Status, corev1.ConditionUnknown) != corev1.ConditionUnknown
}

func (h *host) isAt(addresses ...string) bool {
	return slices.ContainsFunc(addresses, func(address string) bool { return address == h.sshHost || slices.Contains(h.addresses, address) })
}

// isMachineOf goes by the boot too, since a Node can have an address that its host does not list.
func (h *host) isMachineOf(node *corev1.Node) bool {
	return h.bootID != "" && h.bootID == node.Status.NodeInfo.BootID || h.isAt(kubeapi.InternalIPs(node)...)
}

// nodeOf finds the host's Node, or else the one that has its name and is known to be another machine's.
func (s *survey) nodeOf(h *host) (own, rival *corev1.Node) {
	named := s.contents.nodes.value[h.nodeName()]
	switch {
	case named != nil && (h.isMachineOf(named) || len(h.addresses) == 0 || len(kubeapi.InternalIPs(named)) == 0):
		return named, nil
	case named != nil || h.unread == nil && !h.Installed:
		return nil, named
	}
	// Others than we may have named it, as with-node-id does. A Node left from an earlier name is silent.
	for _, node := range s.contents.nodes.value {
		if h.isAt(kubeapi.InternalIPs(node)...) && (isAlive(node) || h.unread != nil && own == nil) {
			own = node
		}
	}
	return own, nil
}

// isSuspect means that the host was read, and is not seen to be a node whose kubelet reaches the cluster.
func (s *survey) isSuspect(h *host) bool {
	switch own, _ := s.nodeOf(h); {
	case h.unread != nil:
		return false
	case !h.Installed || !h.Unit.Active() || h.Unfinished || h.HoldsCluster && !h.sharesCluster(s.holder):
		return true
	default:
		return s.contents.nodes.err == nil && !h.WithoutNode && !isAlive(own)
	}
}
