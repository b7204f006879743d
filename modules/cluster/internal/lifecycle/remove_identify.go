package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/etcd"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// identity is what a machine may be known by, in the inventory or in the cluster.
type identity struct {
	// host is empty for a Node that the inventory does not have.
	host, name string
	// member is the name of its etcd member, if its Node says.
	member    string
	addresses []string
}

func (i identity) isAt(addresses []string) bool {
	return slices.ContainsFunc(addresses, func(address string) bool { return slices.Contains(i.addresses, address) })
}

func (i identity) etcdNode() etcd.Node {
	return etcd.Node{Name: i.name, MemberName: i.member, Addresses: i.addresses}
}

func nodeIdentity(node *corev1.Node) identity {
	var member string
	for _, d := range cluster.Distributions() {
		member += node.Annotations[d.Traits().MemberAnnotation]
	}
	return identity{name: node.Name, member: member, addresses: kubeapi.InternalIPs(node)}
}

// inventoryIdentities contacts no host.
func inventoryIdentities(h runner.Reader) (all []identity, err error) {
	for _, peer := range cluster.Peers(h, cluster.Members(h)) {
		name, nameErr := cluster.NodeNameOf(peer)
		addresses, addressErr := cluster.DeclaredAddresses(peer)
		if err := errors.Join(nameErr, addressErr); err != nil {
			return nil, diag.About(peer.Name(), err)
		}
		all = append(all, identity{host: peer.Name(), name: name, addresses: addresses})
	}
	return all, nil
}

// removal is the node to remove.
type removal struct {
	identity
	reachable bool
	installed node
	// registered and CA are from the certificates on a reachable host, if it has them.
	registered, ca string
	// object is nil if the cluster has no such Node.
	object *corev1.Node
	// otherHosts and otherNodes are the rest of the inventory and of the cluster.
	otherHosts, otherNodes []identity
}

func findRemoval(ctx context.Context, h runner.Reader, given string) (*removal, error) {
	hosts, err := inventoryIdentities(h)
	if err != nil {
		return nil, err
	}
	l := &removal{identity: identity{name: given}}
	for _, candidate := range hosts {
		switch {
		case candidate.host != given && candidate.name != given:
			l.otherHosts = append(l.otherHosts, candidate)
		case l.host != "":
			return nil, runner.Hint(fmt.Errorf("%s could mean the host %s or the host %s", given, l.host, candidate.host),
				"use a name that only one of them has")
		default:
			l.identity = candidate
		}
	}
	if l.host == "" {
		_, err := cluster.NodeName(given, "")
		return l, err
	}
	return l, l.readHost(ctx, h)
}

func (l *removal) readHost(ctx context.Context, h runner.Reader) error {
	peer, err := h.Peer(l.host)
	if err != nil {
		return err
	}
	peer = peer.AsRoot()
	if l.installed, err = findNode(ctx, peer); errors.Is(err, runner.ErrUnreachable) {
		return nil
	} else if err != nil {
		return diag.About(peer.Name(), err)
	}
	self, err := cluster.PeerNode(ctx, peer, l.host)
	if err != nil {
		return diag.About(peer.Name(), err)
	}
	l.reachable, l.addresses = true, strings.Split(self.NodeIP(), ",")
	if l.installed.Role != "" {
		l.registered, l.ca = l.installed.RegisteredName, l.installed.CA
	}
	return nil
}

func (l *removal) findObject(ctx context.Context, h runner.Reader, api *kubeapi.Client) error {
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return err
	}
	if err := l.takeNodes(nodes); err != nil || l.host != "" || l.object == nil {
		return err
	}
	// An adopted cluster's inventory may have the Node's host under another name. It must be stopped like any other.
	for i, other := range l.otherHosts {
		if !l.isAt(other.addresses) {
			continue
		}
		candidate := *l
		candidate.host, candidate.otherHosts = other.host, slices.Delete(slices.Clone(l.otherHosts), i, i+1)
		if err := candidate.readHost(ctx, h); err != nil {
			return err
		}
		if candidate.registered == l.name || !candidate.reachable && nodes[other.name] == nil {
			*l = candidate
			break
		}
	}
	return nil
}

// takeNodes refuses a host that the cluster knows by another name than the inventory does.
func (l *removal) takeNodes(nodes map[string]*corev1.Node) error {
	l.object, l.otherNodes = nodes[l.name], nil
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if name != l.name {
			l.otherNodes = append(l.otherNodes, nodeIdentity(nodes[name]))
		}
	}
	if l.registered != "" && l.registered != l.name {
		return runner.Hint(fmt.Errorf("the host %s is the Node %s, not %s", l.host, l.registered, l.name),
			"set the host's node_name to %s", l.registered)
	}
	if l.object != nil {
		found := nodeIdentity(l.object)
		l.member, l.addresses = found.member, append(l.addresses, found.addresses...)
		return nil
	}
	for _, other := range l.unclaimedNodes() {
		if l.isAt(other.addresses) {
			return runner.Hint(fmt.Errorf("the cluster has no Node %s, and knows this host's address as %s", l.name, other.name),
				"set the host's node_name to %s", other.name)
		}
	}
	return nil
}

// unclaimedNodes are those whose names no other host of the inventory has.
func (l *removal) unclaimedNodes() []identity {
	return slices.DeleteFunc(slices.Clone(l.otherNodes), func(node identity) bool {
		return slices.ContainsFunc(l.otherHosts, func(host identity) bool { return host.name == node.name })
	})
}

// checkGone is for a name that matches nothing in the cluster. That is the state after a removal, but also
// that of a dead host whose Node has another name.
func (l *removal) checkGone() error {
	if l.host == "" {
		return runner.Hint(fmt.Errorf("neither the inventory nor the cluster has a node %s", l.name), "check the name")
	}
	var candidates []string
	for _, node := range l.unclaimedNodes() {
		if !slices.ContainsFunc(l.otherHosts, func(host identity) bool { return host.isAt(node.addresses) }) {
			candidates = append(candidates, node.name)
		}
	}
	if l.registered != "" || l.reachable && l.installed.Role == "" || len(candidates) == 0 {
		return nil
	}
	return runner.Hint(fmt.Errorf("the cluster has no Node %s, and the host does not tell whether it is one of these: %s",
		l.name, strings.Join(candidates, ", ")), "name its Node with -e node=NAME")
}
