package bridge

import (
	"fmt"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

func needsAction(name string) error {
	return diag.Hint(fmt.Errorf("%s needs an action plugin, and runner runs none", name),
		"use other modules for this step, or leave this playbook to ansible-playbook")
}

// CheckAction refuses a call whose work Ansible does in an action plugin, on the operator's machine. Some
// of those only hand the arguments to the module, unless a file has to be sent.
func (m *Module) CheckAction(given *value.Dict) error {
	has := func(name string) bool { v, _ := given.Get(name); return v != nil }
	remoteSource, _ := given.Get("remote_src")
	onHost, _ := value.Bool(remoteSource)
	onHost = onHost || !value.Literal(remoteSource) // asked again once it is known
	handsOn := !m.hasAction
	switch name := strings.TrimPrefix(m.Name, core+"."); {
	case name == "dnf":
		handsOn = true
	case name == "service":
		handsOn = !has("use")
	case name == "copy", name == "unarchive", name == "assemble", name == "ansible.posix.patch":
		handsOn = onHost && !has("content") && !has("creates")
	case name == "uri", strings.HasPrefix(name, "kubernetes.core."):
		handsOn = (onHost || !has("src")) && !has("template")
	}
	if m.hasAction && !handsOn {
		return needsAction(m.Name)
	}
	return nil
}

// Interrupts says whether a call would "reboot" the host, or "stop" or "restart" a service, and which.
func (m *Module) Interrupts(given *value.Dict) (verb, unit string) {
	switch _, short := splitName(m.Name); short {
	case "systemd", "systemd_service", "service", "sysvinit":
	case "reboot", "shutdown":
		return "reboot", ""
	default:
		return "", ""
	}
	for _, name := range []string{"name", "service", "unit"} {
		if v, _ := given.Get(name); v != nil {
			unit = strings.TrimSuffix(value.Text(v), ".service")
		}
	}
	state, _ := given.Get("state")
	return map[string]string{"stopped": "stop", "restarted": "restart"}[value.Text(state)], unit
}
