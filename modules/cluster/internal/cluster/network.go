package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/runner"
)

// Network is a host's links, addresses and main routing table.
type Network struct {
	Links     []Link
	Addresses []Address
	Routes    []Route
}

// Link is a network interface.
type Link struct {
	Name string
	MTU  int
	Up   bool
}

// Address is one address of global scope, with its prefix length.
type Address struct {
	Link   string
	Prefix netip.Prefix
	// Secondary marks an address that was added beside another, or that will be replaced.
	Secondary bool
}

// Route is an entry of the main table. A default route's prefix length is 0.
type Route struct {
	To     netip.Prefix
	Link   string // empty for a blackhole
	Source netip.Addr
	Via    netip.Addr
	Metric int
	// Protocol says who made the route.
	Protocol string
}

// podRouteProtocol marks the routes of "cni: builtin" on kubeadm, as its pod-routes.sh sets them.
const podRouteProtocol = "201"

// ErrNoIPTool means that the host lacks ip, so whatever needs its network is unchecked.
var ErrNoIPTool = errors.New("the host has no ip command")

// HostAddresses are the host's own, without those on a CNI's links.
func (n Network) HostAddresses() (texts []string) {
	for _, a := range n.Addresses {
		if !IsPodLink(a.Link) {
			texts = append(texts, a.Prefix.Addr().String())
		}
	}
	return texts
}

// ReadNetwork reads a host's network in one round trip.
func ReadNetwork(ctx context.Context, h runner.Reader) (Network, error) {
	return batch.One(ctx, h, NetworkCommand(), ParseNetwork)
}

// NetworkCommand is ReadNetwork's command, for a batch of reads. It avoids JSON, which BusyBox lacks.
func NetworkCommand() runner.Command {
	return runner.Command{Script: `echo '=links' && ip -o link show && echo '=addresses' && ip -o addr show &&
echo '=routes4' && ip -o -4 route show && echo '=routes6' && if [ -d /proc/sys/net/ipv6 ]; then ip -o -6 route show; fi`}
}

// ParseNetwork reads the result of NetworkCommand.
func ParseNetwork(result runner.Result) (Network, error) {
	if result.Exit == 127 {
		return Network{}, ErrNoIPTool
	}
	if err := runner.ExitError(NetworkCommand(), result); err != nil {
		return Network{}, fmt.Errorf("read the network: %w", err)
	}
	var n Network
	section := ""
	for line := range strings.Lines(result.Stdout) {
		words := strings.Fields(strings.ReplaceAll(line, `\`, " "))
		switch {
		case len(words) == 1 && words[0][0] == '=':
			section = words[0][1:]
		case len(words) < 2:
		case section == "links":
			n.addLink(words)
		case section == "addresses":
			n.addAddress(words)
		case section == "routes4":
			n.addRoute(words, netip.IPv4Unspecified())
		case section == "routes6":
			n.addRoute(words, netip.IPv6Unspecified())
		}
	}
	return n, nil
}

func (n *Network) addLink(words []string) {
	mtu, err := strconv.Atoi(after(words, "mtu"))
	if err != nil {
		return
	}
	flags := strings.Split(strings.Trim(words[2], "<>"), ",")
	n.Links = append(n.Links, Link{linkName(words[1]), mtu, slices.Contains(flags, "UP")})
}

func (n *Network) addAddress(words []string) {
	if len(words) < 4 || after(words, "scope") != "global" {
		return
	}
	if prefix, err := prefixOrAddress(words[3]); err == nil {
		secondary := slices.ContainsFunc(words, func(w string) bool { return w == "secondary" || w == "temporary" || w == "deprecated" })
		n.Addresses = append(n.Addresses, Address{linkName(words[1]), prefix, secondary})
	}
}

func (n *Network) addRoute(words []string, anywhere netip.Addr) {
	if slices.Contains([]string{"unicast", "blackhole", "unreachable", "prohibit", "throw"}, words[0]) {
		words = words[1:]
	}
	to, err := prefixOrAddress(words[0])
	if words[0] == "default" {
		to = netip.PrefixFrom(anywhere, 0)
	} else if err != nil {
		return
	}
	route := Route{To: to, Link: after(words, "dev"), Protocol: after(words, "proto")}
	// A part that the route lacks stays zero.
	route.Source, _ = netip.ParseAddr(after(words, "src"))
	route.Via, _ = netip.ParseAddr(after(words, "via"))
	route.Metric, _ = strconv.Atoi(after(words, "metric"))
	n.Routes = append(n.Routes, route)
}

func after(words []string, key string) string {
	if i := slices.Index(words, key); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

func linkName(word string) string {
	name, _, _ := strings.Cut(strings.TrimSuffix(word, ":"), "@")
	return name
}

// Alone is the network of one address.
func Alone(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

func prefixOrAddress(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return Alone(address), nil
	}
	return netip.ParsePrefix(text)
}

// IsPodLink reports whether a CNI or kube-proxy made the link with this name.
func IsPodLink(name string) bool {
	if strings.HasPrefix(name, "lxcbr") { // LXC's own bridge, unlike Cilium's lxc* links
		return false
	}
	return slices.ContainsFunc([]string{"cilium_", "lxc", "cni0", "flannel", "cali", "vxlan.calico", "vxlan-v6.calico", "tunl0", "kube-ipvs", "kube-bridge", "nodelocaldns"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
