package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// software is the changes that put programs and their files on a host, and start nothing.
type software struct {
	changes []runner.Change
	// touched lists the services that must restart to see them.
	touched map[string]bool
	// hasKubeadm means that the right kubeadm is there before any change.
	hasKubeadm bool
	// newKubelet is held back in an upgrade, until kubeadm has done its part.
	newKubelet []runner.Change
	// newProgram means that a service's own program is among the changes.
	newProgram bool
}

func (s *software) add(service string, changes ...runner.Change) {
	s.changes = append(s.changes, changes...)
	if len(changes) > 0 && service != "" {
		s.touched[service] = true
	}
}

const presentScript = `for program; do if command -v "$program" >/dev/null; then echo "$program"; fi; done`

func (n *node) planSoftware(ctx context.Context, h runner.Reader) (*software, error) {
	programs := []string{"ip", "iptables", "conntrack", "flock", packagedContainerd}
	foreignTools, err := foreignToolsCommand(h)
	if err != nil {
		return nil, err
	}
	for _, component := range componentNames {
		programs = append(programs, componentRelease(component, versions.Version{}, platform{}).program)
	}
	results, err := h.ReadAll(ctx, runner.Command{Args: []string{"uname", "-m"}}, runner.Command{Args: []string{"getconf", "GNU_LIBC_VERSION"}},
		runner.Command{Script: presentScript, Args: programs}, units.Show(containerd, kubelet), runner.Command{Args: []string{"test", "-e", egressFile}},
		foreignTools, runner.Command{Args: []string{"test", "-e", crictlConfigFile}})
	if err != nil {
		return nil, err
	}
	arch, err := artifact.Architecture(results[0].Stdout)
	if err != nil {
		return nil, err
	}
	if arch == "arm" {
		return nil, runner.Hint(errors.New("Kubernetes publishes no kubelet for 32-bit Arm"), "install a 64-bit system, or use k3s") //nolint:staticcheck // a proper name
	}
	host, present := platform{arch, hasOldLibc(results[1].Stdout)}, strings.Fields(results[2].Stdout)
	states, err := units.Parse(results[3], containerd, kubelet)
	if err != nil {
		return nil, err
	}
	if own := binDir + "/containerd"; n.args.ContainerdSource == fromPackage && slices.Contains(present, own) {
		return nil, runner.Hint(fmt.Errorf("containerd_source is package, but %s would hide the package's programs", own),
			"remove that release and %s/containerd.service, or set containerd_source to release", unitDir)
	}

	s := &software{touched: map[string]bool{}}
	if err := n.planTrust(ctx, h, s, results[4].Exit == 0); err != nil {
		return nil, err
	}
	if err := errors.Join(n.planPackages(ctx, h, s, present), n.planReleases(ctx, h, s, host, present, strings.Fields(results[5].Stdout))); err != nil {
		return nil, err
	}
	if err := n.planServiceFiles(ctx, h, s, present, results[6].Exit == 0); err != nil {
		return nil, err
	}
	if len(s.touched) > 0 || states[0].NeedsReload || states[1].NeedsReload {
		s.add("", units.DaemonReload())
	}
	for _, state := range states {
		if state.Masked() {
			return nil, runner.Hint(fmt.Errorf("%s is masked", state.Name), "run systemctl unmask %s on the host", state.Name)
		} else if !state.Enabled() {
			s.add("", units.Enable(state.Name))
		}
	}
	return s, nil
}

func (n *node) planPackages(ctx context.Context, h runner.Reader, s *software, present []string) error {
	needed := map[string]bool{"ip": true, "iptables": true, "flock": true,
		"conntrack":        n.version.Minor < 32, // later releases neither run it nor check for it
		packagedContainerd: n.args.ContainerdSource == fromPackage}
	var db packages.Database
	var missing []string
	for _, need := range []struct{ program, apt, rpm string }{
		{"ip", "iproute2", "iproute"}, {"iptables", "iptables", "iptables"}, {"flock", "util-linux", "util-linux"},
		{"conntrack", "conntrack", "conntrack-tools"}, {packagedContainerd, "containerd", "containerd"},
	} {
		if !needed[need.program] || slices.Contains(present, need.program) {
			continue
		}
		if len(missing) == 0 {
			var err error
			if db, err = packages.Read(ctx, h); err != nil {
				return err
			}
		}
		if db.Manager == packages.Apt {
			missing = append(missing, need.apt)
		} else {
			missing = append(missing, need.rpm)
		}
	}
	changes, err := db.Install(missing...)
	s.add("", changes...)
	return err
}

