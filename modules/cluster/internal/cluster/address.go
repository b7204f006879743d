package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// NodeAddress chooses the address that other nodes reach this host at: the one that SSH uses if
// the host has it, else the one on the default route, else that of its only link. Never the VIP.
func (n Network) NodeAddress(ssh []netip.Addr, vip netip.Addr) (netip.Addr, error) {
	own := slices.DeleteFunc(slices.Clone(n.Addresses), func(a Address) bool {
		return a.Prefix.Addr() == vip || IsPodLink(a.Link)
	})
	// The order must not depend on the listing, which changes as floating addresses come and go.
	slices.SortFunc(own, func(a, b Address) int {
		return cmp.Or(falseFirst(a.Prefix.Addr().Is6(), b.Prefix.Addr().Is6()),
			falseFirst(a.Prefix.IsSingleIP(), b.Prefix.IsSingleIP()),
			falseFirst(a.Secondary, b.Secondary), a.Prefix.Addr().Compare(b.Prefix.Addr()))
	})
	tests := []func(Address) bool{func(a Address) bool {
		return slices.ContainsFunc(ssh, func(s netip.Addr) bool { return s.Unmap() == a.Prefix.Addr() })
	}}
	for _, route := range n.defaultRoutes() {
		tests = append(tests,
			func(a Address) bool { return a.Prefix.Addr() == route.Source },
			func(a Address) bool { return a.Link == route.Link && a.Prefix.Addr().Is4() == route.To.Addr().Is4() })
	}
	for _, test := range tests {
		if i := slices.IndexFunc(own, test); i >= 0 {
			return own[i].Prefix.Addr(), nil
		}
	}
	if len(own) == 0 {
		return netip.Addr{}, runner.Hint(errors.New("the host has no address of its own"), "give it one, or set node_ip")
	}
	if slices.ContainsFunc(own, func(a Address) bool { return a.Link != own[0].Link }) {
		var choices []string
		for _, a := range own {
			choices = append(choices, fmt.Sprintf("%s on %s", a.Prefix.Addr(), a.Link))
		}
		return netip.Addr{}, runner.Hint(fmt.Errorf("no default route says which is the node's address: %s", strings.Join(choices, ", ")), "set node_ip")
	}
	return own[0].Prefix.Addr(), nil
}

// LinkOf returns the link that holds an address.
func (n Network) LinkOf(address netip.Addr) (Link, bool) {
	for _, a := range n.Addresses {
		if i := slices.IndexFunc(n.Links, func(l Link) bool { return l.Name == a.Link }); i >= 0 && a.Prefix.Addr() == address {
			return n.Links[i], true
		}
	}
	return Link{}, false
}

// DefaultLink is the link of the preferred default route, or "".
func (n Network) DefaultLink() string {
	if routes := n.defaultRoutes(); len(routes) > 0 {
		return routes[0].Link
	}
	return ""
}

func (n Network) defaultRoutes() []Route {
	routes := slices.DeleteFunc(slices.Clone(n.Routes), func(r Route) bool { return r.To.Bits() != 0 })
	slices.SortStableFunc(routes, func(a, b Route) int {
		return cmp.Or(falseFirst(a.To.Addr().Is6(), b.To.Addr().Is6()), cmp.Compare(a.Metric, b.Metric))
	})
	return routes
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
