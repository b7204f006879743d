package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

// Members lists the hosts of the groups servers and agents, sorted, whatever --limit says.
func Members(h runner.Reader) []string { return lists.Union(ServersFirst(h)) }

// ServersFirst lists the same hosts in the inventory's order, with the agents after the servers.
func ServersFirst(h runner.Reader) []string {
	servers := h.Group(Servers)
	return append(servers, slices.DeleteFunc(h.Group(Agents), func(host string) bool { return slices.Contains(servers, host) })...)
}

// Peers are those of the hosts that the inventory has, without the named ones. It contacts none.
func Peers(h runner.Reader, hosts []string, without ...string) (peers []runner.Reader) {
	for _, host := range hosts {
		if peer, err := h.Peer(host); err == nil && !slices.Contains(without, host) {
			peers = append(peers, peer)
		}
	}
	return peers
}

// RootPeers is Peers, as root.
func RootPeers(h runner.Reader, hosts []string, without ...string) []runner.Reader {
	return lists.Map(Peers(h, hosts, without...), runner.Reader.AsRoot)
}

// HostsByNodeName leaves out a host whose node's name is wrong, which its own tasks report.
func HostsByNodeName(h runner.Reader, hosts []string) map[string]string {
	byName := map[string]string{}
	for _, peer := range Peers(h, hosts) {
		if name, err := NodeNameOf(peer); err == nil {
			byName[name] = peer.Name()
		}
	}
	return byName
}

// DeclaredAddresses are a host's node_ip, and where SSH goes. It does not contact the host.
func DeclaredAddresses(h runner.Reader) ([]string, error) {
	sshAddress := h.Name()
	spec, err := SpecOf(h, "node_ip")
	_, sshErr := h.Var("ansible_host", &sshAddress)
	return strings.FieldsFunc(spec.NodeIP+","+sshAddress, func(r rune) bool { return strings.ContainsRune(", []", r) }), errors.Join(err, sshErr)
}

// Forks is how many hosts the run works on at a time.
func Forks(h runner.Reader) int {
	forks := runner.DefaultForks
	_, _ = h.Var("ansible_forks", &forks) // the engine's own, and always a number
	return max(1, forks)
}

// AskHosts reads hosts in parallel. The answers and the failures are in the hosts' order.
func AskHosts[T any](h runner.Reader, hosts []string, read func(peer runner.Reader) (T, error)) ([]T, []error) {
	answers, failures := make([]T, len(hosts)), make([]error, len(hosts))
	parallel.Each(hosts, Forks(h), func(i int, host string) {
		peer, err := h.Peer(host)
		if failures[i] = err; err == nil {
			answers[i], failures[i] = read(peer)
		}
	})
	return answers, failures
}

// AddressesOf are those of all nodes of a group.
func AddressesOf(ctx context.Context, h runner.Reader, group string) ([]netip.Addr, error) {
	addresses, failures := AskHosts(h, h.Group(group), func(peer runner.Reader) ([]netip.Addr, error) {
		node, err := PeerNode(ctx, h, peer.Name())
		return node.Addresses, diag.About(peer.Name(), err)
	})
	return slices.Concat(addresses...), cmp.Or(failures...)
}
