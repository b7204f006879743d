package cni

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// node is what a pod network's checks need to know about one machine.
type node struct {
	name, kernel string
	// registered means that the cluster has it already.
	registered bool
	// network and address are zero when only the API knows the node, or when unchecked says why.
	network   cluster.Network
	address   netip.Addr
	unchecked error
}

// surveyNodes reads the inventory's nodes, whatever --limit says, because the pod network runs on all
// of them. The API adds the kernels of any others.
func surveyNodes(ctx context.Context, h runner.Reader, registered map[string]*corev1.Node) []node {
	var nodes []node
	others := maps.Clone(registered)
	for _, m := range cluster.ReadMachines(ctx, h, cluster.Members(h)) {
		n := node{name: m.Name, kernel: m.Kernel, network: m.Network, unchecked: m.Unread}
		if m.Unread == nil {
			n.address = m.Address()
		}
		if known := registered[n.name]; known != nil {
			n.registered, n.kernel = true, cmp.Or(n.kernel, known.Status.NodeInfo.KernelVersion)
			delete(others, n.name)
		}
		nodes = append(nodes, n)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		nodes = append(nodes, node{name: name, kernel: others[name].Status.NodeInfo.KernelVersion, registered: true})
	}
	return nodes
}

// nodeNeeds is what a pod network asks of every node.
type nodeNeeds struct {
	network      string
	added, inUse []netip.Prefix
	// mtu is 0 when the network detects it, and overhead what it takes of a link's for itself.
	mtu, overhead int
}

// check refuses pod ranges that would hide one of the node's networks, and an MTU that its link cannot
// carry. A running pool cannot be changed, so refusing it helps only a node that has yet to join.
func (w nodeNeeds) check(n node) (warnings []string, err error) {
	if n.unchecked != nil {
		warnings = append(warnings, fmt.Sprintf("whether %s suits %s is unchecked: %v", n.name, w.network, n.unchecked))
	}
	findings, overlaps := []error{n.network.CheckRanges("pod range", w.added)}, n.network.CheckRanges("pod range", w.inUse)
	if !n.registered {
		findings, overlaps = append(findings, overlaps), nil
	}
	for _, overlap := range diag.Split(overlaps) {
		warnings = append(warnings, fmt.Sprintf("%s: %v", n.name, overlap))
	}
	if own, found := n.network.LinkOf(n.address); found && w.mtu > own.MTU {
		findings = append(findings, runner.Hint(fmt.Errorf("mtu %d is more than %s carries, which is %d", w.mtu, own.Name, own.MTU),
			"set mtu to %d or less, or raise the link's", own.MTU-w.overhead))
	}
	return warnings, diag.About(n.name, errors.Join(findings...))
}
