package loadbalancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

const (
	vipRepository = "ghcr.io/kube-vip/kube-vip"
	leaveToOthers = "if something else moves the address between the servers, set kube_vip to false"
)

// oldestVIP is the first that calls the prefix length vip_subnet.
var oldestVIP = versions.Version{Minor: 9}

type vipArgs struct {
	needs.Sources
	Distribution cluster.DistributionName `var:"distribution" required:"true"`
	APIVIP       string                   `var:"api_vip" required:"true"`
	cluster.VIPSpec
	Bootstrap bool `yaml:"founding" doc:"Only do what must come before kubeadm bootstraps the cluster on this host."`
}

func (a vipArgs) Validate() error {
	vip, err := cluster.ParseVIP(a.APIVIP)
	if err == nil && (!vip.IsGlobalUnicast() || vip.Zone() != "") {
		err = runner.Hint(fmt.Errorf("api_vip %q is not an address that a host can have", a.APIVIP), "write it like 192.0.2.10")
	}
	switch version, versionErr := versions.Parse(a.Version); {
	case a.Version == "":
	case a.Image != "":
		return errors.Join(err, errors.New("give version or image, not both"))
	case versionErr != nil:
		return errors.Join(err, fmt.Errorf("the version of kube-vip: %w", versionErr))
	case version.Compare(oldestVIP) < 0:
		return errors.Join(err, runner.Hint(fmt.Errorf("kube-vip %s is too old", version), "ask for %s or newer", oldestVIP))
	}
	return err
}

// vipTask is one run of the module on one server.
type vipTask struct {
	vipArgs
	h       runner.Reader
	traits  cluster.Traits
	address netip.Addr
	table   versions.Table
	// servers includes self.
	servers []cluster.Machine
	self    cluster.Machine
}

func planVIP(ctx context.Context, h runner.Reader, a vipArgs) (runner.Plan, error) {
	traits := a.Distribution.Traits()
	static := traits.VIPManifest != ""
	if a.Bootstrap && !static || !cluster.ServerRoleOf(h, h.Name()).RunsAPI() {
		return runner.Plan{}, nil
	}
	hosts := cluster.APIServers(h)
	at := slices.Index(hosts, h.Name())
	if at < 0 {
		return runner.Plan{}, runner.Hint(fmt.Errorf("%s is not in the group %s", h.Name(), cluster.Servers), "run kube_vip on the servers")
	}
	t := vipTask{vipArgs: a, h: h, traits: traits, servers: cluster.ReadMachines(ctx, h, hosts)}
	t.self = t.servers[at]
	t.address, _ = cluster.ParseVIP(a.APIVIP) // Validate has checked it
	var err error
	if t.table, err = a.Versions.Table(ctx, h); err != nil || t.self.Unread != nil {
		return runner.Plan{}, cmp.Or(err, t.self.Unread)
	}
	if static {
		return t.planStaticPod(ctx)
	}
	return t.planDaemonSet(ctx)
}

// settings are for this task's pod. running is the pod of any server, or nil.
func (t vipTask) settings(ctx context.Context, running *corev1.PodSpec) (vipSettings, error) {
	s := vipSettings{address: t.address, image: t.Image}
	if running != nil {
		if held := manifests.Variable(running.Containers, "address"); held != t.address.String() {
			return s, runner.Hint(fmt.Errorf("api_vip is %s, but kube-vip holds %s, through which the nodes reach the API", t.address, held), "put api_vip back")
		}
		if t.Image+t.Version == "" {
			s.image = running.Containers[0].Image
			if err := images.RefuseUnbundled(ctx, t.h, t.Artifacts, s.image); err != nil {
				return s, err
			}
		}
	}
	if s.image == "" {
		version, err := t.table.Keep("kube-vip", t.Version, versions.Version{})
		if err != nil {
			return s, err
		}
		s.image = vipRepository + ":" + version.String()
	}
	if version, err := versions.Parse(manifests.ImageTag(s.image)); err == nil {
		cluster.Warn(t.h, t.table.Faults("kube-vip", version))
	}
	return s, nil
}
