package cni

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const clusterPool = "cluster-pool"

// family names one address family's settings, in the chart and in the ConfigMap.
type family struct {
	name string // "ipv4"
	// The chart's defaults.
	enabled  bool
	pool     string
	maskSize int
}

var families = []family{{"ipv4", true, "10.0.0.0/8", 24}, {"ipv6", false, "fd00::/104", 120}}

func (f family) poolPath() string { return "ipam.operator.clusterPoolIP" + f.name[2:] + "PodCIDRList" }
func (f family) maskPath() string { return "ipam.operator.clusterPoolIP" + f.name[2:] + "MaskSize" }

func (f family) of(ranges []netip.Prefix) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(ranges), func(r netip.Prefix) bool { return r.Addr().Is4() != (f.name == "ipv4") })
}

// ipam is how pods get their addresses.
type ipam struct {
	mode string
	// pools and maskSizes, by family, are set only in cluster-pool mode.
	pools     []netip.Prefix
	maskSizes map[string]string
}

// ipamOf reads what the chart makes of values.
func ipamOf(values helm.Values) (ipam, error) {
	setting := func(path string, standard any) string {
		if v, _ := values.Get(path); v != nil {
			return strings.Trim(fmt.Sprint(v), "[]")
		}
		return fmt.Sprint(standard)
	}
	result := ipam{mode: setting("ipam.mode", clusterPool), maskSizes: map[string]string{}}
	for _, f := range families {
		if result.mode != clusterPool || setting(f.name+".enabled", f.enabled) != "true" {
			continue
		}
		pools, err := cluster.ParseRanges(f.poolPath(), setting(f.poolPath(), f.pool))
		if err != nil {
			return ipam{}, err
		}
		result.pools, result.maskSizes[f.name] = append(result.pools, pools...), setting(f.maskPath(), f.maskSize)
	}
	return result, nil
}

// podRanges is cluster_cidr or the distribution's default. Validate has checked the text.
func (s situation) podRanges() []netip.Prefix {
	ranges, _, _ := s.args.Prefixes(s.distribution)
	return ranges
}

// freshIPAM always names the pool, because the chart's own covers the service range and many LANs.
func (s situation) freshIPAM() helm.Values {
	v, mode := helm.Values{}, cmp.Or(s.args.IPAMMode, s.distribution.Traits().CiliumIPAM, clusterPool)
	v.Set("ipam.mode", mode)
	if given, has := s.given().Get("ipam.mode"); has {
		mode = fmt.Sprint(given)
	}
	for _, f := range families {
		ranges := f.of(s.podRanges())
		if enabled := len(ranges) > 0; enabled != f.enabled {
			v.Set(f.name+".enabled", enabled)
		}
		if len(ranges) > 0 && mode == clusterPool {
			v.Set(f.poolPath(), value.From(lists.Strings(ranges)))
		}
	}
	return v
}

// nameDefaultPools spells out the chart's pool for a family that helm_values turns on without one,
// since the next run reads it back from the cluster and would take it for a change.
func nameDefaultPools(values helm.Values) {
	effective, _ := ipamOf(values) // checkIPAM reports a bad pool
	for _, f := range families {
		if _, named := values.Get(f.poolPath()); !named && len(f.of(effective.pools)) > 0 {
			values.Set(f.poolPath(), []any{f.pool})
		}
	}
}

// ipamValues spells the running IPAM as freshIPAM would, so that a second run finds no difference.
func (r running) ipamValues() helm.Values {
	v := helm.Values{}
	if r.config == nil {
		return v
	}
	v.Set("ipam.mode", r.ipamMode())
	for _, f := range families {
		if enabled, err := strconv.ParseBool(r.config["enable-"+f.name]); err == nil && enabled != f.enabled {
			v.Set(f.name+".enabled", enabled)
		}
		if pools := strings.Fields(r.config["cluster-pool-"+f.name+"-cidr"]); len(pools) > 0 {
			v.Set(f.poolPath(), value.From(pools))
		}
		if size, err := strconv.Atoi(r.config["cluster-pool-"+f.name+"-mask-size"]); err == nil && size != f.maskSize {
			v.Set(f.maskPath(), size)
		}
	}
	return v
}

