package lab

import (
	"fmt"
	"strings"
)

// Inventory is a YAML inventory that logs in as user: root, ops or pw. It lists the given hosts, or else all.
func (l *Lab) Inventory(user string, hosts ...*Host) string {
	if len(hosts) == 0 {
		hosts = l.Hosts
	}
	return "all:\n  vars:\n" + indent(4, l.ConnectionVars(user)) + indent(2, hostList(hosts))
}

// ClusterInventory logs in as ops, with the first hosts in the group servers and the rest in
// agents. vars is a YAML block mapping, not indented, for all hosts.
func (l *Lab) ClusterInventory(servers int, vars string) string {
	return l.ClusterInventoryOf(l.Hosts[:servers], l.Hosts[servers:], vars)
}

// ClusterInventoryOf is ClusterInventory for some of the lab's hosts.
func (l *Lab) ClusterInventoryOf(servers, agents []*Host, vars string) string {
	return "all:\n  vars:\n" + indent(4, l.ConnectionVars("ops")+vars) +
		"  children:\n    servers:\n" + indent(6, hostList(servers)) +
		"    agents:\n" + indent(6, hostList(agents))
}

// ConnectionVars is the YAML block mapping that an inventory needs to log in as user.
func (l *Lab) ConnectionVars(user string) string {
	return fmt.Sprintf("ansible_user: %s\nansible_ssh_private_key_file: %s\nansible_ssh_common_args: -o UserKnownHostsFile=%s\n",
		user, l.KeyFile, l.KnownHostsFile)
}

func hostList(hosts []*Host) string {
	list := "hosts:\n"
	for _, h := range hosts {
		list += fmt.Sprintf("  %s: {ansible_host: %s}\n", h.Name, h.Address)
	}
	return list
}

func indent(spaces int, text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(strings.Repeat(" ", spaces) + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}
