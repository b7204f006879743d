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
	// Machine has no network or address if only the API knows the node, or if it could not be read.
	cluster.Machine
	// registered means that the cluster has it already.
	registered bool
}

func (n node) address() netip.Addr { return cmp.Or(n.Addresses...) }

// surveyNodes reads the inventory's nodes, whatever --limit says, because the pod network runs on all
// of them. The API adds the kernels of any others.
func surveyNodes(ctx context.Context, h runner.Reader, registered map[string]*corev1.Node) []node {
	var nodes []node
	others := maps.Clone(registered)
	for _, m := range cluster.ReadMachines(ctx, h, cluster.Members(h)) {
		n := node{Machine: m}
		if known := registered[n.Name]; known != nil {
			n.registered, n.Kernel = true, cmp.Or(n.Kernel, known.Status.NodeInfo.KernelVersion)
			delete(others, n.Name)
		}
		nodes = append(nodes, n)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		nodes = append(nodes, node{cluster.Machine{NodeIdentity: cluster.NodeIdentity{Name: name}, Kernel: others[name].Status.NodeInfo.KernelVersion}, true})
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
	if n.Unread != nil {
		warnings = append(warnings, fmt.Sprintf("whether %s suits %s is unchecked: %v", n.Name, w.network, n.Unread))
	}
	findings, overlaps := []error{n.Network.CheckRanges("pod range", w.added)}, n.Network.CheckRanges("pod range", w.inUse)
	if !n.registered {
		findings, overlaps = append(findings, overlaps), nil
	}
	for _, overlap := range diag.Split(overlaps) {
		warnings = append(warnings, fmt.Sprintf("%s: %v", n.Name, overlap))
	}
	if own, found := n.Network.LinkOf(n.address()); found && w.mtu > own.MTU {
		findings = append(findings, runner.Hint(fmt.Errorf("mtu %d is more than %s carries, which is %d", w.mtu, own.Name, own.MTU),
			"set mtu to %d or less, or raise the link's", own.MTU-w.overhead))
	}
	return warnings, diag.About(n.Name, errors.Join(findings...))
}
