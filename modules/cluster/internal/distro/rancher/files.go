package rancher

import (
	"errors"
	"path"
	"strings"

	"github.com/BurntSushi/toml"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
)

// write plans a file. kind is the input that it is to the service, or "".
func (n *node) write(kind, path, text string, mode hostfs.Mode) {
	n.writeFile(kind, hostfs.TextFile(path, text, mode), "", "")
}

// writeFile is write for any file. The diff of a secret one shows before and after.
func (n *node) writeFile(kind string, file hostfs.File, before, after string) {
	changes, err := file.Changes(n.infos[file.Path])
	if err == nil && !file.Holds(n.infos[file.Path]) {
		if file.Secret {
			changes[0].Before, changes[0].After = before, after
		}
		n.unitChanged = n.unitChanged || kind == "unit"
	}
	if kind != "" {
		n.inputs[file.Path] = units.Input{Kind: kind, Digest: file.Content.SHA256}
	}
	n.draft.Take(changes, err)
}

// remove plans the removal of an input. shown is what its diff shows.
func (n *node) remove(info hostfs.Info, shown string) {
	changes, err := hostfs.Absent{Path: info.Path}.Changes(info)
	for i := range changes {
		changes[i].Before, changes[i].After = shown, ""
	}
	delete(n.inputs, info.Path)
	n.draft.Take(changes, err)
}

func (n *node) unitPath() string { return "/etc/systemd/system/" + n.host.unit.Name + ".service" }

func (n *node) dropInPath() string { return n.unitPath() + ".d/runner.conf" }

func (n *node) recorderPath() string { return n.product.traits.ConfigDir + "/record-start.sh" }

// ownPaths are the files that may be ours, to be read in one round trip.
func (n *node) ownPaths() []string {
	return append(n.product.places(n.dataDir).Paths(), n.host.ownConfig().name, n.next.text("private-registry"), n.unitPath(), n.dropInPath(), n.recorderPath(),
		n.egressPath(), n.egressDropInPath())
}

func (n *node) planConfig(own source) {
	content, shown, err := configText(own.entries)
	_, oldShown, oldErr := configText(n.host.ownConfig().entries)
	if n.draft.Failed(errors.Join(err, oldErr)) || len(own.entries) == 0 && !n.infos[own.name].Exists() {
		return
	}
	kind := "drop-in"
	if own.name == n.host.configFile {
		kind = "config"
	}
	n.writeFile(kind, hostfs.SecretFile(own.name, content), oldShown, shown)
}

// planRecorder has systemd note what the service starts with. A drop-in does that for any unit, ours or not.
func (n *node) planRecorder() {
	script := recorderScript(n.host.unit.Name, n.host.configFile, n.next.text("private-registry"), n.dataDir, n.recordedPolicies())
	// First of all changes: if the run is cut short, the drop-in shows that a restart is due.
	later := n.draft.Changes
	n.draft.Changes = nil
	n.write("", n.recorderPath(), script, "0644")
	n.write("unit", n.dropInPath(), marker+"[Service]\nExecStartPre=-/bin/sh "+n.recorderPath()+"\n", "0644")
	n.draft.Add(later...)
}

func (n *node) planReload() {
	if n.unitChanged || n.host.unit.NeedsReload || !n.host.unit.Exists() {
		n.draft.Add(units.DaemonReload())
	}
}

// isStubTemplate recognizes what some GPU tools leave. Since a template replaces the built-in
// one, this one starts containerd without any of the distribution's settings.
func isStubTemplate(content string) bool {
	var keys map[string]any
	if _, err := toml.Decode(content, &keys); err != nil || strings.Contains(content, "{{") {
		return false
	}
	_, imports := keys["imports"].([]any)
	return imports && keys["version"] == int64(2) && len(keys) == 2
}

func (n *node) planTemplates() {
	for _, template := range n.machine.templates {
		if !isStubTemplate(template.Content) {
			continue
		}
		n.h.Warn("%s holds only imports and version = 2, which hides all of the containerd settings of %s; it is removed from %s, and kept there as %[1]s.before-runner",
			path.Base(template.Path), n.product.name(), path.Dir(template.Path))
		n.draft.Add(hostcmd.Change("keep a copy of "+template.Path, "cp", "-p", "--", template.Path, template.Path+".before-runner"))
		n.remove(hostfs.Info{Path: template.Path, Kind: hostfs.Regular}, template.Content)
	}
}
