package loadbalancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

const metalNamespace = "metallb-system"

var (
	controller = manifests.Workload("Deployment", metalNamespace, "controller")
	speaker    = manifests.Workload("DaemonSet", metalNamespace, "speaker")
)

type metalArgs struct {
	needs.Sources
	Pools        []pool                   `yaml:"pools" var:"metallb_pools" required:"true"`
	Version      string                   `yaml:"version" var:"metallb_version"`
	APIVIP       string                   `var:"api_vip"`
	Distribution cluster.DistributionName `var:"distribution"`
	cluster.Ranges
	Wait time.Duration `yaml:"wait" var:"metallb_wait"`
}

func (a metalArgs) Validate() error {
	pools, poolsErr := claims(a.Pools)
	reserved, reservedErr := a.reserved()
	return errors.Join(poolsErr, reservedErr, versions.Check("MetalLB", a.Version), checkFree(pools, reserved))
}

// reserved is what the arguments alone keep out of the pools.
func (a metalArgs) reserved() ([]claim, error) {
	var all []claim
	pods, services, rangesErr := a.Prefixes(a.Distribution)
	for _, r := range pods {
		all = append(all, claim{spanOf(r), "the pod range " + r.String()})
	}
	for _, r := range services {
		all = append(all, claim{spanOf(r), "the service range " + r.String()})
	}
	if a.APIVIP == "" {
		return all, rangesErr
	}
	vip, vipErr := cluster.ParseVIP(a.APIVIP)
	return append(all, claim{span{vip, vip}, "api_vip " + vip.String()}), errors.Join(rangesErr, vipErr)
}

