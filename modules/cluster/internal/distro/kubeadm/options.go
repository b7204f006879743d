package kubeadm

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// stampVariable is in the environment of a static pod that has options. Its value is their digest,
// so a changed file changes the manifest, and the manifest tells what it was made from.
const stampVariable = "RUNNER_OPTIONS"

var places = controlplane.Places{Dir: "/etc/kubernetes/control-plane", AuditLog: "/var/log/kubernetes/audit/audit.log"}

// staticPod is a component, its place in the ClusterConfiguration, and the phase that writes its manifest.
type staticPod struct {
	controlplane.Component
	section, phase []string
}

var staticPods = []staticPod{
	{controlplane.Etcd, []string{"etcd", "local"}, []string{"etcd", "local"}},
	{controlplane.APIServer, []string{"apiServer"}, []string{"control-plane", "apiserver"}},
	{controlplane.ControllerManager, []string{"controllerManager"}, []string{"control-plane", "controller-manager"}},
	{controlplane.Scheduler, []string{"scheduler"}, []string{"control-plane", "scheduler"}},
}

// dig is the mapping at a path, or nil.
func dig(document object, keys ...string) object {
	for _, key := range keys {
		document, _ = document[key].(object)
	}
	return document
}

// nest is a document that has only v, at a path.
func nest(v any, keys ...string) object {
	if len(keys) > 1 {
		v = nest(v, keys[1:]...)
	}
	return object{keys[0]: v}
}

func entries(section object, list string) (found []object) {
	items, _ := section[list].([]any)
	for _, item := range items {
		if entry, ok := item.(object); ok {
			found = append(found, entry)
		}
	}
	return found
}

func (a installArgs) checkOptions() error {
	_, proxyErr := proxyFields(a.KubeProxyArgs)
	findings := []error{a.Check(len(a.FeatureGates) > 0), proxyErr}
	if len(a.EtcdArgs) > 0 && dig(manifests.FieldsOf(a.ClusterConfig), "etcd", "external") != nil {
		findings = append(findings, runner.Hint(errors.New("etcd_args has no effect on an external etcd"), "leave it out"))
	}
	for _, flag := range []string{"config", "config-dir"} {
		if a.KubeletArgs.Has(flag) {
			findings = append(findings, runner.Hint(fmt.Errorf("kubelet_args cannot set %s", flag), "use kubelet_config"))
		}
	}
	return errors.Join(findings...)
}

// chooseOptions refuses servers that differ: kubeadm keeps one configuration for all of them.
func (n *node) chooseOptions(h runner.Reader) (err error) {
	if !n.isServer() {
		return nil
	}
	if n.policies, err = n.args.Files(places); err != nil {
		return err
	}
	if len(n.args.KubeProxyArgs) > 0 && !n.args.KubeProxy {
		h.Warn("kube_proxy_args has no effect: the cluster runs no kube-proxy")
	}
	own, others := n.args.clusterWideOptions(), cluster.ServerArguments[installArgs](h, h.Group(cluster.Servers))
	for _, other := range slices.Sorted(maps.Keys(others)) {
		theirs := others[other].clusterWideOptions()
		for _, variable := range slices.Sorted(maps.Keys(own)) {
			if theirs[variable] != own[variable] {
				return runner.Hint(fmt.Errorf("%s must be equal on all servers, but differs on %s", variable, other), "set it once, for the group servers or for all")
			}
		}
	}
	return nil
}

// clusterWideOptions are by variable.
func (a installArgs) clusterWideOptions() map[string]string {
	policies, _ := a.Files(places) // Validate has checked them
	options := map[string]string{"audit_policy": policies[places.AuditPolicy()], "admission_config": policies[places.Admission()]}
	for _, c := range controlplane.Components() {
		if c != controlplane.Kubelet {
			options[c.Variable()] = fmt.Sprint(a.Given(c))
		}
	}
	return options
}

// clusterDocument is the ClusterConfiguration with today's options.
func (n *node) clusterDocument() object {
	document := n.fixedDocument()
	if !n.isServer() {
		return document
	}
	for _, pod := range staticPods {
		if section := n.withOptions(pod.Component, dig(document, pod.section...)); section != nil {
			document = merge(merge(document, nest(nil, pod.section...)), nest(section, pod.section...))
		}
	}
	return document
}

// withOptions is nil for a component that has none. They replace the flags of cluster_config, which cannot be edited.
func (n *node) withOptions(c controlplane.Component, initial object) object {
	elsewhere := extraArgs(initial)
	flags := n.args.Flags(c, places, elsewhere)
	if len(flags) == 0 {
		return nil
	}
	section, digest := merge(initial, object{"extraArgs": nil}), sha256.New()
	add := func(list string, entry object) {
		items, _ := section[list].([]any)
		section[list] = append(slices.Clone(items), entry)
	}
	for _, flag := range slices.Concat(slices.DeleteFunc(elsewhere, func(f controlplane.Flag) bool { return flags.Has(f.Name) }), flags) {
		add("extraArgs", object{"name": flag.Name, "value": flag.Value})
		fmt.Fprintf(digest, "%q %q\n", flag, n.policies[flag.Value])
	}
	mount := func(name, dir string, readOnly bool) {
		if !slices.ContainsFunc(entries(section, "extraVolumes"), func(volume object) bool { return path.Clean(fmt.Sprint(volume["mountPath"])) == dir }) {
			add("extraVolumes", object{"name": name, "hostPath": dir, "mountPath": dir, "readOnly": readOnly, "pathType": "DirectoryOrCreate"})
		}
	}
	if c != controlplane.Etcd { // kubeadm gives it no other volumes
		mount("runner-files", places.Dir, true)
	}
	if log := flags.Last(controlplane.AuditLogFlag); path.IsAbs(log) {
		mount("runner-audit-log", path.Dir(log), false)
	}
	add("extraEnvs", object{"name": stampVariable, "value": fmt.Sprintf("1-%.12x", digest.Sum(nil))})
	return section
}

func stampOf(section object) string {
	for _, entry := range entries(section, "extraEnvs") {
		if entry["name"] == stampVariable {
			return fmt.Sprint(entry["value"])
		}
	}
	return ""
}
