package lifecycle

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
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

// script is scripts/pods.sh with its inputs, followed by the parts.
func (n node) script(h runner.Reader, parts ...cluster.Script) (cluster.Script, error) {
	spec, err := cluster.SpecOf(h, "api_vip", "kube_vip")
	t := n.Distribution.Traits()
	services := slices.Compact(append([]string{t.ServerUnit, t.AgentUnit}, t.HelperUnits...))
	script := cluster.Script{Text: podFunctions,
		Vars: hostfs.Vars{"distribution": string(n.Distribution), "units": strings.Join(services, " "), "socket": t.RuntimeSocket, "vip": ""}}
	// This is the address that kube-vip may hold, as ip prints it. Without kube-vip, something else moves api_vip.
	if vip, _ := cluster.ParseVIP(spec.APIVIP); vip.IsValid() && spec.LoadBalancer.KubeVIP {
		script.Vars["vip"] = cluster.Alone(vip).String()
	}
	for _, part := range parts {
		script.Text += part.Text
		maps.Copy(script.Vars, part.Vars)
	}
	return script, err
}

func (n node) run(ctx context.Context, h runner.Writer, parts ...cluster.Script) error {
	script, err := n.script(h.Reader, parts...)
	if err != nil {
		return err
	}
	return h.Do(ctx, hostfs.Script(script.Text, script.Vars))
}

func (n node) disruption(action runner.Action) runner.Disruption {
	return runner.Disruption{Action: action, Unit: n.Unit.Name}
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
		return quorum.CheckServing(ctx, h)
	})
}

// firstServer speaks for the cluster. Without the group, that is the task's own host.
func firstServer(h runner.Reader) runner.Reader { return append(servers(h), h)[0] }

// servers lists the group servers without some hosts, as root.
func servers(h runner.Reader, without ...string) []runner.Reader {
	return cluster.RootPeers(h, h.Group(cluster.Servers), without...)
}
