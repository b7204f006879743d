package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

const (
	toolkitPackage = "nvidia-container-toolkit"
	fabricManager  = "nvidia-fabricmanager"
	// oldestBranch is the first whose packages have the names used here.
	oldestBranch = 580
	// The subnet manager reaches the switches through an InfiniBand driver that older kernels lack.
	oldestFabricKernel = "5.17"
)

// needs is what a host lacks.
type needs struct {
	// driver is zero when the host keeps the one that it has.
	driver driver
	// selector is the package (apt) or module stream (dnf) that holds the driver to its branch.
	selector string
	// beforeDriver are the kernel's headers, which must be there when the driver is built.
	beforeDriver, packages []string
	// fabric means that Fabric Manager must run, and fabricPackages are its possible names if it must be installed.
	fabric         bool
	fabricPackages []string
}

func (a prepareArgs) decide(h host) (n needs, warnings []string, err error) {
	if len(h.gpus) == 0 {
		return n, nil, runner.Hint(errors.New("the host has no NVIDIA GPU on its PCI bus"), "take gpu off this host, or pass the GPU through to it")
	}
	if h.runtime == "" {
		n.packages = h.packages.Missing(toolkitPackage)
	}
	if !a.Setup {
		if h.running == "" {
			warnings = append(warnings, "no NVIDIA driver works on this host, and gpu_setup is off")
		}
		return n, warnings, nil
	}
	branch := branchOf(h.installed)
	if h.installed == "" {
		branch = cmp.Or(a.DriverBranch, h.defaultBranch())
		if n.driver, err = h.chooseDriver(branch); err != nil {
			return n, nil, err
		}
		n.addDriver(h)
	} else if err := h.check(driver{branch, h.openModules}); err != nil && h.running == "" { // one that works was someone's choice
		return n, nil, err
	} else if a.DriverBranch != 0 && a.DriverBranch != branch {
		warnings = append(warnings, fmt.Sprintf("gpu_driver_branch %d applies only to a host without a driver; keeping %s", a.DriverBranch, h.installed))
	}
	if h.running != "" && h.running != h.installed {
		return n, append(warnings, fmt.Sprintf("driver %s runs and %s is installed: reboot the host, and run this again", h.running, h.installed)), nil
	}
	return n, warnings, n.addFabric(h, branch)
}

// defaultBranch has long-term support. NVIDIA does not build it for Debian 13.
func (h host) defaultBranch() int {
	if strings.HasPrefix(h.platform(), "debian13/") && !h.gpus[0].needsProprietary() {
		return 590
	}
	return lastLegacyBranch
}

func (n *needs) addDriver(h host) {
	name, stream := "cuda-drivers", "dkms"
	if n.driver.open {
		name, stream = "nvidia-open", "open"
	}
	n.packages = append(n.packages, name)
	n.selector, n.beforeDriver = fmt.Sprintf("nvidia-driver-pinning-%d", n.driver.branch), []string{"linux-headers-" + h.kernel}
	if h.packages.Manager != packages.Apt {
		n.selector, n.beforeDriver = fmt.Sprintf("nvidia-driver:%d-%s", n.driver.branch, stream), []string{"kernel-devel-" + h.kernel, "dkms"}
	}
}

func (n *needs) addFabric(h host, branch int) error {
	if n.fabric = h.needsFabricManager(); !n.fabric {
		return nil
	}
	names := []string{fabricManager, fmt.Sprintf("%s-%d", fabricManager, branch), "nvidia-fabric-manager"}
	n.fabricPackages = names
	for _, name := range names {
		for _, p := range h.packages.Find(name) {
			if p.Installed() && isBuildOf(p.Version, h.installed) {
				n.fabricPackages = nil
			}
		}
	}
	if !h.needsSubnetManager() {
		return nil
	}
	library := "libibumad3"
	if h.packages.Manager != packages.Apt {
		library = "libibumad"
	}
	n.packages = append(n.packages, h.packages.Missing("nvlsm", "infiniband-diags", library)...)
	if release, _, _ := strings.Cut(h.kernel, "-"); packages.CompareVersions(release, oldestFabricKernel) < 0 && !h.isRHEL() {
		return runner.Hint(fmt.Errorf("kernel %s is too old for an HGX B200 or B300, which needs %s", h.kernel, oldestFabricKernel), "upgrade the kernel and reboot")
	}
	return nil
}

// isBuildOf reports whether a package's version, such as 3:580.95.05-1.el9, is of a driver's.
func isBuildOf(packageVersion, driverVersion string) bool {
	version, _, _ := strings.Cut(packageVersion[strings.Index(packageVersion, ":")+1:], "-")
	return driverVersion != "" && version == driverVersion
}

func (n needs) installs() bool { return len(n.packages)+len(n.fabricPackages) > 0 }
