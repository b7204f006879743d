// Package prepare holds the modules that check and prepare a host for Kubernetes.
package prepare

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("residue_check", "Refuses a host that has Cilium's datapath left on it and no Kubernetes.", planResidueCheck).Returning(residueValues{}),
		runner.NewModule("btrfs_storage", "Keeps Kubernetes' data on Btrfs subvolumes, mounted by systemd. It formats nothing and never mounts over data.", planBtrfs).Returning(btrfsValues{}),
		runner.NewModule("os_patch", "Upgrades a node's packages with apt or dnf, except those of Kubernetes and its runtime, and says whether it needs a reboot.", planPatch).Returning(patchValues{}),
		runner.NewModule("node_prepare", "Makes a host fit for Kubernetes: swap, kernel modules, forwarding, the memory cgroup and the clock, and on request its name, time zone, locale, firewall and Longhorn's needs.", planPrepare).Returning(prepareValues{}),
	}
}
