package cni

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// nodeNeeds is what the chosen Cilium asks of every node.
type nodeNeeds struct {
	table        versions.Table
	version      versions.Version
	added, inUse []netip.Prefix
	// mtu is 0 when Cilium detects it.
	mtu int
}

func (w nodeNeeds) check(n node) (warnings []string, err error) {
	var findings []error
	if n.unchecked != nil {
		warnings = append(warnings, fmt.Sprintf("whether %s suits Cilium is unchecked: %v", n.name, n.unchecked))
	}
	if n.kernel != "" {
		findings = append(findings, w.table.CheckKernel(w.version, n.kernel))
	}
	rangeWarnings, rangeErr := n.checkRanges(w.added, w.inUse)
	mtuWarnings, mtuErr := checkMTU(n, w.mtu)
	return slices.Concat(warnings, rangeWarnings, mtuWarnings), n.named(append(findings, rangeErr, mtuErr)...)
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
