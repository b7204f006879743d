package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// NodeArgs are the arguments that identify a node, for embedding in a module's own.
type NodeArgs struct {
	NodeName string `var:"node_name" doc:"The node's name in Kubernetes. Default: its name in the inventory."`
	NodeIP   string `var:"node_ip" doc:"The node's address, or an IPv4 and an IPv6 address with a comma between. Default: the SSH address if it is the host's own, else the one on the default route."`
	APIVIP   string `var:"api_vip" doc:"A floating address for the API, free in the servers' network. It is never taken for a node's own."`
}

// NodeIdentity is a host as Kubernetes knows it.
type NodeIdentity struct {
	Name string
	// Addresses has one address, or one of each family.
	Addresses []netip.Addr
}

// Address is the node's first address.
func (n NodeIdentity) Address() netip.Addr { return n.Addresses[0] }

// Endpoint reaches this very node.
func (n NodeIdentity) Endpoint() Endpoint { return Endpoint{Host: n.Address().String()} }

// NodeIP is the addresses as the kubelet's node-ip takes them.
func (n NodeIdentity) NodeIP() string { return WithCommas(n.Addresses) }

// NodeName is the given name, or else the inventory's, in the lower case that the kubelet registers.
func NodeName(given, inventoryName string) (string, error) {
	given = cmp.Or(given, inventoryName)
	name := strings.ToLower(given)
	if validation.IsDNS1123Subdomain(name) != nil {
		return "", runner.Hint(fmt.Errorf("%q cannot be the name of a Kubernetes node", given),
			"set node_name to letters, digits, '-' and '.'")
	}
	return name, nil
}

// NodeNameOf is the name that the inventory gives a host's node. It does not contact the host.
func NodeNameOf(h runner.Reader) (string, error) {
	spec, err := SpecOf(h, "node_name")
	if err != nil {
		return "", err
	}
	return NodeName(spec.NodeName, h.Name())
}

// Resolve names and addresses the node on h. Without node_ip it reads the host's network, once a run.
func (a NodeArgs) Resolve(ctx context.Context, h runner.Reader) (NodeIdentity, error) {
	name, nameErr := NodeName(a.NodeName, h.Name())
	vip, err := ParseVIP(a.APIVIP)
	if err := cmp.Or(nameErr, err); err != nil {
		return NodeIdentity{}, err
	}
	if a.NodeIP != "" {
		addresses, err := parseNodeIP(a.NodeIP, vip)
		return NodeIdentity{name, addresses}, err
	}
	type hostAndVIP [2]string
	address, err := runner.Shared(ctx, h, hostAndVIP{h.Name(), vip.String()}, func() (netip.Addr, error) {
		network, err := ReadNetwork(ctx, h)
		if errors.Is(err, ErrNoIPTool) {
			err = runner.Hint(fmt.Errorf("find the address of %s: %w", h.Name(), err), "set node_ip, or install iproute2")
		}
		if err != nil {
			return netip.Addr{}, err
		}
		host, _, err := h.Endpoint(ctx)
		if err != nil {
			return netip.Addr{}, err
		}
		return network.NodeAddress(addressesOf(ctx, host), vip)
	})
	return NodeIdentity{name, []netip.Addr{address}}, err
}

// PeerNode is Resolve for any inventory host, from its own node_name, node_ip and api_vip.
func PeerNode(ctx context.Context, h runner.Reader, host string) (NodeIdentity, error) {
	peer, err := h.Peer(host)
	if err != nil {
		return NodeIdentity{}, err
	}
	var a NodeArgs
	if err := peer.Vars(&a, "node_name", "node_ip", "api_vip"); err != nil {
		return NodeIdentity{}, err
	}
	return a.Resolve(ctx, peer)
}

func parseNodeIP(text string, vip netip.Addr) ([]netip.Addr, error) {
	var addresses []netip.Addr
	for part := range strings.SplitSeq(text, ",") {
		address, err := netip.ParseAddr(strings.Trim(part, " []"))
		switch {
		case err != nil:
			return nil, runner.Hint(fmt.Errorf("node_ip %q is not an address", part), "write it like 192.0.2.11, without a prefix length")
		case address == vip:
			return nil, runner.Hint(fmt.Errorf("node_ip %s is api_vip, which moves between servers", vip), "set node_ip to the host's own address")
		}
		addresses = append(addresses, address)
	}
	if len(addresses) > 2 || len(addresses) == 2 && addresses[0].Is4() == addresses[1].Is4() {
		return nil, runner.Hint(fmt.Errorf("node_ip %q has two addresses of one family", text), "give at most one IPv4 and one IPv6 address")
	}
	return addresses, nil
}

// addressesOf is empty for a name that only a jump host can resolve; the route decides then.
func addressesOf(ctx context.Context, host string) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return addresses
}

// WithCommas lists addresses or ranges as Kubernetes' flags take them.
func WithCommas[T fmt.Stringer](items []T) string { return lists.Join(items, ",") }
