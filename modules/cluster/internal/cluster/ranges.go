package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/runner"
)

// Ranges are a cluster's networks.
type Ranges struct {
	ClusterCIDR []string `var:"cluster_cidr" doc:"The pods' range, or one of each family. It cannot change later. Default: 10.42.0.0/16, or 10.244.0.0/16 on kubeadm."`
	ServiceCIDR []string `var:"service_cidr" doc:"The Services' range, or one of each family. It cannot change later. Default: 10.43.0.0/16, or 10.96.0.0/16 on kubeadm."`
}

// PodRange is cluster_cidr or the distribution's default, with commas between.
func (r Ranges) PodRange(d DistributionName) string {
	return cmp.Or(strings.Join(r.ClusterCIDR, ","), d.Traits().PodRange)
}

// ServiceRange is the same for service_cidr.
func (r Ranges) ServiceRange(d DistributionName) string {
	return cmp.Or(strings.Join(r.ServiceCIDR, ","), d.Traits().ServiceRange)
}

// Prefixes reads both, and refuses ranges that overlap. Without a distribution there are no defaults.
func (r Ranges) Prefixes(d DistributionName) (pods, services []netip.Prefix, err error) {
	pods, podErr := ParseRanges("cluster_cidr", r.PodRange(d))
	services, serviceErr := ParseRanges("service_cidr", r.ServiceRange(d))
	return pods, services, errors.Join(podErr, serviceErr, CheckDisjoint("pod range", pods, "service range", services))
}

// ParseRanges reads networks with commas or spaces between them. name is the setting, for errors.
func ParseRanges(name, text string) ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for part := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		prefix, err := netip.ParsePrefix(part)
		if err != nil {
			return nil, runner.Hint(fmt.Errorf("%s %q is not a network", name, part), "write it like 10.42.0.0/16")
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, nil
}

// CheckDisjoint refuses every pair of ranges that overlap. The names are like "pod range".
func CheckDisjoint(name string, ranges []netip.Prefix, otherName string, others []netip.Prefix) error {
	var findings []error
	for _, r := range ranges {
		for _, other := range others {
			if r.Overlaps(other) {
				findings = append(findings, runner.Hint(fmt.Errorf("the %s %s overlaps the %s %s", name, r, otherName, other),
					"choose ranges that share no address"))
			}
		}
	}
	return errors.Join(findings...)
}

// CheckRanges refuses a range that would hide a network which the host uses. name is like "pod range".
//
// What the cluster's own network made does not count: anything on a CNI's links and, on a host
// that has such links, routes to parts of the range through other nodes. Nor do default routes,
// the two halves of one that VPNs add, or a route to exactly the range, which is there to serve it.
func (n Network) CheckRanges(name string, ranges []netip.Prefix) error {
	member := slices.ContainsFunc(n.Links, func(l Link) bool { return IsPodLink(l.Name) })
	var findings []error
	for _, r := range ranges {
		var reported []netip.Prefix
		report := func(network netip.Prefix, link string) {
			if r.Overlaps(network) && !IsPodLink(link) && !slices.Contains(reported, network) {
				reported = append(reported, network)
				findings = append(findings, runner.Hint(fmt.Errorf("the %s %s overlaps the host's network %s on %s", name, r, network, link),
					"choose a %s that none of the nodes' networks use", name))
			}
		}
		for _, a := range n.Addresses {
			report(a.Prefix.Masked(), a.Link)
		}
		for _, route := range n.Routes {
			// A node has no bridge until its first pod.
			toOtherNode := (member || route.Protocol == podRouteProtocol) && route.Via.IsValid() && route.To.Bits() > r.Bits()
			if route.To.Bits() > 1 && route.Link != "" && route.Link != "lo" && route.To != r && !toOtherNode {
				report(route.To, route.Link)
			}
		}
	}
	return errors.Join(findings...)
}
