// Package accounts holds the modules for a host's users and groups.
package accounts

import (
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("user", "Adds, changes or removes a user, with useradd and its kin.", planUser).PlansAhead().
			Returning(account{}, "name, state, force, remove, system, create_home, append, move_home, groups, password"),
		runner.NewModule("group", "Adds, changes or removes a group.", planGroup).PlansAhead().Returning(groupValues{}),
		runner.NewModule("authorized_key", "Keeps public keys in a user's authorized_keys, or out of it.", planAuthorizedKey).PlansAhead().
			Returning("user, key, state, keyfile, path, manage_dir, key_options, comment, exclusive, follow, validate_certs").
			WithAliases("ansible.posix.authorized_key"),
		runner.NewModule("known_hosts", "Keeps a host's key in a known_hosts file, or out of it.", planKnownHosts).PlansAhead().
			Returning("name, key, path, hash_host", hostfs.DescribedKeys),
		runner.NewModule("getent", "Reads a database such as passwd into the fact getent_DATABASE.", planGetent),
	}
}