// checkIPAM refuses values that would take addresses from running pods or contradict the arguments,
// and warns about arguments that come too late.
func (s situation) checkIPAM(values helm.Values) (warnings []string, err error) {
	want, err := ipamOf(values)
	if err != nil {
		return nil, err
	}
	if s.running.config == nil {
		return nil, s.checkFreshIPAM(want)
	}
	have, err := ipamOf(s.running.ipamValues())
	if err != nil {
		return nil, fmt.Errorf("read ConfigMap %s: %w", configName, err)
	}
	if s.args.IPAMMode != "" && s.args.IPAMMode != have.mode {
		warnings = append(warnings, fmt.Sprintf("ipam_mode %s applies only to a fresh install; keeping the running %s", s.args.IPAMMode, have.mode))
	}
	if len(s.args.ClusterCIDR) > 0 && have.mode == clusterPool && !containsAll(want.pools, s.podRanges()) {
		warnings = append(warnings, fmt.Sprintf("cluster_cidr %s applies only to a fresh install; keeping the running pool %s", s.args.PodRange(""), rangesText(have.pools)))
	}
	if want.mode != have.mode {
		return warnings, runner.Hint(fmt.Errorf("helm_values would change the IPAM mode from %s to %s under running pods", have.mode, want.mode),
			"remove ipam.mode from helm_values; another mode takes a new cluster")
	}
	var findings []error
	for _, f := range families {
		before, after := f.of(have.pools), f.of(want.pools)
		if len(after) < len(before) || !slices.Equal(after[:len(before)], before) {
			findings = append(findings, runner.Hint(fmt.Errorf("helm_values would change the running pool %s to %s", rangesText(before), cmp.Or(rangesText(after), "none")),
				"list the running entries first in %s; new ones may follow them", f.poolPath()))
		} else if was, now := have.maskSizes[f.name], want.maskSizes[f.name]; was != "" && was != now {
			findings = append(findings, runner.Hint(fmt.Errorf("helm_values would change each node's share of the pool from /%s to /%s", was, now),
				"remove %s from helm_values", f.maskPath()))
		}
	}
	return warnings, errors.Join(findings...)
}

func (s situation) checkFreshIPAM(want ipam) error {
	if s.args.IPAMMode != "" && s.args.IPAMMode != want.mode {
		return runner.Hint(fmt.Errorf("helm_values sets ipam.mode to %s, but ipam_mode is %s", want.mode, s.args.IPAMMode), "set it in one place")
	}
	if len(s.args.ClusterCIDR) > 0 && want.mode == clusterPool && !containsAll(want.pools, s.podRanges()) {
		return runner.Hint(fmt.Errorf("helm_values sets the pool to %s, but cluster_cidr is %s", rangesText(want.pools), s.args.PodRange("")), "set it in one place")
	}
	return nil
}

// checkPodRanges returns the ranges that pods will use, split into those that are new and those
// that run already, and refuses new ones that cannot work.
func (s situation) checkPodRanges(values helm.Values) (added, inUse []netip.Prefix, err error) {
	want, err := ipamOf(values)
	if err != nil {
		return nil, nil, nil // checkIPAM has reported it
	}
	if s.running.config != nil {
		have, _ := ipamOf(s.running.ipamValues())
		inUse = have.pools
	} else if want.mode == "kubernetes" {
		added = s.podRanges()
	}
	var findings []error
	for i, pool := range want.pools {
		if slices.Contains(inUse, pool) {
			continue
		}
		added = append(added, pool)
		findings = append(findings, cluster.CheckDisjoint("pod range", []netip.Prefix{pool}, "pod range", want.pools[:i]))
		for _, f := range families {
			if size, err := strconv.Atoi(want.maskSizes[f.name]); err == nil && len(f.of([]netip.Prefix{pool})) > 0 && pool.Bits() > size {
				findings = append(findings, runner.Hint(fmt.Errorf("the pod range %s is smaller than the /%d that each node gets", pool, size), "choose a larger range"))
			}
		}
	}
	_, services, _ := s.args.Prefixes(s.distribution)
	return added, inUse, errors.Join(append(findings, cluster.CheckDisjoint("pod range", added, "service range", services))...)
}

func containsAll(all, some []netip.Prefix) bool {
	return !slices.ContainsFunc(some, func(r netip.Prefix) bool { return !slices.Contains(all, r) })
}

func rangesText(ranges []netip.Prefix) string { return lists.Join(ranges, " ") }
