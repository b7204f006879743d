package rollout

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// findBehind lists the nodes that the controller is to upgrade, and refuses a downgrade.
func findBehind(nodes []*corev1.Node, target versions.Version) (behind []*corev1.Node, longest move, err error) {
	longest = move{target, target}
	for _, node := range nodes {
		switch running := kubeapi.KubeletVersion(node); {
		case isExempt(node), running == target:
		case running.Flavor != target.Flavor:
			return nil, longest, fmt.Errorf("node %s runs %q, so %s is no upgrade for it", node.Name, node.Status.NodeInfo.KubeletVersion, target)
		case running.Compare(target) > 0:
			return nil, longest, fmt.Errorf("node %s: %w", node.Name, versions.CheckStep(running, target))
		default:
			if behind = append(behind, node); running.Compare(longest.from) < 0 {
				longest.from = running
			}
		}
	}
	return behind, longest, nil
}

// checkSkew judges the versions that the nodes end at, which neither the controller nor its images do.
func checkSkew(nodes []*corev1.Node, target versions.Version) error {
	endsAt := func(node *corev1.Node) versions.Version {
		if isExempt(node) {
			return kubeapi.KubeletVersion(node)
		}
		return target
	}
	var servers []versions.Version
	for _, node := range nodes {
		if isControlPlane(node) && !endsAt(node).IsZero() {
			servers = append(servers, endsAt(node))
		}
	}
	for _, node := range nodes {
		role := cluster.Agent
		if isControlPlane(node) {
			role = cluster.Server
		}
		if err := versions.CheckSkew(role, endsAt(node), servers); err != nil && !endsAt(node).IsZero() {
			return fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	return nil
}

// checkUndivided refuses servers that the Plans would upgrade out of order, or as agents and so several at once.
func checkUndivided(nodes []*corev1.Node) error {
	hasEtcd := func(node *corev1.Node) bool { return node.Labels[kubeapi.EtcdLabel] != "" }
	if !slices.ContainsFunc(nodes, hasEtcd) {
		return nil
	}
	for _, node := range nodes {
		if hasEtcd(node) != isControlPlane(node) {
			return runner.Hint(fmt.Errorf("%s runs only one of etcd and the API, and the controller's Plans do not keep the order that this needs", node.Name), "leave upgrade_strategy out")
		}
	}
	return nil
}
