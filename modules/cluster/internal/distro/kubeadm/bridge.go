package kubeadm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const (
	bridgeConfigFile = "/etc/cni/net.d/10-runner.conflist"
	routesFile       = "/etc/kubernetes/pod-routes"
	routesUnit       = "pod-routes"
)

// The routes come first, because the node is Ready, and gets pods, as soon as it has the bridge's file.
func (n *node) planBridge(ctx context.Context, h runner.Reader, api *kubeapi.Client, nodes map[string]*corev1.Node) ([]runner.Change, error) {
	changes, err := planRoutes(ctx, h, routeList(n.self.Name, n.want.Cluster.Pods, nodes))
	if err != nil {
		return nil, err
	}
	if len(changes) > 0 { // nodes that join meanwhile must not be left out
		changes = []runner.Change{{Summary: "set the routes to other nodes' pods", Path: changes[0].Path, Before: changes[0].Before, After: changes[0].After,
			Apply: func(ctx context.Context, h runner.Writer) error {
				return withRoutesTurn(ctx, h.Reader, api, func(nodes map[string]*corev1.Node, _ map[string]string) error {
					return setRoutes(ctx, h, h.Name(), routeList(n.self.Name, n.want.Cluster.Pods, nodes))
				})
			}}}
	}
	config, err := bridgeConfig(nodes[n.self.Name].Spec.PodCIDRs, n.mtu)
	if err != nil {
		return nil, err
	}
	bridge, err := hostfs.Ensure(ctx, h, hostfs.TextFile(bridgeConfigFile, config, "0644"))
	return append(changes, bridge...), err
}

// The plugin's own masquerading would also hide a pod's address from pods on other nodes.
func bridgeConfig(podCIDRs []string, mtu int) (string, error) {
	var ranges [][]object
	for _, cidr := range podCIDRs {
		ranges = append(ranges, []object{{"subnet": cidr}})
	}
	text, err := json.MarshalIndent(object{"cniVersion": "1.0.0", "name": "runner", "plugins": []object{
		{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "forceAddress": true, "hairpinMode": true, "ipMasq": false, "mtu": mtu,
			"ipam": object{"type": "host-local", "ranges": ranges, "dataDir": "/run/cni-ipam"}},
		{"type": "portmap", "capabilities": object{"portMappings": true}},
	}}, "", "  ")
	return string(text) + "\n", err
}

// routeList is what files/pod-routes.sh reads on the named node.
func routeList(name string, pods []netip.Prefix, nodes map[string]*corev1.Node) string {
	var list strings.Builder
	list.WriteString(generatedHeading + "format 1\n")
	for _, r := range pods {
		fmt.Fprintln(&list, "range", r)
	}
	for _, other := range slices.Sorted(maps.Keys(nodes)) {
		for _, cidr := range nodes[other].Spec.PodCIDRs {
			to, err := netip.ParsePrefix(cidr)
			if other == name || err != nil {
				continue
			}
			for _, address := range kubeapi.InternalIPs(nodes[other]) {
				if via, err := netip.ParseAddr(address); err == nil && via.Is4() == to.Addr().Is4() {
					fmt.Fprintln(&list, "route", to, via.WithZone(""))
					break
				}
			}
		}
	}
	return list.String()
}

func planRoutes(ctx context.Context, h runner.Reader, list string) ([]runner.Change, error) {
	changes, err := hostfs.Ensure(ctx, h, hostfs.TextFile(routesFile, list, "0644"),
		embeddedFile("pod-routes.sh", routesFile+".sh"), embeddedFile("pod-routes.service", unitDir+"/"+routesUnit+".service"))
	if err != nil {
		return nil, err
	}
	state, err := units.Read(ctx, h, routesUnit)
	if err != nil || len(changes) == 0 && state.Active() && state.Enabled() {
		return nil, err
	}
	if !state.Enabled() || len(changes) > 1 || len(changes) == 1 && changes[0].Path != routesFile {
		changes = append(changes, units.DaemonReload(), units.Enable(routesUnit))
	}
	// The routes stay while their unit restarts, so this disrupts nothing.
	return append(changes, runner.Change{Apply: func(ctx context.Context, h runner.Writer) error {
		if err := h.Run(ctx, "systemctl", "restart", routesUnit); err != nil {
			return runner.Hint(units.WithJournal(ctx, h.Reader, routesUnit, err), "cni: builtin needs all nodes on one network, with no router between them; use cilium otherwise")
		}
		return nil
	}}), nil
}

func setRoutes(ctx context.Context, h runner.Writer, host, list string) error {
	return steps.Apply(ctx, h, steps.On(host, steps.Later("", func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		return planRoutes(ctx, h, list)
	})))
}

// routesTurn keeps nodes that join at the same time from overwriting a newer list with an older one.
type routesTurn struct {
	sync.Mutex
	// spread is the list that each node has been sent in this run.
	spread map[string]string
}

func withRoutesTurn(ctx context.Context, h runner.Reader, api *kubeapi.Client, write func(nodes map[string]*corev1.Node, spread map[string]string) error) error {
	turn := runner.State[routesTurn](h)
	turn.Lock()
	defer turn.Unlock()
	if turn.spread == nil {
		turn.spread = map[string]string{}
	}
	nodes, err := api.Nodes(ctx)
	if err != nil {
		return err
	}
	return write(nodes, turn.spread)
}

// spreadRoutes tells all other nodes about a new one, whatever --limit says.
func spreadRoutes(ctx context.Context, h runner.Writer, api *kubeapi.Client, pods []netip.Prefix) error {
	hosts := cluster.HostsByNodeName(h.Reader, append(cluster.Members(h.Reader), h.Name()))
	return withRoutesTurn(ctx, h.Reader, api, func(nodes map[string]*corev1.Node, spread map[string]string) error {
		var writing errgroup.Group
		writing.SetLimit(cluster.Forks(h.Reader))
		for name := range nodes {
			list, host := routeList(name, pods, nodes), hosts[name]
			if host == h.Name() || spread[name] == list {
				continue
			}
			spread[name] = list
			writing.Go(func() error {
				if host == "" {
					h.Warn("the node %s is not in the inventory, so it has no route to this node's pods", name)
					return nil
				}
				err := setRoutes(ctx, h, host, list)
				if errors.Is(err, runner.ErrUnreachable) {
					h.Warn("%s has no route to this node's pods until the playbook runs on it: %v", host, err)
					return nil
				}
				return diag.About(host, err)
			})
		}
		if err := writing.Wait(); err != nil {
			clear(spread)
			return err
		}
		return nil
	})
}
