package fleet

import (
	"fmt"
	"net/netip"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/lists"
)

func (f *findings) checkIdentities(all nodes) {
	for name, some := range lists.GroupBy(all, func(n *node) string { return n.name }).All {
		f.checkUnique(some, "node name, "+name, "give each its own node_name")
	}
	addressed := all.where(func(n *node) bool { return n.address.IsValid() })
	for address, some := range lists.GroupBy(addressed, func(n *node) string { return n.address.String() }).All {
		f.checkUnique(some, "node address, "+address, "list each machine once, and set node_ip where the address found is not the one to use")
	}
	// The id itself is not shown: systemd asks that it be kept confidential.
	for _, some := range lists.GroupBy(all, func(n *node) string { return n.machineID }).All {
		f.checkUnique(some, "machine id, as clones of one image do",
			"on all but one, remove /etc/machine-id and /var/lib/dbus/machine-id, run systemd-machine-id-setup, and reboot")
	}
}

func (f *findings) checkUnique(holders nodes, what, remedy string) {
	if len(holders) > 1 {
		f.add(holders.anyInRun(), fmt.Sprintf("%s have the same %s", holders, what), remedy)
	}
}

func (f *findings) checkVIP(all nodes) {
	for text, users := range lists.GroupBy(all, func(n *node) string { return n.APIVIP }).All {
		vip, err := cluster.ParseVIP(text)
		if err != nil {
			continue // reported with the host's other mistakes
		}
		for _, n := range all {
			grave := n.inRun || nodes(users).anyInRun()
			if link, own := ownLink(n.network, vip); own {
				f.add(grave, fmt.Sprintf("api_vip %s is the address of %s itself, on %s", vip, n.host, link),
					"choose an address that no host has, or use api_endpoint to point at this one")
			} else if n.sshTarget == vip {
				f.add(grave, fmt.Sprintf("%s is reached at api_vip %s, which moves between servers", n.host, vip), "set ansible_host to the host's own address")
			}
		}
	}
}

// ownLink finds a link that is on its network by this address alone. A floating address is added
// with a full-length prefix, or beside the link's own.
func ownLink(network cluster.Network, address netip.Addr) (string, bool) {
	for _, held := range network.Addresses {
		beside := func(a cluster.Address) bool {
			return a.Link == held.Link && a.Prefix.Addr() != address && held.Prefix.Contains(a.Prefix.Addr())
		}
		if held.Prefix.Addr() == address && !held.Prefix.IsSingleIP() && !slices.ContainsFunc(network.Addresses, beside) {
			return held.Link, true
		}
	}
	return "", false
}
