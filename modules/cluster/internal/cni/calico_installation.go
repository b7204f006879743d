package cni

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

const (
	poolsPath = "calicoNetwork.ipPools"
	// detectionPath is followed by V4 or V6.
	detectionPath = "calicoNetwork.nodeAddressAutodetection"
	// Each node takes addresses in blocks of 64.
	blockBits     = 6
	vxlanOverhead = 50
)

// installation decides the spec of Calico's Installation. running is nil on a fresh install.
type installation struct {
	args    calicoArgs
	running *manifests.Object
	nodes   []node

	warnings []string
	findings []error
}

func (i *installation) spec() (helm.Values, error) {
	spec := helm.Values{}
	pools, ranges := i.pools()
	spec.Set(poolsPath, pools)
	for _, family := range []string{"V4", "V6"} {
		_, overridden := i.args.overrides().Get(detectionPath + family)
		if !overridden && slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Addr().Is4() == (family == "V4") }) {
			spec.Set(detectionPath+family, i.detection(family))
		}
	}
	if i.args.MTU != 0 {
		spec.Set("calicoNetwork.mtu", i.args.MTU)
	}
	if i.args.Distribution.Traits().ServiceLB {
		spec.Set("calicoNetwork.containerIPForwarding", "Enabled")
	}
	spec = helm.Merge(spec, i.args.overrides())
	chosen, _ := spec.Get(detectionPath + "V4.interface")
	pattern, _ := chosen.(string)
	i.checkNodes(ranges, pattern)
	return spec, errors.Join(i.findings...)
}

// pools starts from the running ones. The list is one field, into which the operator writes its
// defaults, so our own short form would undo those on every run.
func (i *installation) pools() (pools []any, ranges []netip.Prefix) {
	asked, services, _ := i.args.Prefixes(i.args.Distribution) // Validate has read both
	pools = slices.Clone(manifests.Field[[]any](i.running, "spec."+poolsPath))
	if i.running == nil {
		i.findings = append(i.findings, cluster.CheckDisjoint("pod range", asked, "service range", services))
		for _, r := range asked {
			pools = append(pools, i.freshPool(r))
		}
	}
	for at, item := range pools {
		pool, _ := item.(manifests.Fields)
		r, err := netip.ParsePrefix(fmt.Sprint(pool["cidr"]))
		if err != nil {
			i.findings = append(i.findings, fmt.Errorf("the running Installation has a pool that is no network: %w", err))
			continue
		}
		ranges = append(ranges, r)
		if mode := i.args.Encapsulation; strings.HasPrefix(mode, "IPIP") && r.Addr().Is6() {
			i.findings = append(i.findings, runner.Hint(fmt.Errorf("%s cannot carry the IPv6 pool %s", mode, r), "use VXLANCrossSubnet or VXLAN"))
		} else if mode != "" {
			pool = maps.Clone(pool)
			pool["encapsulation"], pools[at] = mode, pool
		}
	}
	if len(i.args.ClusterCIDR) > 0 && !containsAll(ranges, asked) {
		i.warnings = append(i.warnings, fmt.Sprintf("cluster_cidr %s applies only to a fresh install; keeping the running pool %s", i.args.PodRange(""), rangesText(ranges)))
	}
	return pools, ranges
}

func (i *installation) freshPool(r netip.Prefix) manifests.Fields {
	name, block := "default-ipv4-ippool", r.Addr().BitLen()-blockBits
	if r.Addr().Is6() {
		name = "default-ipv6-ippool"
	}
	if r.Bits() > block {
		i.findings = append(i.findings, runner.Hint(fmt.Errorf("the pod range %s is smaller than the /%d that each node gets", r, block), "choose a larger range"))
	}
	return manifests.Fields{"name": name, "cidr": r.String(), "blockSize": block, "encapsulation": "VXLANCrossSubnet", "natOutgoing": "Enabled", "nodeSelector": "all()"}
}

// detection keeps the running method, since a change restarts Calico on every node. An expression
// only grows, by the links of new nodes.
func (i *installation) detection(family string) manifests.Fields {
	if i.args.Interface != "" {
		return manifests.Fields{"interface": i.args.Interface}
	}
	running := manifests.Field[manifests.Fields](i.running, "spec."+detectionPath+family)
	pattern, _ := running["interface"].(string)
	if len(running) > 0 && pattern == "" {
		return running
	}
	for _, n := range i.nodes {
		link, found := n.Network.LinkOf(n.address())
		if matched, _ := regexp.MatchString(pattern, link.Name); found && (pattern == "" || !matched) {
			pattern = strings.TrimPrefix(pattern+"|^"+regexp.QuoteMeta(link.Name)+"$", "|")
		}
	}
	// Where names cannot tell, as when one node's own link is another's second, the kubelet's address can.
	if pattern == "" || len(running) == 0 && slices.ContainsFunc(i.nodes, func(n node) bool { return n.misdetected(pattern) != "" }) {
		return manifests.Fields{"kubernetes": "NodeInternalIP"}
	}
	return manifests.Fields{"interface": pattern}
}

// misdetected says how detection by this expression could miss the node's address; "" if it cannot.
func (n node) misdetected(pattern string) string {
	own, known := n.Network.LinkOf(n.address())
	if !known {
		return ""
	}
	firstOnOwn := true
	for _, a := range n.Network.Addresses {
		matched, _ := regexp.MatchString(pattern, a.Link)
		switch address := a.Prefix.Addr(); {
		case address.Is4() != n.address().Is4():
		case address == n.address() && !matched:
			return fmt.Sprintf("does not match %s, which has the node's address", own.Name)
		case address == n.address():
			firstOnOwn = false
		case matched && (a.Link != own.Name || firstOnOwn):
			return fmt.Sprintf("may pick %s on %s, not the node's address %s", address, a.Link, n.address())
		}
	}
	return ""
}

func (i *installation) checkNodes(ranges []netip.Prefix, pattern string) {
	w := nodeNeeds{network: "Calico", added: ranges, mtu: i.args.MTU, overhead: vxlanOverhead}
	if i.running != nil {
		w.added, w.inUse = nil, ranges
	}
	for _, n := range i.nodes {
		warnings, err := w.check(n)
		i.warnings, i.findings = append(i.warnings, warnings...), append(i.findings, err)
		if pattern != "" && n.misdetected(pattern) != "" {
			i.warnings = append(i.warnings, fmt.Sprintf("%s: Calico's interface %s %s", n.Name, pattern, n.misdetected(pattern)))
		}
	}
}
