// Package factname relates a fact's key in ansible_facts to the name of its variable.
package factname

import "strings"

const prefix = "ansible_"

// Local is the one fact whose key keeps its prefix.
const Local = "ansible_local"

// Lacking are the keys of the facts that Ansible gathers on Linux and runner does not.
var Lacking = []string{"lvm", "selinux_python_present", "system_capabilities", "system_capabilities_enforced"}

// Variable is the name of a fact's variable.
func Variable(key string) string {
	if key == Local {
		return key
	}
	return prefix + key
}

// Key is the key of the fact that a variable stands for, if its name can be a fact's.
func Key(variable string) (string, bool) {
	if variable == Local {
		return variable, true
	}
	return strings.CutPrefix(variable, prefix)
}
