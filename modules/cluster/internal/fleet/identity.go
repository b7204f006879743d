package fleet

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
)

func (f *findings) checkIdentities(all nodes) {
	for _, unique := range []struct {
		what, remedy string
		of           func(*node) string
	}{
		{"node name", "give each its own node_name", func(n *node) string { return n.name }},
		{"node address", "list each machine once, and set node_ip where the address found is not the one to use", func(n *node) string {
			if !n.address.IsValid() {
				return ""
			}
			return n.address.String()
		}},
	} {
		for shared, some := range all.by(unique.of) {
			if len(some) > 1 {
				f.add(some.anyInRun(), fmt.Sprintf("%s have the same %s, %s", some, unique.what, shared), unique.remedy)
			}
		}
	}
	// The id itself is not shown: systemd asks that it be kept confidential.
	for _, some := range all.by(func(n *node) string { return n.machineID }) {
		if len(some) > 1 {
			f.add(some.anyInRun(), fmt.Sprintf("%s have the same machine id, as clones of one image do", some),
				"on all but one, remove /etc/machine-id and /var/lib/dbus/machine-id, run systemd-machine-id-setup, and reboot")
		}
	}
}

func (f *findings) checkVIP(all nodes) {
	for text, users := range all.by(func(n *node) string { return n.APIVIP }) {
		vip, err := netip.ParseAddr(strings.Trim(text, "[]"))
		if err != nil {
			continue // reported with the host's other mistakes
		}
		for _, n := range all {
			grave := n.inRun || users.anyInRun()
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
