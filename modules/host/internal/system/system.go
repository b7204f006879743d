// Package system holds the modules for a host's services, packages, kernel and mounts.
package system

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("setup", "Gathers facts about the host.", planSetup).WithAliases("gather_facts"),
		runner.NewModule("systemd", "Starts, stops, enables or masks a systemd unit.", planSystemd).PlansAhead().Returning(unitValues{}).WithAliases("systemd_service"),
		runner.NewModule("service", "Starts, stops or enables a service, through systemd.", planService).PlansAhead().Returning(unitValues{}),
		runner.NewModule("package", "Installs or removes packages with apt, dnf or pacman, whichever the host has, and takes its arguments.", planPackage).PlansAhead().
			Returning(aptValues{}, dnfValues{}, pacmanValues{}),
		runner.NewModule("apt", "Installs, upgrades or removes Debian packages.", planApt).PlansAhead().Returning(aptValues{}),
		runner.NewModule("dnf", "Installs, upgrades or removes RPM packages.", planDnf).PlansAhead().Returning(dnfValues{}).WithAliases("yum", "dnf5"),
		runner.NewModule("sysctl", "Sets a kernel parameter, now and at boot.", planSysctl).PlansAhead().WithAliases("ansible.posix.sysctl"),
		runner.NewModule("modprobe", "Loads or unloads a kernel module.", planModprobe).PlansAhead().Returning("name, state, params").WithAliases("community.general.modprobe"),
		runner.NewModule("mount", "Mounts or unmounts a file system, and keeps its entry in fstab.", planMount).PlansAhead().
			Returning("name, src, fstype, opts, dump, passno, fstab, backup_file, boot").WithAliases("ansible.posix.mount"),
		runner.NewModule("service_facts", "Sets the fact services: the name, state, status and source of each.", planServiceFacts),
		runner.NewModule("package_facts", "Sets the fact packages: a list of the installed versions of each.", planPackageFacts),
		runner.NewModule("pacman", "Installs, upgrades or removes Arch Linux packages.", planPacman).PlansAhead().Returning(pacmanValues{}).WithAliases("community.general.pacman"),
		runner.NewModule("dpkg_selections", "Puts a Debian package on hold, or takes it off.", planDpkgSelections).PlansAhead().Returning("before, after"),
		runner.NewModule("alternatives", "Chooses the program behind a generic name, with update-alternatives.", planAlternatives).PlansAhead().
			WithAliases("community.general.alternatives"),
		runner.NewModule("hostname", "Sets the host's name, now and at boot. It leaves /etc/hosts alone.", planHostname).Returning("name"),
		runner.NewModule("timezone", "Sets the host's time zone.", planTimezone).WithAliases("community.general.timezone"),
		runner.NewModule("selinux", "Sets SELinux's mode and policy, now and at boot.", planSELinux).
			Returning("configfile, policy, state, reboot_required").WithAliases("ansible.posix.selinux"),
		runner.NewModule("cron", "Keeps a job or a variable in a crontab. jobs and envs list the names in it.", planCron).PlansAhead().
			Returning("jobs, envs, state, cron_file, backup_file"),
		runner.NewModule("wait_for_connection", "Waits until the host can be logged in to. Check mode skips it.", planWaitForConnection).
			Returning("elapsed"),
		runner.NewModule("reboot", "Reboots the host and waits until it is back.", planReboot).Returning(rebootValues{}),
	}
}
