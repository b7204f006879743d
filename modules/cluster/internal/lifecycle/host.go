package lifecycle

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

//go:embed scripts/pods.sh
var podFunctions string

// node is the Kubernetes that a host has. Its Role is empty on a host that is no node.
type node struct {
	cluster.Info
	observed cluster.Node
}

// nodeOf refuses a host whose data may be elsewhere than it seems.
func nodeOf(observed cluster.Node, err error) (node, error) {
	if observed == nil || err != nil {
		return node{}, err
	}
	n := node{observed.Info(), observed}
	if n.Unreadable != nil {
		return n, fmt.Errorf("cannot tell where %s keeps its data: %w", n.Unit.Name, n.Unreadable)
	}
	return n, nil
}

func findNode(ctx context.Context, h runner.Reader) (node, error) {
	return nodeOf(cluster.Observe(ctx, h))
}

// findNodeOf is findNode for a host that must have no other distribution.
func findNodeOf(ctx context.Context, h runner.Reader, d cluster.DistributionName) (node, error) {
	n, err := findNode(ctx, h)
	switch {
	case err != nil || n.Distribution == d:
		return n, err
	case n.Role != "":
		return n, runner.Hint(fmt.Errorf("the host is a %s %s, and distribution is %s", n.Distribution, n.Role, d), "check the inventory")
	}
	return nodeOf(d.Observe(ctx, h, cluster.Server))
}

// vars are the inputs of scripts/pods.sh.
func (n node) vars(h runner.Reader) (hostfs.Vars, error) {
	vip, err := floatingAddress(h)
	t := n.Distribution.Traits()
	services := slices.Compact(append([]string{t.ServerUnit, t.AgentUnit}, t.HelperUnits...))
	return hostfs.Vars{"distribution": string(n.Distribution), "units": strings.Join(services, " "), "socket": t.RuntimeSocket, "vip": vip}, err
}

// floatingAddress is the one that kube-vip may hold on a server, as ip prints it. It is empty if something else moves api_vip.
func floatingAddress(h runner.Reader) (string, error) {
	text, ours := "", true
	_, vipErr := h.Var("api_vip", &text)
	_, oursErr := h.Var("kube_vip", &ours)
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if err != nil || !ours {
		return "", errors.Join(vipErr, oursErr)
	}
	return netip.PrefixFrom(address, address.BitLen()).String(), oursErr
}

func (n node) stop(ctx context.Context, h runner.Writer) error {
	vars, err := n.vars(h.Reader)
	if err != nil {
		return err
	}
	return h.Do(ctx, hostfs.Script(podFunctions+"stop_node", vars))
}

func (n node) disruption(action runner.Action) runner.Disruption {
	return runner.Disruption{Action: action, Unit: n.Unit.Name}
}

// within gives a change a time limit.
func within(timeout time.Duration, change runner.Change) runner.Change {
	apply := change.Apply
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return apply(ctx, h)
	}
	return change
}

// withAPI calls work with a server's ready API until it succeeds.
func withAPI(ctx context.Context, server runner.Reader, timeout time.Duration, work func(context.Context, *kubeapi.Client) error) error {
	return runner.Until(ctx, timeout, "the API on "+server.Name(), func(ctx context.Context) error {
		api, err := kubeapi.ThroughReady(ctx, server)
		if err != nil {
			return err
		}
		defer api.Close()
		return work(ctx, api)
	})
}

// await waits for the node's service, and for a server's own API or, without one, its etcd.
func (n node) await(ctx context.Context, h runner.Reader, timeout time.Duration) error {
	return units.Wait(ctx, h, n.Unit.Name, timeout, func(ctx context.Context) error {
		if n.Role != cluster.Server {
			return nil
		}
		return quorum.CheckServing(ctx, h, cluster.ServerRoleOf(h, h.Name()))
	})
}

// servers lists the group servers without some hosts, as root.
func servers(h runner.Reader, without ...string) []runner.Reader {
	peers := cluster.Peers(h, h.Group(cluster.Servers), without...)
	for i, peer := range peers {
		peers[i] = peer.AsRoot()
	}
	return peers
}
