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

// plannedFile is a file to write, with the texts that its diff shows if it is secret.
type plannedFile struct {
	hostfs.File
	before, after string
}

func secretFile(path, content, before, after string) plannedFile {
	return plannedFile{hostfs.SecretFile(path, content), before, after}
}

func publicFile(path, content string) plannedFile {
	return plannedFile{File: hostfs.TextFile(path, content, "0644")}
}

// write plans a file. kind is the input that it is to the service, or "".
func (n *node) write(kind string, file plannedFile, info hostfs.Info) error {
	changes, err := file.Changes(info)
	if err != nil {
		return err
	}
	if !file.Holds(info) {
		if file.Secret {
			changes[0].Before, changes[0].After = file.before, file.after
		}
		n.unitChanged = n.unitChanged || kind == "unit"
	}
	if kind != "" {
		n.inputs[file.Path] = units.Input{Kind: kind, Digest: file.Content.SHA256}
	}
	n.changes.Add(changes...)
	return nil
}

// remove plans the removal of an input. shown is what its diff shows.
func (n *node) remove(info hostfs.Info, shown string) error {
	changes, err := hostfs.Absent{Path: info.Path}.Changes(info)
	for i := range changes {
		changes[i].Before, changes[i].After = shown, ""
	}
	delete(n.inputs, info.Path)
	n.changes.Add(changes...)
	return err
}

func (n *node) unitPath() string { return "/etc/systemd/system/" + n.host.unit.Name + ".service" }

func (n *node) dropInPath() string { return n.unitPath() + ".d/runner.conf" }

func (n *node) recorderPath() string { return n.product.traits.ConfigDir + "/record-start.sh" }

// ownPaths are the files that may be ours, to be read in one round trip.
func (n *node) ownPaths() []string {
	return append(n.product.places(n.dataDir).Paths(), n.host.ownConfig().name, n.next.text("private-registry"), n.unitPath(), n.dropInPath(), n.recorderPath(),
		n.egressPath(), n.egressDropInPath())
}

func (n *node) planConfig(own source) error {
	info, old := n.infos[own.name], n.host.ownConfig()
	content, shown, err := configText(own.entries)
	_, oldShown, oldErr := configText(old.entries)
	if err := errors.Join(err, oldErr); err != nil || len(own.entries) == 0 && !info.Exists() {
		return err
	}
	kind := "drop-in"
	if own.name == n.host.configFile {
		kind = "config"
	}
	return n.write(kind, secretFile(own.name, content, oldShown, shown), info)
}

// planRecorder has systemd note what the service starts with. A drop-in does that for any unit, ours or not.
func (n *node) planRecorder() error {
	script := recorderScript(n.host.unit.Name, n.host.configFile, n.next.text("private-registry"), n.dataDir, n.recordedPolicies())
	dropIn := marker + "[Service]\nExecStartPre=-/bin/sh " + n.recorderPath() + "\n"
	// First of all changes: if the run is cut short, the drop-in shows that a restart is due.
	later := n.changes
	n.changes = nil
	err := errors.Join(n.write("", publicFile(n.recorderPath(), script), n.infos[n.recorderPath()]),
		n.write("unit", publicFile(n.dropInPath(), dropIn), n.infos[n.dropInPath()]))
	n.changes.Add(later...)
	return err
}

func (n *node) planReload() {
	if n.unitChanged || n.host.unit.NeedsReload || !n.host.unit.Exists() {
		n.changes.Add(units.DaemonReload())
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

func (n *node) planTemplates() error {
	for _, template := range n.machine.templates {
		if !isStubTemplate(template.Content) {
			continue
		}
		n.h.Warn("%s holds only imports and version = 2, which hides all of the containerd settings of %s; it is removed from %s, and kept there as %[1]s.before-runner",
			path.Base(template.Path), n.product.name(), path.Dir(template.Path))
		n.changes.Add(hostcmd.Change("keep a copy of "+template.Path, "cp", "-p", "--", template.Path, template.Path+".before-runner"))
		if err := n.remove(hostfs.Info{Path: template.Path, Kind: hostfs.Regular}, template.Content); err != nil {
			return err
		}
	}
	return nil
}
