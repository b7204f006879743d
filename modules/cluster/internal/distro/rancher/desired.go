package rancher

import (
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/distro/installer"
	"example.com/runner/modules/internal/lists"
)

// desiredSettings are those that a node is to have, in the order that they are written.
type desiredSettings []entry

// set replaces a single value, and adds to a list. Without values it does nothing.
func (w *desiredSettings) set(key string, values ...string) {
	if len(values) == 0 {
		return
	}
	at := slices.IndexFunc(*w, func(e entry) bool { return e.key == key })
	if at < 0 {
		at, *w = len(*w), append(*w, entry{key: key})
	}
	if !isList(key) {
		(*w)[at].values = values
		return
	}
	(*w)[at].values = lists.Distinct(slices.Concat((*w)[at].values, splitValues(key, values)))
}

func (w desiredSettings) settings(p product) settings {
	return merge(p.defaults(), source{"the inventory", w})
}

// askedFor is what the arguments alone say, whatever the host has.
func (a args) askedFor(p product) (w desiredSettings) {
	gated := []string{"kubelet", "kube-proxy"}
	if a.isServer() {
		gated = append(gated, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
		a.askForServer(p, &w)
	}
	if len(a.FeatureGates) > 0 {
		for _, component := range gated {
			w.set(component+"-arg", "feature-gates="+installer.FeatureGates(a.FeatureGates))
		}
	}
	for _, want := range a.askedInConfig() {
		w.set(want.key, want.values...)
	}
	return w
}

func (a args) askedInConfig() (w desiredSettings) {
	for key, v := range a.extraConfig().All() {
		values, _ := flagValues(v) // Validate has checked them
		w.set(value.Text(key), values...)
	}
	return w
}

func (a args) askForServer(p product, w *desiredSettings) {
	a.askForServerRole(w)
	w.set("cluster-cidr", a.PodRange(p.Name()))
	w.set("service-cidr", a.ServiceRange(p.Name()))
	if a.CNI != "builtin" {
		w.set(p.cniKey, "none")
		for _, key := range p.withoutCNI {
			w.set(key, "true")
		}
	}
	if a.KubeProxy != nil {
		w.set("disable-kube-proxy", strconv.FormatBool(!*a.KubeProxy))
	}
	w.set("disable", a.Disable...)
	w.set("tls-san", cluster.EndpointHosts(a.APIVIP, a.APIEndpoint)...)
	for _, name := range a.TLSSAN {
		w.set("tls-san", strings.Trim(name, "[]"))
	}
	if a.SecretsEncryption != nil && p.choosesStore {
		w.set("secrets-encryption", strconv.FormatBool(*a.SecretsEncryption))
	}
	if a.EmbeddedRegistry != nil {
		w.set("embedded-registry", strconv.FormatBool(*a.EmbeddedRegistry))
	}
}

// flagValues reads a key's value, or its list of values.
func flagValues(v any) (values []string, ok bool) {
	for _, item := range lists.OneOrMore(v) {
		switch item := item.(type) {
		case bool:
			values = append(values, strconv.FormatBool(item))
		case string, int, float64:
			values = append(values, value.Text(item))
		default:
			return nil, false
		}
	}
	return values, true
}

// identity is the settings that tie a node to its place in a cluster. An established node keeps
// those that our file has, unless an argument says otherwise.
func (n *node) identity(kept settings) desiredSettings {
	var w desiredSettings
	keep := func(keys ...string) {
		for _, key := range keys {
			w.set(key, kept[key].values...)
		}
	}
	set := func(key, text string, wanted bool) {
		if wanted && text != "" {
			w.set(key, text)
		} else if n.host.established() {
			keep(key)
		}
	}
	fresh := !n.host.established()
	set("cluster-init", "true", n.joinPlan.bootstraps && n.product.choosesStore && n.asked.settings(n.product).text("datastore-endpoint") == "")
	set("server", n.joinURL, true)
	set("token", string(n.joinPlan.token), true)
	set("node-name", n.self.Name, fresh || n.NodeName != "" && n.self.Name != n.registeredName())
	set("node-ip", n.self.NodeIP(), fresh || n.NodeIP != "")
	set("data-dir", n.dataDir, n.DataDir != "")
	set("selinux", "true", fresh && n.machine.selinux != "")
	asTheCluster := func(key string, atBootstrap bool) {
		text := strconv.FormatBool(atBootstrap)
		if through := n.joinPlan.through; through != nil {
			text = through.host.settings.text(key)
		} else if archived := n.restored[key]; len(archived) > 0 {
			text = valueText(key, archived)
		}
		set(key, text, fresh)
	}
	if n.isServer() {
		asTheCluster("disable-kube-proxy", n.CNI == "cilium")
		asTheCluster("secrets-encryption", n.product.choosesStore)
		if n.gainsEtcd(kept) {
			w.set(etcdOffKey, "false")
		}
	}
	// Taints count only when a node registers, so a later change must not restart it.
	if fresh {
		for _, t := range n.NodeTaints {
			w.set("node-taint", t.ToString())
		}
	} else {
		keep("node-taint")
	}
	return w
}
