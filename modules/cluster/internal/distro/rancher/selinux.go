package rancher

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const runtimeLabel = "container_runtime_exec_t"

// security is what SELinux and fapolicyd need before the service can start.
type security struct {
	files   []units.File
	policy  string // the package to install
	relabel bool
	warning string
}

// decideSecurity is told whether the binary is about to be replaced, and whether the host may reach upstream.
func decideSecurity(p product, m machine, newBinary, upstream bool) (security, error) {
	var s security
	if m.fapolicyd && p.packaged {
		rules := marker
		for _, dir := range []string{"/var/lib/rancher/", "/opt/cni/", "/run/k3s/", "/var/lib/kubelet/"} {
			rules += "allow perm=any all : dir=" + dir + "\n"
		}
		s.files = append(s.files, units.File{Path: "/etc/fapolicyd/rules.d/80-rke2.rules", Content: rules})
	}
	if m.selinux == "" {
		return s, nil
	}
	policy := p.name() + "-selinux"
	redHat := slices.ContainsFunc(m.osFamily, func(id string) bool { return id == "rhel" || id == "centos" || id == "fedora" })
	switch {
	case m.hasPolicy:
	case redHat:
		s.policy = policy
		if upstream {
			s.files = append(s.files, units.File{Path: "/etc/yum.repos.d/rancher-" + p.name() + "-common.repo", Content: policyRepository(p, m.osMajor)})
		}
	case m.selinux == "enforcing":
		return s, runner.Hint(fmt.Errorf("SELinux is enforcing, and the policy %s is missing", policy), "install it from https://rpm.rancher.io/%s first", p.name())
	default:
		s.warning = fmt.Sprintf("SELinux is permissive and the policy %s is missing; install it before enforcing", policy)
		return s, nil
	}
	s.relabel = newBinary || !strings.Contains(m.binaryLabel, runtimeLabel)
	return s, nil
}

// policyRepository uses the newest build for any release that has none of its own.
func policyRepository(p product, major int) string {
	if major != 7 && major != 8 {
		major = 9
	}
	return marker + fmt.Sprintf(`[rancher-%[1]s-common-stable]
name=Rancher %[1]s common (stable)
baseurl=https://rpm.rancher.io/%[1]s/stable/common/centos/%[2]d/noarch
enabled=1
gpgcheck=1
gpgkey=https://rpm.rancher.io/public.key
`, p.name(), major)
}

func (n *node) planSecurity(ctx context.Context) {
	if n.InstallMethod == "script" && n.ArtifactSource == "" {
		return // the vendor's installer does all this
	}
	s, err := decideSecurity(n.product, n.machine, n.needsRelease(), n.ArtifactSource == "")
	if n.draft.Failed(err); s.warning != "" {
		n.h.Warn("%s", s.warning)
	}
	for _, wanted := range s.files {
		file := hostfs.TextFile(wanted.Path, wanted.Content, "0644")
		info, err := file.Query().Ask(ctx, n.h)
		// The vendor's installer writes files of the same names, and those serve as well.
		if n.draft.Failed(err) || info.Exists() && !isOurs(info.Content) || file.Holds(info) {
			continue
		}
		n.draft.Take(file.Changes(info))
		if strings.HasPrefix(file.Path, "/etc/fapolicyd/") {
			n.draft.Add(hostcmd.Change("load fapolicyd's rules", "fagenrules", "--load"))
		}
	}
	if s.policy != "" {
		if installed, err := packages.Read(ctx, n.h); !n.draft.Failed(err) {
			n.draft.Take(installed.Install(s.policy))
		}
	}
	if s.relabel {
		n.draft.Add(hostcmd.Change("label "+n.binary+" for SELinux", "chcon", "-u", "system_u", "-r", "object_r", "-t", runtimeLabel, "--", n.binary))
	}
}
