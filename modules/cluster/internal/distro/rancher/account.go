package rancher

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/units"
)

// account is what a service says of itself on its Node at each start: its flags, those of the
// configuration files included, and its own variables. Secrets are blanked out there.
type account struct {
	settings settings
	version  versions.Version
}

// rewritten lists the inputs that changed after a start which has no record. Installers write
// theirs afresh each time that they run, so this proves no difference.
func (n *node) rewritten() (paths []string) {
	if !n.host.serving() || n.host.started.inputs != nil || n.machine.startedAt == 0 {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(n.machine.inputs)) {
		if n.machine.inputs[path].changedAt > n.machine.startedAt {
			paths = append(paths, path)
		}
	}
	return paths
}

// askAccount asks only where it decides or explains a restart, and is nil if no server can say.
func (n *node) askAccount(ctx context.Context) *account {
	if len(n.rewritten()) == 0 {
		return nil
	}
	columns := fmt.Sprintf(`--output=jsonpath={.status.nodeInfo.kubeletVersion}{"\n"}{.metadata.annotations.%[1]s\.io/node-args}{"\n"}`+
		`{.metadata.annotations.%[1]s\.io/node-env}`, n.product.name())
	for _, s := range append(peers{{name: n.host.name, reader: n.h, host: n.host}}, n.peers...).withAPI().serving() {
		if text, err := s.api().get(ctx, "node", n.registeredName(), columns); err == nil {
			return parseAccount(n.product, text)
		}
	}
	return nil
}

func parseAccount(p product, text string) *account {
	var words []string
	var variables map[string]string
	lines := strings.SplitN(text, "\n", 3)
	if len(lines) < 3 || json.Unmarshal([]byte(lines[1]), &words) != nil || json.Unmarshal([]byte(lines[2]), &variables) != nil {
		return nil
	}
	const where = "its Node"
	started := host{product: p, launch: launch{units.Launch{Command: words, CommandFile: where, Environment: map[string]units.Variable{}}}}
	for name, value := range variables {
		started.launch.Environment[name] = units.Variable{Value: value, File: where}
	}
	version, _ := versions.Find(lines[0]) // zero until the kubelet has reported
	return &account{started.settingsWith(nil), version}
}

// differences compares only what an account can tell. The program sets data-dir for itself, and
// drops keys that it does not have.
func (a *account) differences(p product, now settings) []string {
	told := func(s settings) settings {
		s = maps.Clone(s)
		maps.DeleteFunc(s, func(key string, _ setting) bool {
			known := slices.Contains(slices.Concat(agentKeys, serverKeys), key) && !slices.Contains(p.lacks, key)
			return key == "data-dir" || slices.Contains(secretKeys, key) || !known && a.settings[key].source == ""
		})
		return s
	}
	return differences(told(a.settings), told(now))
}

// vouchedFor lists the rewritten inputs that the account shows to say what they said at the start.
func (n *node) vouchedFor() []string {
	// Our drop-in is written only when a restart is due.
	if _, due := n.machine.inputs[n.dropInPath()]; due || n.account == nil || len(n.account.differences(n.product, n.host.settings)) > 0 {
		return nil
	}
	rewritten := n.rewritten()
	// The vendor's installer writes these two together, and restarts the service itself if they differ.
	reinstalled := slices.Contains(rewritten, n.unitPath()) && slices.Contains(rewritten, n.unitPath()+".env")
	return slices.DeleteFunc(rewritten, func(path string) bool {
		switch n.machine.inputs[path].kind {
		case "config", "drop-in":
			return false
		case "binary":
			return n.account.version != n.host.onDisk
		case "unit", "environment":
			return n.host.setsOtherVariables(path) && (!reinstalled || path != n.unitPath()+".env")
		}
		return true
	})
}

// setsOtherVariables reports whether a file has variables that no account shows, such as a proxy's.
func (o *host) setsOtherVariables(path string) bool {
	for name, v := range o.launch.Environment {
		if v.File == path && name != "HOME" && !strings.HasPrefix(name, o.product.variable("")) {
			return true
		}
	}
	return false
}

// explain adds to the reasons for a restart the settings that it changes.
func (n *node) explain(reasons []string) []string {
	switch vouched := n.vouchedFor(); {
	case len(reasons) > 0 && n.account != nil && len(vouched) == 0:
		return append(reasons, n.account.differences(n.product, n.next)...)
	case len(reasons) > 0:
		return append(reasons, differences(n.host.settings, n.next)...)
	case len(vouched) > 0:
		n.h.Warn("%s started before the last write to %s; its Node reports the same settings, so it is not restarted", n.host.unit.Name, strings.Join(vouched, ", "))
	}
	return reasons
}