// inUse lists the addresses of the inventory's hosts and their routers, whatever --limit says, and of any other node.
func (c metalCluster) inUse(ctx context.Context, h runner.Reader) []claim {
	var all []claim
	add := func(address netip.Addr, format, whose string) {
		if address.IsValid() && !slices.ContainsFunc(all, func(c claim) bool { return c.first == address }) {
			all = append(all, claim{span{address, address}, fmt.Sprintf(format, address, whose)})
		}
	}
	for _, m := range cluster.ReadMachines(ctx, h, cluster.Members(h)) {
		if m.Unread != nil {
			h.Warn("whether a pool holds an address of %s is unchecked: %v", m.Host, m.Unread)
		}
		for _, a := range m.Network.Addresses {
			if !cluster.IsPodLink(a.Link) { // kube-ipvs0 has every Service's
				add(a.Prefix.Addr(), "the address %s of %s", m.Host)
			}
		}
		for _, route := range m.Network.Routes {
			if route.To.Bits() == 0 {
				add(route.Via, "the router %s of %s", m.Host)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		for _, listed := range c.nodes[name].Status.Addresses {
			address, _ := netip.ParseAddr(listed.Address) // some are names
			add(address, "the address %s of %s", name)
		}
	}
	return all
}

func (a metalArgs) refuseServiceLB(h runner.Reader) error {
	if !a.Distribution.Traits().ServiceLB {
		return nil
	}
	for _, server := range h.Group(cluster.Servers) {
		spec, err := cluster.PeerSpec(h, server, "disable", "server_config")
		if err != nil {
			return err
		}
		inConfig, _ := spec.Rancher.ServerConfig.Get("disable")
		if !strings.Contains(fmt.Sprint(spec.Rancher.Disable, inConfig), "servicelb") {
			return runner.Hint(fmt.Errorf("%s's ServiceLB would claim the same Services as MetalLB", server), "add servicelb to disable")
		}
	}
	return nil
}

func planMetalLB(ctx context.Context, h runner.Reader, a metalArgs) (runner.Plan, error) {
	table, err := a.Versions.Table(ctx, h)
	if err := errors.Join(err, a.refuseServiceLB(h)); err != nil {
		return runner.Plan{}, err
	}
	var have metalCluster
	client, nodes, unbuilt := a.ListNodes(ctx, h)
	if unbuilt == nil {
		if have, err = readMetalCluster(ctx, client, nodes); err != nil {
			return runner.Plan{}, err
		}
	} else if !errors.Is(unbuilt, kubeapi.ErrNoCluster) { // for blank hosts, all that needs no cluster is checked now
		return kubeapi.Defer(unbuilt)
	}
	version, versionErr := table.Keep("metallb", a.Version, have.version)
	cluster.Warn(h, table.Faults("metallb", version))
	if err := errors.Join(versionErr, versions.RefuseDowngrade("MetalLB", have.version, version), a.checkPools(ctx, h, client, have)); err != nil {
		return runner.Plan{}, err
	}
	objects, err := fetchMetalLB(ctx, h, a.Artifacts, version, have.allExcluded())
	if err != nil || unbuilt != nil {
		return runner.Plan{Deferred: unbuilt}, err
	}
	planner := &manifests.Planner{Client: client, Timeout: a.Wait}
	installation, err := planner.Plan(ctx, objects)
	if err != nil {
		return runner.Plan{}, err
	}
	configuration, configurationErr := planner.PlanFields(ctx, poolObjects(a.Pools)...)
	wanted := manifests.Refs(configuration.Objects...)
	removals, removalErr := manifests.Delete(ctx, client, slices.DeleteFunc(manifests.Refs(have.ours...), func(r manifests.Ref) bool { return slices.Contains(wanted, r) }))
	wait := func(workload manifests.Ref) []runner.Change {
		return []runner.Change{manifests.Wait(client, a.Wait, "MetalLB's "+workload.Name+" to be ready", manifests.RolledOut, workload)}
	}
	return runner.Plan{Changes: slices.Concat(installation.Changes, wait(controller), configuration.Changes, removals, wait(speaker)),
		Deferred: cmp.Or(installation.Deferred, configuration.Deferred), Values: map[string]string{"version": version.String()}}, errors.Join(configurationErr, removalErr)
}

func (a metalArgs) checkPools(ctx context.Context, h runner.Reader, client *kubeapi.Client, have metalCluster) error {
	pools, _ := claims(a.Pools) // Validate has checked them
	var before, staying []*manifests.Object
	for _, o := range slices.Concat(have.ours, have.others) {
		listed := slices.ContainsFunc(a.Pools, func(p pool) bool { return p.Name == o.GetName() })
		if !listed {
			staying = append(staying, o) // for now: MetalLB refuses an overlap even with one that is about to go
		}
		if listed || slices.Contains(have.ours, o) {
			before = append(before, o)
		}
	}
	return errors.Join(checkFree(pools, slices.Concat(have.inUse(ctx, h), claimsOf(staying))), checkServices(ctx, client, claimsOf(before), pools))
}

func fetchMetalLB(ctx context.Context, h runner.Reader, source artifact.Args, version versions.Version, ignoreExclusion bool) ([]*manifests.Object, error) {
	objects, err := manifests.Fetch(ctx, h, source, artifact.File{Component: "metallb", Version: version.String(),
		URL: fmt.Sprintf("https://raw.githubusercontent.com/metallb/metallb/%s/config/manifests/metallb-native.yaml", version)})
	if err != nil {
		return nil, fmt.Errorf("get MetalLB's manifest: %w", err)
	}
	for _, o := range objects {
		containers := manifests.Field[[]any](o, "spec.template.spec.containers")
		if o.GetKind() != speaker.Kind || o.GetName() != speaker.Name || len(containers) == 0 {
			continue
		}
		container, isMap := containers[0].(manifests.Fields)
		if !isMap || !ignoreExclusion {
			return objects, nil
		}
		arguments, _, _ := unstructured.NestedStringSlice(container, "args")
		return objects, unstructured.SetNestedStringSlice(container, append(arguments, "--ignore-exclude-lb"), "args")
	}
	return nil, fmt.Errorf("the manifest of MetalLB %s lacks the DaemonSet %s", version, speaker.Name)
}
