package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const (
	cniBinDir        = "/opt/cni/bin"
	crictlConfigFile = "/etc/crictl.yaml"
)

// software is a node's plan. It begins with the changes that put binaries and their files on the host, and start nothing.
type software struct {
	installer.Draft
	// touched lists the services that must restart to see them.
	touched map[string]bool
	// hasKubeadm means that the right kubeadm is there before any change.
	hasKubeadm bool
	// newKubelet is held back in an upgrade, until kubeadm has done its part.
	newKubelet []runner.Change
	// newBinary means that a service's own binary is among the changes.
	newBinary bool
}

// touch notes that a service must restart, if its files have changed.
func (s *software) touch(service string, changed bool) {
	if changed {
		s.touched[service] = true
	}
}

const softwareScript = `echo "machine $(uname -m)"
echo "libc $(getconf GNU_LIBC_VERSION 2>/dev/null)"
for file in ` + egressFile + ` ` + crictlConfigFile + `; do [ ! -e "$file" ] || echo "present $file"; done
for binary; do if command -v "$binary" >/dev/null; then echo "present $binary"; fi; done`

func (n *node) planSoftware(ctx context.Context, h runner.Reader) (*software, error) {
	binaries := []string{"ip", "iptables", "conntrack", "flock", packagedContainerd}
	foreignTools, err := foreignToolsCommand(h)
	if err != nil {
		return nil, err
	}
	for _, component := range componentNames {
		binaries = append(binaries, componentRelease(component, versions.Version{}, platform{}).binary)
	}
	var reads batch.Reads
	var foreign string
	answers, states := batch.Answers{}, map[string]units.State{}
	reads.Answers(answers, runner.Command{Script: softwareScript, Args: binaries})
	reads.Units(states, containerd, kubelet)
	reads.Text(&foreign, foreignTools)
	if err := reads.Run(ctx, h); err != nil {
		return nil, err
	}
	arch, err := artifact.Architecture(answers.One("machine"))
	if err != nil {
		return nil, err
	}
	if arch == "arm" {
		return nil, runner.Hint(errors.New("Kubernetes publishes no kubelet for 32-bit Arm"), "install a 64-bit system, or use k3s") //nolint:staticcheck // a proper name
	}
	host, present := platform{arch, hasOldLibc(answers.One("libc"))}, answers["present"]
	if own := binDir + "/containerd"; n.args.ContainerdSource == fromPackage && slices.Contains(present, own) {
		return nil, runner.Hint(fmt.Errorf("containerd_source is package, but %s would hide the package's programs", own),
			"remove that release and %s/containerd.service, or set containerd_source to release", unitDir)
	}

	s := &software{touched: map[string]bool{}}
	n.egress = s.PlanTrust(ctx, h, slices.Contains(present, egressFile))
	n.planPackages(ctx, h, s, present)
	n.planReleases(ctx, h, s, host, present, strings.Fields(foreign))
	n.planServiceFiles(ctx, h, s, present)
	if len(s.touched) > 0 || states[containerd].NeedsReload || states[kubelet].NeedsReload {
		s.Add(units.DaemonReload())
	}
	for _, state := range []units.State{states[containerd], states[kubelet]} {
		if state.Masked() {
			s.Refuse("run systemctl unmask "+state.Name+" on the host", "%s is masked", state.Name)
		} else if !state.Enabled() {
			s.Add(units.Enable(state.Name))
		}
	}
	return s, s.Err
}

func (n *node) planPackages(ctx context.Context, h runner.Reader, s *software, present []string) {
	var apt, rpm []string
	need := func(needed bool, binary, aptName, rpmName string) {
		if needed && !slices.Contains(present, binary) {
			apt, rpm = append(apt, aptName), append(rpm, rpmName)
		}
	}
	need(true, "ip", "iproute2", "iproute")
	need(true, "iptables", "iptables", "iptables")
	need(true, "flock", "util-linux", "util-linux")
	need(n.version.Minor < 32, "conntrack", "conntrack", "conntrack-tools") // later releases neither run it nor check for it
	need(n.args.ContainerdSource == fromPackage, packagedContainerd, "containerd", "containerd")
	if apt == nil {
		return
	}
	switch db, err := packages.Read(ctx, h); {
	case s.Failed(err):
	case db.Manager == packages.Apt:
		s.Take(db.Install(apt...))
	default:
		s.Take(db.Install(rpm...))
	}
}

