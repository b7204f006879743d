package prepare

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/packages"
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
	_, _, err := a.Prefixes(a.Distribution)
	return errors.Join(append(findings, err)...)
}

// member reports whether the host is a node of a cluster already.
func (h host) member() bool {
	_, isNode := h.kubernetes.Node()
	return isNode
}

// step is one part of the preparation: what it reads, and what it makes of that.
type step struct {
	wanted bool
	survey func(*host)
	plan   func(*draft, host)
}

// steps are those that the arguments ask for, in the order of their changes.
func (a prepareArgs) steps() []step {
	return slices.DeleteFunc([]step{
		{a.Hostname != "" || a.Domain != "", surveyNames, a.planNames},
		{a.Timezone != "", a.surveyTimezone, a.planTimezone},
		{a.Locale != "", surveyLocale, a.planLocale},
		{a.TimeSync, surveyClock, planClock},
		{a.SwapOff, surveySwap, planSwap},
		{true, a.surveyKernel, a.planKernel},
		{true, surveyNeighbours, a.planNeighbours},
		{a.Longhorn, surveyLonghorn, a.planLonghorn},
		{a.DockerSocket, surveyDockerSocket, a.planDockerSocket},
	}, func(s step) bool { return !s.wanted })
}

func (a prepareArgs) read(ctx context.Context, h runner.Reader) (host, error) {
	found := newHost()
	found.Units(found.units, slices.Concat(neighbourUnits, firewallUnits)...)
	batch.Ask(&found.Reads, &found.kubernetes, cluster.DetectCommand(), cluster.ParseDetected)
	batch.Ask(&found.Reads, &found.packages, packages.List(), packages.Parse)
	for _, s := range a.steps() {
		s.survey(found)
	}
	surveyCgroup(found)
	if a.Firewall != noFirewall {
		surveyFirewall(found)
	}
	if err := found.Run(ctx, h); err != nil || (!a.TimeSync || found.synchronized()) && len(found.says["swap"]) == 0 {
		return *found, err
	}
	// systemd searches its folders for each unit that it lacks, so these wait until they matter.
	var further batch.Reads
	further.Units(found.units, slices.Concat(timeDaemons, swapUnits)...)
	return *found, further.Run(ctx, h)
}

func (a prepareArgs) decide(found host) (d *draft, rebootNeeded bool) {
	d = &draft{files: found.files}
	for _, s := range a.steps() {
		s.plan(d, found)
	}
	return d, planMemoryCgroup(d, found)
}

type prepareValues struct {
	// RebootNeeded stays true until the host has booted with the memory cgroup.
	RebootNeeded bool `yaml:"reboot_needed"`
	Member       bool `yaml:"member"`
}

func planPrepare(ctx context.Context, h runner.Reader, a prepareArgs) (runner.Plan, error) {
	host, err := runner.Recent(ctx, h, fmt.Sprint(a), func() (host, error) { return a.read(ctx, h) })
	if err != nil {
		return runner.Plan{}, err
	}
	d, rebootNeeded := a.decide(host)
	later := d.Changes
	d.Changes = nil
	d.PlanTrust(ctx, h, false) // a package's source may need the CAs
	d.Add(later...)
	if a.Firewall != noFirewall {
		if policy, err := a.readPolicy(ctx, h, host); !d.Failed(err) {
			a.planFirewall(d, host, policy)
		}
	}
	return d.plan(h, prepareValues{rebootNeeded, host.member()})
}
