// Package repositories holds the modules that tell apt and dnf where packages come from.
package repositories

import (
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("apt_repository", "Keeps a line in apt's one-line source lists, or out of them.", planAptRepository).PlansAhead().
			Returning("repo, state, sources_added, sources_removed"),
		runner.NewModule("deb822_repository", "Keeps a .sources file for apt, and its key.", planDeb822).PlansAhead().
			Returning("dest, repo, key_filename", hostfs.DescribedKeys),
		runner.NewModule("apt_key", "Adds a signing key to apt's keyrings, or removes it. It needs neither gpg nor apt-key.", planAptKey).PlansAhead().
			Returning(aptKeyValues{}),
		runner.NewModule("yum_repository", "Keeps a repository in a .repo file for dnf, or out of it.", planYumRepository).PlansAhead().Returning("repo, state"),
		runner.NewModule("rpm_key", "Imports a signing key into rpm's database, or removes it.", planRPMKey).PlansAhead(),
	}
}