func (n *node) planReleases(ctx context.Context, h runner.Reader, s *software, host platform, present, foreign []string) {
	for _, r := range n.releases(host) {
		if n.leavesForeign(r, foreign) || slices.Contains(componentNames, r.name) && n.keeps(r.name, present) {
			continue
		}
		var changes []runner.Change
		var err error
		if r.unpack == nil {
			changes, err = n.args.Binary(ctx, h, r.file, r.binary)
		} else {
			changes, err = n.args.Tarball(ctx, h, r.file, *r.unpack)
		}
		isService := r.name == containerd || r.name == kubelet
		s.newBinary = s.newBinary || isService && len(changes) > 0
		s.hasKubeadm = s.hasKubeadm || r.name == "kubeadm" && err == nil && len(changes) == 0
		if r.name == kubelet && n.upgrading() {
			s.newKubelet, changes = changes, nil
		}
		s.touch(r.name, s.Take(changes, err) && isService)
	}
}

// releases are all that a new node gets, in the order of their installation.
func (n *node) releases(host platform) (all []release) {
	fromRelease := n.args.ContainerdSource != fromPackage
	wanted := map[string]bool{"containerd": fromRelease, "runc": fromRelease, "cni-plugins": true, "crictl": n.args.Crictl, "nerdctl": n.args.Nerdctl}
	for _, component := range componentNames {
		if wanted[component] {
			all = append(all, componentRelease(component, n.componentVersion(component), host))
		}
	}
	for _, binary := range []string{"kubeadm", kubelet, "kubectl"} {
		if binary != "kubectl" || n.isServer() {
			all = append(all, kubernetesRelease(binary, n.version, host.arch))
		}
	}
	return all
}

// keeps reports whether the node has a component that is not pinned, which a newer default must not replace.
// Only crictl moves with Kubernetes.
func (n *node) keeps(component string, present []string) bool {
	return n.have.established() && n.args.pins()[component] == "" && (component != "crictl" || !n.upgrading()) &&
		slices.Contains(present, componentRelease(component, versions.Version{}, platform{}).binary)
}

func (n *node) componentVersion(component string) versions.Version {
	if pinned, err := versions.Parse(n.args.pins()[component]); err == nil {
		return pinned
	}
	v := n.table.Components[component]
	if component == "crictl" && v.Line() != n.version.Line() { // it follows Kubernetes' minor versions
		return versions.Version{Major: n.version.Major, Minor: n.version.Minor}
	}
	return v
}

func (n *node) planServiceFiles(ctx context.Context, h runner.Reader, s *software, present []string) {
	configure := func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		return n.planContainerdConfig(ctx, h, n.keeps("containerd", present))
	}
	// Only kubeadm can say whether the settings are valid, and which pause image goes with it.
	if s.hasKubeadm {
		s.touch(containerd, s.Take(configure(ctx, h)))
	} else {
		s.Add(steps.Later("write "+containerdConfigFile, configure))
		s.touch(containerd, true)
	}
	s.touch(containerd, s.Take(hostfs.Ensure(ctx, h, n.containerdUnitFiles()...)))
	if dropIn, err := render(n.kubeletDocument()); !s.Failed(err) {
		s.touch(kubelet, s.Take(hostfs.Ensure(ctx, h, kubeletFiles(dropIn, n.args.KubeletArgs)...)))
	}
	var others []hostfs.Want
	if n.args.Crictl && !slices.Contains(present, crictlConfigFile) {
		others = append(others, hostfs.TextFile(crictlConfigFile, "runtime-endpoint: "+criSocket+"\n", "0644"))
	}
	for _, file := range slices.Sorted(maps.Keys(n.policies)) {
		others = append(others, hostfs.TextFile(file, n.policies[file], "0600"))
	}
	s.Take(hostfs.Ensure(ctx, h, others...))
}
