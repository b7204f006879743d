package cni

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/internal/cluster"
	"example.com/runner/modules/internal/versions"
	"example.com/runner/runner"
)

// node is what Cilium's checks need to know about one machine.
type node struct {
	name, kernel string
	// registered means that the cluster has it already.
	registered bool
	// network and address are zero when only the API knows the node, or when unchecked says why.
	network   cluster.Network
	address   netip.Addr
	unchecked error
}

// surveyNodes reads the inventory's nodes, whatever --limit says, because Cilium runs on all of
// them. The API adds the kernels of any others.
func surveyNodes(ctx context.Context, h runner.Reader, registered map[string]*corev1.Node) []node {
	hosts := slices.Concat(h.Group(cluster.Servers), h.Group(cluster.Agents))
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	nodes := make([]node, len(hosts))
	var group errgroup.Group
	group.SetLimit(runner.DefaultForks)
	for i, host := range hosts {
		group.Go(func() error {
			nodes[i].name = host
			nodes[i].unchecked = nodes[i].read(ctx, h, host)
			return nil
		})
	}
	_ = group.Wait() // a failure is kept with its node
	others := maps.Clone(registered)
	for i := range nodes {
		if known := registered[nodes[i].name]; known != nil {
			nodes[i].registered = true
			if nodes[i].kernel == "" {
				nodes[i].kernel = known.Status.NodeInfo.KernelVersion
			}
			delete(others, known.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		nodes = append(nodes, node{name: name, kernel: others[name].Status.NodeInfo.KernelVersion, registered: true})
	}
	return nodes
}

func (n *node) read(ctx context.Context, h runner.Reader, host string) error {
	peer, err := h.Peer(host)
	if err != nil {
		return err
	}
	results, err := peer.ReadAll(ctx, runner.Command{Args: []string{"uname", "-r"}}, cluster.NetworkCommand())
	if err != nil {
		return err
	}
	n.kernel = strings.TrimSpace(results[0].Stdout)
	if n.network, err = cluster.ParseNetwork(results[1]); err != nil {
		return err
	}
	identity, err := cluster.PeerNode(ctx, h, host)
	if err != nil {
		return err
	}
	n.name, n.address = identity.Name, identity.Address()
	return nil
}

// needs is what the chosen Cilium asks of every node.
type needs struct {
	table        versions.Table
	version      versions.Version
	added, inUse []netip.Prefix
	// mtu is 0 when Cilium detects it.
	mtu int
}

func (w needs) check(n node) (warnings []string, err error) {
	var findings []error
	if n.unchecked != nil {
		warnings = append(warnings, fmt.Sprintf("whether %s suits Cilium is unchecked: %v", n.name, n.unchecked))
	}
	if n.kernel != "" {
		findings = append(findings, w.table.CheckKernel(w.version, n.kernel))
	}
	findings = append(findings, n.network.CheckRanges("pod range", w.added))
	// A running pool cannot be changed, so refusing helps only a node that has yet to join.
	if overlaps := n.network.CheckRanges("pod range", w.inUse); !n.registered {
		findings = append(findings, overlaps)
	} else {
		for _, overlap := range diag.Split(overlaps) {
			warnings = append(warnings, fmt.Sprintf("%s: %v", n.name, overlap))
		}
	}
	mtuWarnings, err := checkMTU(n, w.mtu)
	var named []error
	for _, finding := range diag.Split(errors.Join(append(findings, err)...)) {
		named = append(named, fmt.Errorf("%s: %w", n.name, finding))
	}
	return append(warnings, mtuWarnings...), errors.Join(named...)
}

// checkMTU compares a pin with the link that carries the node's address. Unpinned, Cilium takes
// the lowest MTU of the links that have an address, so one small overlay slows every pod.
func checkMTU(n node, pinned int) (warnings []string, err error) {
	own, found := n.network.LinkOf(n.address)
	if !found {
		return nil, nil
	}
	for _, link := range n.network.Links {
		addressed := slices.ContainsFunc(n.network.Addresses, func(a cluster.Address) bool { return a.Link == link.Name })
		switch {
		case link == own && pinned > link.MTU:
			err = runner.Hint(fmt.Errorf("mtu %d is more than %s carries, which is %d", pinned, link.Name, link.MTU), "set mtu to %d or less, or raise the link's", link.MTU)
		case link == own || !link.Up || !addressed || cluster.IsPodLink(link.Name):
		case pinned == 0 && link.MTU < own.MTU:
			warnings = append(warnings, fmt.Sprintf("%s: %s has MTU %d and would drag Cilium's detection down from the %d of %s; set mtu (cilium_mtu in the inventory) to pin it",
				n.name, link.Name, link.MTU, own.MTU, own.Name))
		case pinned > link.MTU && isOverlay(link.Name):
			warnings = append(warnings, fmt.Sprintf("%s: %s has MTU %d and cannot carry mtu %d; large packets that pods send through it may be lost", n.name, link.Name, link.MTU, pinned))
		}
	}
	return warnings, err
}

func isOverlay(link string) bool {
	return slices.ContainsFunc([]string{"tailscale", "wg", "wt", "zt", "tun", "tap", "nebula", "ipsec", "vti", "ppp"},
		func(prefix string) bool { return strings.HasPrefix(link, prefix) })
}
