package cni

import (
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
)

// smallerLinks compares a pin with the links beside the one that carries the node's address. Unpinned,
// Cilium takes the lowest MTU of the links that have an address, so one small overlay slows every pod.
func smallerLinks(n node, pinned int) (warnings []string) {
	own, found := n.Network.LinkOf(n.address())
	for _, link := range n.Network.Links {
		addressed := slices.ContainsFunc(n.Network.Addresses, func(a cluster.Address) bool { return a.Link == link.Name })
		switch {
		case !found || link == own || !link.Up || !addressed || cluster.IsPodLink(link.Name):
		case pinned == 0 && link.MTU < own.MTU:
			warnings = append(warnings, fmt.Sprintf("%s: %s has MTU %d and would drag Cilium's detection down from the %d of %s; set mtu (cilium_mtu in the inventory) to pin it",
				n.Name, link.Name, link.MTU, own.MTU, own.Name))
		case pinned > link.MTU && isOverlay(link.Name):
			warnings = append(warnings, fmt.Sprintf("%s: %s has MTU %d and cannot carry mtu %d; large packets that pods send through it may be lost", n.Name, link.Name, link.MTU, pinned))
		}
	}
	return warnings
}

func isOverlay(link string) bool {
	return slices.ContainsFunc([]string{"tailscale", "wg", "wt", "zt", "tun", "tap", "nebula", "ipsec", "vti", "ppp"},
		func(prefix string) bool { return strings.HasPrefix(link, prefix) })
}
