package prepare

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type prepareArgs struct {
	Distribution cluster.DistributionName `var:"distribution"`
	CNI          string                   `var:"cni"`
	cluster.Ranges
	cluster.PrepareSpec

	Btrfs bool `yaml:"btrfs" derive:"default_btrfs" doc:"Longhorn's data is going to be on Btrfs, which earns a warning. Default: whether btrfs_storage is set, without btrfs_subvolumes."`

	firewallArgs
}

func (a prepareArgs) Validate() error {
	findings := []error{a.checkNames(), a.checkRegion(), a.checkFirewall()}
	if a.Distribution == "" && (a.Firewall != noFirewall || a.DockerSocket) {
		findings = append(findings, errors.New("firewall and docker_socket need distribution"))
	}
	for _, name := range a.Modules {
		findings = append(findings, kernel.CheckModuleName(name))
	}
	for name := range a.Sysctls {
		findings = append(findings, kernel.CheckParameterName(name))
	}
	_, err := a.podRanges()
	return errors.Join(append(findings, err)...)
}

func (a prepareArgs) podRanges() ([]netip.Prefix, error) {
	return cluster.ParseRanges("cluster_cidr", a.PodRange(a.Distribution))
}

// host is all that node_prepare reads.
type host struct {
	says       batch.Answers
	files      files
	units      map[string]units.State
	packages   packages.Database
	modules    map[string]kernel.ModuleState
	parameters map[string]kernel.Value
	kubernetes cluster.Installations
}

// member reports whether the host is a node of a cluster already.
func (h host) member() bool {
	_, isNode := h.kubernetes.Node()
	return isNode
}

func (a prepareArgs) read(ctx context.Context, h runner.Reader) (host, error) {
	found := host{says: batch.Answers{}, files: files{}, units: map[string]units.State{}}
	var s survey
	s.requireRoot()
	names := slices.Concat(neighbourUnits, firewallUnits)
	if a.Longhorn {
		names = append(names, longhornUnits...)
	}
	s.Units(found.units, names...)
	batch.Ask(&s.Reads, &found.kubernetes, cluster.DetectCommand(), cluster.ParseDetected)
	batch.Ask(&s.Reads, &found.packages, packages.List(), packages.Parse)
	for _, want := range []func(*survey, *host){
		a.surveyNames, a.surveyRegion, a.surveyClock, a.surveySwap, a.surveyKernel, surveyCgroup,
		surveyNeighbours, a.surveyLonghorn, a.surveyDockerSocket, a.surveyFirewall,
	} {
		want(&s, &found)
	}
	if err := s.Run(ctx, h); err != nil || !a.clockUnsynchronized(found) && len(found.says["swap"]) == 0 {
		return found, err
	}
	// systemd searches its folders for each unit that it lacks, so these wait until they matter.
	var further survey
	further.Units(found.units, slices.Concat(timeDaemons, swapUnits)...)
	return found, further.Run(ctx, h)
}

func (a prepareArgs) decide(found host) (d *draft, rebootNeeded bool) {
	d = &draft{files: found.files}
	for _, step := range []func(*draft, host){
		a.planNames, a.planTimezone, a.planLocale, a.planClock, a.planSwap, a.planKernel,
		a.planNeighbours, a.planLonghorn, a.planDockerSocket,
	} {
		step(d, found)
	}
	return d, planMemoryCgroup(d, found)
}

type prepareValues struct {
	// RebootNeeded stays true until the host has booted with the memory cgroup.
	RebootNeeded bool `yaml:"reboot_needed"`
	Member       bool `yaml:"member"`
}

func planPrepare(ctx context.Context, h runner.Reader, a prepareArgs) (runner.Plan, error) {
	host, err := a.read(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	d, rebootNeeded := a.decide(host)
	// A package's source may need the CAs.
	settings, err := egress.Read(ctx, h)
	if d.take(nil, err); len(settings.Authorities) > 0 {
		trust, err := settings.PlanTrust(ctx, h)
		d.changes = append(trust, d.changes...)
		d.take(nil, err)
	}
	if a.Firewall != noFirewall {
		policy, err := a.readPolicy(ctx, h, host)
		if d.take(nil, err); err == nil {
			a.planFirewall(d, host, policy)
		}
	}
	return d.plan(h, prepareValues{rebootNeeded, host.member()})
}
