package rancher

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

const (
	markerStart = "# Managed by runner, format "
	marker      = markerStart + "1. Changes made here are overwritten.\n"
	hidden      = "(hidden)"
)

func isOurs(content string) bool { return strings.HasPrefix(content, markerStart) }

// checkFormat refuses a file of ours that a later release wrote.
func checkFormat(path, content string) error {
	if isOurs(content) && !strings.HasPrefix(content, markerStart+"1.") {
		return runner.Hint(fmt.Errorf("%s was written by a newer runner, in a format that this one does not know", path), "upgrade runner")
	}
	return nil
}

// ownConfig is the one file that holds our settings: config.yaml, or a drop-in where somebody
// else wrote that, or set the node up with drop-ins, which would override it. Everybody else's
// sources stay as they are.
func (o *host) ownConfig() source {
	name, dropIn := o.configFile, o.configFile+".d/50-runner.yaml"
	if content, exists := o.files[name]; !isOurs(content) && (exists || isOurs(o.files[dropIn]) || o.established() && len(o.configs) > 0) {
		name = dropIn
	}
	if at := slices.IndexFunc(o.configs, func(s source) bool { return s.name == name }); at >= 0 {
		return o.configs[at]
	}
	return source{name: name}
}

// configPlan is our file as it should be, and the settings that result.
type configPlan struct {
	own      source
	next     settings
	warnings []string
}

// reconcile writes down only the desired settings that other sources do not fulfil already, and refuses
// one that another source would override.
func reconcile(o *host, wanted desiredSettings) (configPlan, error) {
	plan := configPlan{own: source{name: o.ownConfig().name}}
	others := o.foreignConfigs()
	theirs, ours := o.settingsWith(others), merge(nil, o.ownConfig())
	for _, want := range wanted {
		if want.values = toWrite(theirs, ours, want); len(want.values) > 0 {
			want.appends = isList(want.key) && plan.own.name != o.configFile
			plan.own.entries = append(plan.own.entries, want)
		}
	}
	plan.next = o.settingsWith(append(others, plan.own))
	var findings []error
	for _, want := range wanted {
		if !slices.ContainsFunc(plan.own.entries, func(e entry) bool { return e.key == want.key }) {
			continue
		}
		asked := desiredSettings{want}.settings(o.product)
		switch key := want.key; {
		case len(unfulfilled(plan.next, want)) > 0:
			findings = append(findings, runner.Hint(fmt.Errorf("%s should be %s, but is %s %s, which overrides %s",
				key, asked.shown(key), plan.next.shown(key), plan.next.origin(key), plan.own.name),
				"remove it there, or make the inventory say the same"))
		case key == "token" && plan.next.text("token-file") != "":
			findings = append(findings, runner.Hint(fmt.Errorf("the token comes from %s, as set %s", plan.next.text("token-file"), plan.next.origin("token-file")),
				"remove token-file there, so that the cluster's token can be set"))
		case !isList(key) && theirs[key].source != "" && o.settings.text(key) != asked.text(key):
			plan.warnings = append(plan.warnings, fmt.Sprintf("%s becomes %s; it was %s %s", key, asked.shown(key), theirs.shown(key), theirs.origin(key)))
		case isComponentArg(key):
			for _, text := range unfulfilled(o.settings, want) {
				if name := argName(text); lastArg(theirs.items(key), name) != "" {
					plan.warnings = append(plan.warnings, fmt.Sprintf("%s gets another %s, after the one that it had by other means", key, name))
				}
			}
		}
	}
	return plan, errors.Join(findings...)
}

// checkFixed refuses a change of what an established server cannot change. asked is what the arguments say.
func checkFixed(o *host, a args, asked, next settings) error {
	if !o.established() || !a.isServer() {
		return nil
	}
	var findings []error
	refuse := func(key string, wanted settings, remedy string) {
		findings = append(findings, runner.Hint(fmt.Errorf("%s is %s %s, and cannot change to %s on an established server",
			key, o.settings.shown(key), o.settings.origin(key), wanted.shown(key)), "%s, or build a new cluster", remedy))
	}
	fixed := func(key string, wanted settings) {
		if o.settings.text(key) == wanted.text(key) {
			return
		}
		remedy := "keep it as it is in server_config"
		if argumentFor[key] != "" {
			remedy = "set " + argumentFor[key] + " to " + o.settings.shown(key)
		}
		refuse(key, wanted, remedy)
	}
	// Leaving a range out asks for the default.
	fixed("cluster-cidr", asked)
	fixed("service-cidr", asked)
	fixed("cluster-domain", next)
	fixed("datastore-endpoint", next)
	if a.SecretsEncryption != nil && o.product.choosesStore {
		fixed("secrets-encryption", asked)
	}
	if a.NodeIP != "" && o.settings.text("node-ip") != "" {
		fixed("node-ip", next)
	}
	key := o.product.cniKey
	switch off := o.settings.text(key) == "none"; {
	case off && a.CNI == "builtin" && asked.text(key) != "none":
		refuse(key, asked, "set cni to cilium or none")
	case !off && a.CNI != "builtin":
		refuse(key, asked, "set cni to builtin")
	case o.product.packaged:
		fixed(key, next)
	}
	return errors.Join(findings...)
}

// checkResult refuses settings, whoever wrote them, that would kill the node or split the cluster.
func checkResult(p product, role cluster.Role, m joinPlan, next settings) error {
	var findings []error
	remove := func(key, format string, args ...any) {
		findings = append(findings, runner.Hint(fmt.Errorf("%s is set %s, but %s", key, next.origin(key), fmt.Sprintf(format, args...)), "remove it there"))
	}
	if m.bootstraps && next.text("server") != "" {
		remove("server", "no server of the inventory holds a cluster to join")
	}
	if m.joins && role == cluster.Server && next.text("cluster-init") == "true" {
		remove("cluster-init", "this server must join, and not bootstrap a second cluster")
	}
	for _, key := range serverKeys {
		// A variable that an agent does not know is harmless.
		if source := strings.ToLower(next[key].source); role == cluster.Agent && p.strictAgent && (strings.HasSuffix(source, ".yaml") || strings.HasSuffix(source, ".yml")) {
			remove(key, "a key for servers kills a %s agent", p.name())
		}
	}
	return errors.Join(findings...)
}

// configText is our file, which holds secrets, and the same to show in a diff.
func configText(entries []entry) (content, shown string, err error) {
	masked := slices.Clone(entries)
	for i, e := range masked {
		if slices.Contains(secretKeys, e.key) {
			masked[i].values = []string{hidden}
		}
	}
	content, err = renderConfig(entries)
	shown, shownErr := renderConfig(masked)
	return marker + content, shown, errors.Join(err, shownErr)
}
