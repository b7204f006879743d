// Package firewall holds the modules that set single rules. node_prepare manages a node's whole policy.
package firewall

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("iptables", "Keeps a rule, a chain or a policy in the running kernel. It saves nothing for the next boot.", planIptables).PlansAhead().
			Returning("ip_version, table, chain, flush, rule, state, chain_management"),
		runner.NewModule("ufw", "Keeps a rule of UFW's, sets a default or the logging, or turns it on or off.", planUFW).PlansAhead().
			WithAliases("community.general.ufw"),
		runner.NewModule("firewalld", "Keeps a setting of a firewalld zone, or the zone itself.", planFirewalld).PlansAhead().
			WithAliases("ansible.posix.firewalld"),
	}
}
