package rancher

import (
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// adopted reports whether the node was set up by other means. One of ours has its name in our file.
func (o *host) adopted() bool {
	return o.established() && merge(nil, o.ownConfig()).text("node-name") == ""
}

// identityFacts give later tasks the name and the address that the node has, where the inventory
// sets none and the default would be another. Without them nothing would find, drain or label its Node.
func (n *node) identityFacts() any {
	if !n.host.established() || len(n.self.Addresses) == 0 {
		return nil
	}
	facts := &value.Dict{}
	if name := n.registeredName(); n.NodeName == "" && name != n.self.Name {
		facts.Set("node_name", name)
	}
	if address := n.host.settings.text("node-ip"); n.NodeIP == "" && n.host.adopted() && address != "" && address != n.self.NodeIP() {
		facts.Set("node_ip", address)
	}
	if facts.Len() == 0 {
		return nil
	}
	return facts
}

// withoutImpliedNames spares an adopted server a restart for its own name or address, which it
// puts in its certificate unasked.
func (n *node) withoutImpliedNames(wanted desiredSettings) desiredSettings {
	certificate := certs.Leaf(n.host.data.servingCert)
	if !n.host.adopted() || certificate == nil {
		return wanted
	}
	own := append(strings.Split(n.self.NodeIP(), ","), n.registeredName())
	written := merge(nil, n.host.ownConfig()).items("tls-san")
	var rest desiredSettings
	for _, want := range wanted {
		rest.set(want.key, slices.DeleteFunc(slices.Clone(want.values), func(name string) bool {
			return want.key == "tls-san" && slices.Contains(own, name) && !slices.Contains(written, name) && certificate.VerifyHostname(name) == nil
		})...)
	}
	return rest
}

// settingsIn names the flags and variables that these files give the service.
func (l launch) settingsIn(files ...string) (names []string) {
	if slices.Contains(files, l.CommandFile) {
		for _, flag := range l.flags().entries {
			names = append(names, "--"+flag.key)
		}
	}
	for name, v := range l.Environment {
		if slices.Contains(files, v.File) {
			names = append(names, name)
		}
	}
	return lists.Union(names)
}

// checkInstallerKeeps refuses to let k3s' installer write a unit and environment afresh that hold settings.
func checkInstallerKeeps(o *host) error {
	unit := "/etc/systemd/system/" + o.unit.Name + ".service"
	lost := o.launch.settingsIn(unit, unit+".env")
	if len(lost) == 0 {
		return nil
	}
	return runner.Hint(fmt.Errorf("the vendor's installer would rewrite %s and its environment file, losing %s", unit, strings.Join(lost, ", ")),
		"leave install_method at artifact, which changes neither; or move those to %s and /etc/default/%s", o.configFile, o.unit.Name)
}

// checkReleaseKeeps is the same for a release that brings its own unit and environment file.
func checkReleaseKeeps(o *host, prefix string) error {
	if !o.product.packaged {
		return nil
	}
	shipped := prefix + "/lib/systemd/system/" + o.unit.Name
	unit := shipped + ".service"
	if prefix != "/usr/local" && prefix != "/usr" {
		unit = "/etc/systemd/system/" + o.unit.Name + ".service"
	}
	lost := slices.DeleteFunc(o.launch.settingsIn(unit, shipped+".env"), func(name string) bool { return name == "HOME" })
	if len(lost) == 0 {
		return nil
	}
	return runner.Hint(fmt.Errorf("the release would replace %s and %s.env, losing %s", unit, shipped, strings.Join(lost, ", ")),
		"move flags to %s, and variables to /etc/default/%s", o.configFile, o.unit.Name)
}
