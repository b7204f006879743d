// Package accounts holds the modules for a host's users and groups.
package accounts

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("user", "Adds, changes or removes a user, with useradd and its kin. Returns uid, group, home, shell and comment.", planUser),
		runner.NewModule("group", "Adds, changes or removes a group. Returns gid.", planGroup),
		runner.NewModule("authorized_key", "Keeps public keys in a user's authorized_keys, or out of it.", planAuthorizedKey).
			WithAliases("ansible.posix.authorized_key"),
		runner.NewModule("known_hosts", "Keeps a host's key in a known_hosts file, or out of it.", planKnownHosts),
		runner.NewModule("getent", "Reads a database such as passwd into the fact getent_DATABASE.", planGetent),
	}
}
