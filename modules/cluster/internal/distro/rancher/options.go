package rancher

import (
	"errors"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const policyKind = "policy"

// rke2FileKeys replace the API server's flags, which RKE2 sets from these keys itself.
var rke2FileKeys = map[string]string{controlplane.AuditPolicyFlag: "audit-policy-file", controlplane.AdmissionFlag: "pod-security-admission-config-file"}

func argumentsKey(c controlplane.Component) string { return string(c) + "-arg" }

func flagsOf(s settings, c controlplane.Component) controlplane.Flags {
	return lists.Map(s.items(argumentsKey(c)), controlplane.ParseFlag)
}

func (p product) places(dataDir string) controlplane.Places {
	return controlplane.Places{Dir: p.traits.ConfigDir, AuditLog: dataDir + "/server/logs/audit.log"}
}

// listPolicies continues listInputs.
func (p product) listPolicies() string {
	at := p.places("")
	return fmt.Sprintf("list %s %s %s\n", policyKind, at.AuditPolicy(), at.Admission())
}

// runs reports whether the node has the component, so that a change restarts no other node.
func (a args) runs(c controlplane.Component) bool {
	switch c {
	case controlplane.Kubelet, controlplane.KubeProxy:
		return true
	case controlplane.Etcd:
		return a.isServer() && a.ServerRole.RunsEtcd()
	}
	return a.isServer() && a.ServerRole.RunsAPI()
}

// validateOptions also refuses a flag that server_config or agent_config has, since only one could count.
func (a args) validateOptions(p product) error {
	findings := []error{a.Check(len(a.FeatureGates) > 0)}
	own := a.askedInConfig().settings(p)
	for _, c := range controlplane.Components() {
		theirs := flagsOf(own, c)
		for _, flag := range a.Flags(c, p.places(""), theirs) {
			inConfig := theirs.Has(flag.Name) || own.text(rke2FileKeys[flag.Name]) != ""
			if isFile := rke2FileKeys[flag.Name] != ""; a.runs(c) && inConfig && (isFile || a.Given(c).Has(flag.Name)) {
				findings = append(findings, runner.Hint(fmt.Errorf("the flag %s of %s is set twice: in %s_config, and through a variable of its own", flag.Name, c, a.Role),
					"take it out of %s_config", a.Role))
			}
		}
	}
	return errors.Join(findings...)
}

// askForOptions adds the components' flags to w.
func (n *node) askForOptions(w *desiredSettings) {
	others := n.host.settingsWith(n.host.foreignConfigs())
	asked := w.settings(n.product)
	for _, c := range controlplane.Components() {
		if !n.runs(c) {
			continue
		}
		for _, flag := range n.Flags(c, n.product.places(n.dataDir), slices.Concat(flagsOf(others, c), flagsOf(asked, c))) {
			if key := rke2FileKeys[flag.Name]; key != "" && n.product.packaged {
				w.set(key, flag.Value)
			} else {
				w.set(argumentsKey(c), flag.String())
			}
		}
	}
}

// planWithPolicies puts the API server's files around the configuration: at no moment does that
// name a file which is missing.
func (n *node) planWithPolicies(own source) {
	at := n.product.places(n.dataDir)
	files, err := n.Files(at)
	if n.draft.Failed(err) || !n.runs(controlplane.APIServer) {
		files = nil
	}
	for _, file := range at.Paths() {
		if text, wanted := files[file]; wanted {
			n.write(policyKind, file, text, "0600")
		}
	}
	n.planConfig(own)
	for _, file := range at.Paths() {
		if _, wanted := files[file]; !wanted && n.infos[file].Exists() {
			n.remove(n.infos[file], n.infos[file].Content)
		}
	}
}

// recordedPolicies is empty for a node without such files.
func (n *node) recordedPolicies() string {
	for _, file := range n.inputs {
		if file.Kind == policyKind {
			return n.product.listPolicies()
		}
	}
	return ""
}
