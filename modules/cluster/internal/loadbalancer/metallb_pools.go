package loadbalancer

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/internal/ipaddr"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

const (
	metalGroup        = "metallb.io"
	poolKind          = "IPAddressPool"
	advertisementKind = "L2Advertisement"
)

type pool struct {
	Name       string   `yaml:"name" default:"default" doc:"What a Service asks for in its annotation metallb.io/address-pool."`
	Addresses  []string `yaml:"addresses" required:"true" doc:"Each like 192.0.2.200-192.0.2.220, 192.0.2.192/27 or 192.0.2.200."`
	AutoAssign bool     `yaml:"auto_assign" default:"true" doc:"Serve Services that ask for no pool."`
	Interfaces []string `yaml:"interfaces" doc:"The links to announce on. Default: all."`
}

// span is the addresses from first to last.
type span struct{ first, last netip.Addr }

func spanOf(network netip.Prefix) span {
	return span{network.Masked().Addr(), ipaddr.Value{Prefix: network}.Last()}
}

func parseSpan(text string) (span, error) {
	if network, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil && !network.Addr().Is4In6() {
		return spanOf(network), nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := netip.ParseAddr(strings.TrimSpace(from))
	last, lastErr := netip.ParseAddr(strings.TrimSpace(to))
	s := span{first.Unmap(), last.Unmap()}
	if firstErr != nil || lastErr != nil || s.first.Is4() != s.last.Is4() || s.last.Less(s.first) || first.Zone()+last.Zone() != "" {
		return span{}, runner.Hint(fmt.Errorf("%q is not a range of addresses", text), "write it like 192.0.2.200-192.0.2.220 or 192.0.2.192/27")
	}
	return s, nil
}

// String is a form that MetalLB reads, which a lone address is not.
func (s span) String() string { return s.first.String() + "-" + s.last.String() }

func (s span) holds(address netip.Addr) bool { return s.overlaps(span{address, address}) }

// Every IPv4 address sorts before every IPv6 one, so the families never overlap.
func (s span) overlaps(other span) bool {
	return !s.last.Less(other.first) && !other.last.Less(s.first)
}

// claim is a span and whose it is, such as "the address 192.0.2.11 of cp1".
type claim struct {
	span
	owner string
}

// claims lists the pools' spans, and refuses those that are malformed or overlap.
func claims(pools []pool) ([]claim, error) {
	var all []claim
	var findings []error
	for i, p := range pools {
		if problems := validation.IsDNS1123Subdomain(p.Name); len(problems) > 0 {
			findings = append(findings, runner.Hint(fmt.Errorf("%q cannot name a pool", p.Name), "use lower-case letters, digits and dashes"))
		} else if slices.ContainsFunc(pools[:i], func(earlier pool) bool { return earlier.Name == p.Name }) {
			findings = append(findings, runner.Hint(fmt.Errorf("two pools are named %s", p.Name), "give each its own name"))
		}
		if len(p.Addresses) == 0 {
			findings = append(findings, fmt.Errorf("pool %s has no addresses", p.Name))
		}
		for _, text := range p.Addresses {
			s, err := parseSpan(text)
			if err != nil {
				findings = append(findings, fmt.Errorf("pool %s: %w", p.Name, err))
				continue
			}
			own := claim{s, fmt.Sprintf("pool %s (%s)", p.Name, text)}
			findings, all = append(findings, checkFree([]claim{own}, all)), append(all, own)
		}
	}
	return all, errors.Join(findings...)
}

func checkFree(pools, taken []claim) error {
	var findings []error
	for _, p := range pools {
		for _, other := range taken {
			if !p.overlaps(other.span) {
				continue
			}
			verb := "overlaps"
			if other.first == other.last {
				verb = "holds"
			}
			findings = append(findings, runner.Hint(fmt.Errorf("%s %s %s", p.owner, verb, other.owner), "give the pool only addresses that nothing else uses"))
		}
	}
	return errors.Join(findings...)
}

// poolObjects gives each pool an advertisement of its own name.
func poolObjects(pools []pool) (documents []manifests.Fields) {
	add := func(kind, name string, spec manifests.Fields) {
		documents = append(documents, manifests.New(metalGroup+"/v1beta1", manifests.Ref{Kind: kind, Namespace: metalNamespace, Name: name},
			manifests.Fields{"metadata": manifests.Fields{"labels": manifests.Fields{managedByLabel: kubeapi.FieldManager}}, "spec": spec}))
	}
	for _, p := range pools {
		var addresses []string
		for _, text := range p.Addresses {
			s, _ := parseSpan(text) // Validate has checked it
			addresses = append(addresses, s.String())
		}
		add(poolKind, p.Name, manifests.Fields{"addresses": addresses, "autoAssign": p.AutoAssign})
		advertisement := manifests.Fields{"ipAddressPools": []string{p.Name}}
		if len(p.Interfaces) > 0 {
			advertisement["interfaces"] = p.Interfaces
		}
		add(advertisementKind, p.Name, advertisement)
	}
	return documents
}
