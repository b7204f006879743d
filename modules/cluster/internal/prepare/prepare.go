package prepare

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/internal/recent"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/kernel"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type prepareArgs struct {
	Distribution cluster.DistributionName `yaml:"distribution" doc:"What the host will run. firewall and docker_socket need it."`
	CNI          string                   `yaml:"cni" default:"cilium" doc:"The cluster's network: cilium, calico, builtin or none."`
	ClusterCIDR  []string                 `yaml:"cluster_cidr" doc:"The pod ranges. An IPv6 one turns on IPv6 forwarding. Default: the distribution's."`

	Hostname string `yaml:"hostname" doc:"The host's name. A full name whose first label is this one is kept. Default: leave it."`
	Domain   string `yaml:"domain" doc:"The domain for the host's line in /etc/hosts."`
	Timezone string `yaml:"timezone" doc:"A time zone, such as Europe/Berlin. Default: leave it."`
	Locale   string `yaml:"locale" doc:"The system's locale, such as en_GB.UTF-8. Default: leave it."`
	TimeSync bool   `yaml:"time_sync" default:"true" doc:"Start chrony, or else systemd-timesyncd, if nothing keeps the clock."`

	SwapOff bool                    `yaml:"swap_off" default:"true" doc:"Turn swap off, now and at boot."`
	Modules []string                `yaml:"modules" doc:"Kernel modules to load beside br_netfilter and overlay."`
	Sysctls map[string]kernel.Value `yaml:"sysctls" doc:"Kernel parameters to set beside those for forwarding."`

	Longhorn     bool `yaml:"longhorn" doc:"Install what Longhorn needs: iSCSI, an NFS client, cryptsetup and a multipath blacklist."`
	Btrfs        bool `yaml:"btrfs" doc:"Longhorn's data is going to be on Btrfs, which earns a warning."`
	DockerSocket bool `yaml:"docker_socket" doc:"Link /run/docker.sock to containerd's socket."`

	DrainedReboot bool `yaml:"drained_reboot" doc:"The playbook drains a cluster member before it reboots for the memory cgroup. Otherwise the variable prepare_reboot_members is refused."`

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
	return cluster.ParseRanges("cluster_cidr", cmp.Or(strings.Join(a.ClusterCIDR, ","), a.Distribution.Traits().PodRange))
}

// host is all that node_prepare reads.
type host struct {
	says       answers
	files      files
	units      map[string]units.State
	packages   packages.Database
	modules    map[string]kernel.ModuleState
	parameters map[string]kernel.Value
	kubernetes cluster.Installations
}

// member reports whether the host is a node of a cluster already.
func (h host) member() bool {
	return slices.ContainsFunc(h.kubernetes, func(in cluster.Installation) bool { return in.Role != "" })
}

func (a prepareArgs) read(ctx context.Context, h runner.Reader) (host, error) {
	found := host{says: answers{}, files: files{}, units: map[string]units.State{}}
	var s survey
	s.requireRoot()
	names := slices.Concat(neighbourUnits, firewallUnits)
	if a.Longhorn {
		names = append(names, longhornUnits...)
	}
	s.units(found.units, names...)
	s.kubernetes(&found.kubernetes)
	ask(&s, &found.packages, packages.List(), packages.Parse)
	for _, want := range []func(*survey, *host){
		a.surveyNames, a.surveyRegion, a.surveyClock, a.surveySwap, a.surveyKernel, surveyCgroup,
		surveyNeighbours, a.surveyLonghorn, a.surveyDockerSocket, a.surveyFirewall,
	} {
		want(&s, &found)
	}
	if err := s.run(ctx, h); err != nil || !a.clockAdrift(found) && len(found.says["swap"]) == 0 {
		return found, err
	}
	// systemd searches its folders for each unit that it lacks, so these wait until they matter.
	var further survey
	further.units(found.units, slices.Concat(timeDaemons, swapUnits)...)
	return found, further.run(ctx, h)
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
	host, err := a.read(recent.WillDo(ctx), h)
	if err != nil {
		return runner.Plan{}, err
	}
	d, rebootNeeded := a.decide(host)
	if rebootNeeded && host.member() && !a.DrainedReboot {
		d.take(nil, refuseUndrainedReboot(h))
	}
	// A package's source may need the authorities.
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

func refuseUndrainedReboot(h runner.Reader) error {
	var requested bool
	if _, err := h.Var("prepare_reboot_members", &requested); err != nil || !requested {
		return err
	}
	return runner.Hint(errors.New("prepare_reboot_members is set, but this playbook would reboot the node without a drain"),
		"leave that variable out, and afterwards run reboot.yaml --limit %s; or update site.yaml and its roles", h.Name())
}