func (n *node) planReleases(ctx context.Context, h runner.Reader, s *software, host platform, present, foreign []string) error {
	var findings []error
	install := func(name string, r release) (inPlace bool) {
		var changes []runner.Change
		var err error
		if r.unpack == nil {
			changes, err = n.args.Binary(ctx, h, r.file, r.program)
		} else {
			changes, err = n.args.Tarball(ctx, h, r.file, *r.unpack)
		}
		if name != containerd && name != kubelet {
			name = ""
		}
		s.newProgram = s.newProgram || name != "" && len(changes) > 0
		if name == kubelet && n.upgrading() {
			s.newKubelet = changes
		} else {
			s.add(name, changes...)
		}
		findings = append(findings, err)
		return err == nil && len(changes) == 0
	}
	for _, r := range n.releases(host) {
		if n.leavesForeign(r, foreign) {
			continue
		}
		if !slices.Contains(componentNames, r.name) || !n.keeps(r.name, present) {
			inPlace := install(r.name, r.release)
			s.hasKubeadm = s.hasKubeadm || r.name == "kubeadm" && inPlace
		}
	}
	return errors.Join(findings...)
}

type namedRelease struct {
	name string
	release
}

// releases are all that a new node gets, in the order of their installation.
func (n *node) releases(host platform) (all []namedRelease) {
	fromRelease := n.args.ContainerdSource != fromPackage
	wanted := map[string]bool{"containerd": fromRelease, "runc": fromRelease, "cni-plugins": true, "crictl": n.args.Crictl, "nerdctl": n.args.Nerdctl}
	for _, component := range componentNames {
		if wanted[component] {
			all = append(all, namedRelease{component, componentRelease(component, n.componentVersion(component), host)})
		}
	}
	for _, program := range []string{"kubeadm", kubelet, "kubectl"} {
		if program != "kubectl" || n.isServer() {
			all = append(all, namedRelease{program, kubernetesRelease(program, n.version, host.arch)})
		}
	}
	return all
}

// keeps reports whether the node has a component that is not pinned, which a newer default must not replace.
// Only crictl moves with Kubernetes.
func (n *node) keeps(component string, present []string) bool {
	return n.have.established() && n.args.pins()[component] == "" && (component != "crictl" || !n.upgrading()) &&
		slices.Contains(present, componentRelease(component, versions.Version{}, platform{}).program)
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

func (n *node) planServiceFiles(ctx context.Context, h runner.Reader, s *software, present []string, hasCrictlConfig bool) error {
	configure := func(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
		return n.planContainerdConfig(ctx, h, n.keeps("containerd", present))
	}
	// Only kubeadm can say whether the settings are valid, and which pause image goes with it.
	if s.hasKubeadm {
		changes, err := configure(ctx, h)
		if err != nil {
			return err
		}
		s.add(containerd, changes...)
	} else {
		s.add(containerd, steps.Later("write "+containerdConfigFile, configure))
	}
	dropIn, err := n.kubeletDocument()
	if err != nil {
		return err
	}
	var tools []hostfs.Want
	if n.args.Crictl && !hasCrictlConfig {
		tools = append(tools, hostfs.TextFile(crictlConfigFile, "runtime-endpoint: "+criSocket+"\n", "0644"))
	}
	for _, files := range []struct {
		service string
		wants   []hostfs.Want
	}{{containerd, n.containerdUnitFiles()}, {kubelet, kubeletFiles(dropIn, n.args.KubeletArgs)}, {"", append(tools, n.policyFiles()...)}} {
		if len(files.wants) == 0 {
			continue
		}
		changes, err := hostfs.Ensure(ctx, h, files.wants...)
		if err != nil {
			return err
		}
		s.add(files.service, changes...)
	}
	return nil
}
