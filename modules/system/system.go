// Package system holds the modules for a host's services, packages, kernel and mounts.
package system

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("setup", "Gathers facts about the host.", planSetup).WithAliases("gather_facts"),
		runner.NewModule("systemd", "Starts, stops, enables or masks a systemd unit.", planSystemd).WithAliases("systemd_service"),
		runner.NewModule("service", "Starts, stops or enables a service, through systemd.", planService),
		runner.NewModule("package", "Installs or removes packages with apt or dnf, whichever the host has.", planPackage),
		runner.NewModule("apt", "Installs, upgrades or removes Debian packages.", planApt),
		runner.NewModule("dnf", "Installs, upgrades or removes RPM packages.", planDnf).WithAliases("yum", "dnf5"),
		runner.NewModule("sysctl", "Sets a kernel parameter, now and at boot.", planSysctl).WithAliases("ansible.posix.sysctl"),
		runner.NewModule("modprobe", "Loads or unloads a kernel module.", planModprobe).WithAliases("community.general.modprobe"),
		runner.NewModule("mount", "Mounts or unmounts a file system, and keeps its entry in fstab.", planMount).WithAliases("ansible.posix.mount"),
		runner.NewModule("reboot", "Reboots the host and waits until it is back.", planReboot),
	}
}
