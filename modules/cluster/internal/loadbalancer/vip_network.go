package loadbalancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/ports"
	"example.com/runner/runner"
)

// dialTimeout is more than a host on the same network takes to answer.
const dialTimeout = 2 * time.Second

// linkFor finds where a server can announce the address. ARP reaches no further than the link's network.
func linkFor(server cluster.Machine, vip netip.Addr, given string) (string, error) {
	if given != "" {
		if !slices.ContainsFunc(server.Network.Links, func(l cluster.Link) bool { return l.Name == given }) {
			return "", runner.Hint(fmt.Errorf("%s has no link %s", server.Host, given), "correct kube_vip_interface, or leave it out")
		}
		return given, nil
	}
	var best cluster.Address
	for _, a := range server.Network.Addresses {
		if a.Prefix.Addr() != vip && a.Prefix.Contains(vip) && !cluster.IsPodLink(a.Link) &&
			cmp.Or(a.Prefix.Bits()-best.Prefix.Bits(), strings.Compare(best.Link, a.Link)) > 0 {
			best = a
		}
	}
	if best.Link == "" {
		return "", runner.Hint(fmt.Errorf("api_vip %s is in none of the networks of %s", vip, server.Host),
			"choose a free address in the network that all servers share, or set kube_vip_interface; %s", leaveToOthers)
	}
	return best.Link, nil
}

// sharedLink is the DaemonSet's one value for all servers. Where their links' names differ it is
// empty, which means the default route's. unnamed says that it is empty now.
func sharedLink(servers []cluster.Machine, vip netip.Addr, given string, unnamed bool) (string, error) {
	var links, choices []string
	var findings []error
	allDefault, allRead := true, true
	for _, server := range servers {
		if server.Unread != nil {
			allRead = false
			continue
		}
		link, err := linkFor(server, vip, given)
		links, choices, findings = append(links, link), append(choices, link+" on "+server.Host), append(findings, err)
		allDefault = allDefault && link == server.Network.DefaultLink()
	}
	switch err := errors.Join(findings...); {
	case err != nil:
		return "", err
	case unnamed && !allRead && allDefault && given == "": // the server that is down may be the odd one
		return "", nil
	case len(slices.Compact(links)) == 1:
		return links[0], nil
	case allDefault:
		return "", nil
	}
	return "", runner.Hint(fmt.Errorf("the servers reach %s through differently named links that are not all their default route's: %s", vip, strings.Join(choices, ", ")),
		"give those links one name")
}

// checkUnused is for a cluster without kube-vip, where whoever has the address would fight over it.
func (t vipTask) checkUnused(ctx context.Context) error {
	for _, server := range t.servers {
		if link, held := server.Network.LinkOf(t.address); held {
			return runner.Hint(fmt.Errorf("api_vip %s is already on %s of %s, and kube-vip did not put it there", t.address, link.Name, server.Host),
				"%s; if an earlier cluster left it, run there: ip address delete %s dev %s", leaveToOthers, cluster.Alone(t.address), link.Name)
		}
	}
	// A refusal is an answer too.
	if err := t.dial(ctx); err == nil || errors.Is(err, syscall.ECONNREFUSED) {
		return runner.Hint(fmt.Errorf("another machine answers at api_vip %s", t.address), "choose a free address; a load balancer's belongs in api_endpoint")
	}
	return nil
}

func (t vipTask) endpoint() string { return netip.AddrPortFrom(t.address, cluster.APIPort).String() }

func (t vipTask) dial(ctx context.Context) error {
	return ports.Try(ctx, t.h.Dial, t.endpoint(), dialTimeout)
}
