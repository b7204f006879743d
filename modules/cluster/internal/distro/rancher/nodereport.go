package rancher

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/units"
)

// nodeReport is what a service says of itself on its Node at each start: its flags, those of the
// configuration files included, and its own variables. Secrets are blanked out there.
type nodeReport struct {
	settings settings
	version  versions.Version
}

// rewritten lists the inputs that changed after a start which has no record. Installers write
// theirs afresh each time that they run, so this proves no difference.
func (n *node) rewritten() (paths []string) {
	if !n.host.serving() || n.host.started.Inputs != nil || n.machine.startedAt == 0 {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(n.machine.inputs)) {
		if n.machine.inputs[path].ChangedAt > n.machine.startedAt {
			paths = append(paths, path)
		}
	}
	return paths
}

// askNodeReport reads the Node only if a file was rewritten after the start. It is nil if no server answers.
func (n *node) askNodeReport(ctx context.Context) *nodeReport {
	if len(n.rewritten()) == 0 {
		return nil
	}
	own, _ := n.ownNode(ctx) // without it, every rewritten file counts as changed
	if own == nil {
		return nil
	}
	return parseNodeReport(n.product, own)
}

func parseNodeReport(p product, own *corev1.Node) *nodeReport {
	var words []string
	var variables map[string]string
	if json.Unmarshal([]byte(own.Annotations[p.traits.ArgsAnnotation]), &words) != nil ||
		json.Unmarshal([]byte(own.Annotations[p.name()+".io/node-env"]), &variables) != nil {
		return nil
	}
	const where = "its Node"
	started := host{product: p, launch: launch{units.Launch{Command: words, CommandFile: where, Environment: map[string]units.Variable{}}}}
	for name, value := range variables {
		started.launch.Environment[name] = units.Variable{Value: value, File: where}
	}
	return &nodeReport{started.settingsWith(nil), kubeapi.KubeletVersion(own)}
}

// differences compares only what a Node's report can tell. The binary sets data-dir for itself, and
// drops keys that it does not have.
func (a *nodeReport) differences(p product, now settings) []string {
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

// confirmedUnchanged lists the rewritten inputs that the Node's report shows to say what they said at the start.
func (n *node) confirmedUnchanged() []string {
	// Our drop-in is written only when a restart is due.
	if _, due := n.machine.inputs[n.dropInPath()]; due || n.nodeReport == nil || len(n.nodeReport.differences(n.product, n.host.settings)) > 0 {
		return nil
	}
	rewritten := n.rewritten()
	// The vendor's installer writes these two together, and restarts the service itself if they differ.
	reinstalled := slices.Contains(rewritten, n.unitPath()) && slices.Contains(rewritten, n.unitPath()+".env")
	return slices.DeleteFunc(rewritten, func(path string) bool {
		switch n.machine.inputs[path].Kind {
		case "config", "drop-in":
			return false
		case "binary":
			return n.nodeReport.version != n.host.onDisk
		case "unit", "environment":
			return n.host.setsOtherVariables(path) && (!reinstalled || path != n.unitPath()+".env")
		}
		return true
	})
}

// setsOtherVariables reports whether a file has variables that no Node's report shows, such as a proxy's.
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
	switch confirmed := n.confirmedUnchanged(); {
	case len(reasons) > 0 && n.nodeReport != nil && len(confirmed) == 0:
		return append(reasons, n.nodeReport.differences(n.product, n.next)...)
	case len(reasons) > 0:
		return append(reasons, differences(n.host.settings, n.next)...)
	case len(confirmed) > 0:
		n.h.Warn("%s started before the last write to %s; its Node reports the same settings, so it is not restarted", n.host.unit.Name, strings.Join(confirmed, ", "))
	}
	return reasons
}
