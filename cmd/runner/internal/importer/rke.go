package importer

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// isRKE tells RKE's list of nodes from an inventory's group of that name.
func isRKE(document *yamlfile.Node) bool {
	return document.Get("nodes") != nil && document.Get("nodes").Kind == yamlfile.List || document.Get("kubernetes_version") != nil
}

// readRKE describes a new RKE2 cluster in the image of an RKE one.
func (c *cluster) readRKE(document *yamlfile.Node) error {
	top := field{Node: document, pos: document.Pos, c: c, marks: map[*yamlfile.Node]bool{}}
	c.vars.Update(value.NewDict("distribution", "rke2", "cni", "builtin"))
	c.note("An RKE cluster is not converted in place. This inventory builds a new, empty RKE2 cluster: " +
		"give it other hosts, or these after rke remove, and move workloads and volumes yourself.")
	c.note("The SSH user needs sudo; RKE needed only Docker.")
	if name := top.at("cluster_name").text(); name != "" {
		c.vars.Update(value.NewDict("cluster_name", name, "kubeconfig_context", name))
	}
	top.at("kubernetes_version").omit("RKE2 has releases of its own; set version to one of them")
	top.at("system_images").omit("RKE2 has images of its own")
	if err := c.readNodes(top); err != nil {
		return err
	}
	c.readNetwork(top)
	c.readServices(top.at("services"))
	c.readRegistries(top.at("private_registries"))
	c.readUpgrades(top.at("upgrade_strategy"))
	err := c.readAddons(top)
	top.omitUnread("the inventory has nothing for it, or it is not written as RKE expects")
	return err
}

// setText sets a variable unless the text is empty.
func setText(d *value.Dict, name, text string) {
	if text != "" {
		d.Set(name, text)
	}
}

func (c *cluster) configure(key, text string) {
	if text != "" {
		inner(c.vars, "server_config").Set(key, text)
	}
}

func (c *cluster) readNetwork(top field) {
	switch plugin := top.at("network.plugin"); plugin.text() {
	case "", "canal":
	case "flannel":
		c.configure("cni", "flannel")
	case "none":
		c.vars.Set("cni", "none")
	case "calico":
		c.vars.Set("cni", "calico")
		if mtu := top.at("network.mtu").number(); mtu != 0 {
			c.vars.Set("calico_mtu", mtu)
		}
	default:
		plugin.omit("RKE2 lacks this plugin, so the inventory has Canal; cni may also be cilium or calico")
	}
	addTo(c.vars, "tls_san", top.at("authentication.sans").texts()...)
	// choice reads a key for which "none" has a variable, and the usual values need none.
	choice := func(path string, usual ...string) (isNone bool) {
		chosen := top.at(path).text()
		if chosen != "" && !slices.Contains(usual, chosen) {
			top.at(path).omit("RKE2 has only " + usual[0])
		}
		return chosen == "none"
	}
	choice("authentication.strategy", "x509")
	choice("authorization.mode", "rbac")
	if choice("dns.provider", "coredns", "none") {
		addTo(c.vars, "disable", "rke2-coredns")
	}
	if choice("monitoring.provider", "metrics-server", "none") {
		addTo(c.vars, "disable", "rke2-metrics-server")
	}
	if choice("ingress.provider", "nginx", "none") {
		c.configure("ingress-controller", "none")
	} else {
		c.configure("ingress-controller", "ingress-nginx")
		c.note("The ingress controller stays ingress-nginx, as in RKE. That project is retired, and RKE2's other choice is traefik.")
	}
}

func (c *cluster) readRegistries(registries field) {
	for _, registry := range registries.items() {
		url := cmp.Or(registry.at("url").text(), "docker.io")
		name, folder, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(url, "https://"), "http://"), "/")
		user, password := registry.at("user").text(), registry.at("password").text()
		if user != "" || password != "" {
			inner(inner(inner(c.vars, "registries"), "configs"), name).Set("auth", value.NewDict("username", user, "password", password))
		}
		switch isDefault := registry.at("is_default"); {
		case isDefault.is(true) && folder != "":
			isDefault.omit("system-default-registry takes no path; use a mirror with a rewrite in registries")
		case isDefault.is(true):
			c.configure("system-default-registry", name)
			c.note("The default registry must hold RKE2's images, which are not RKE's.")
		case user+password == "":
			registry.at("url").omit("a registry without credentials needs no entry")
		}
	}
}

func (c *cluster) readUpgrades(strategy field) {
	if text := strategy.at("max_unavailable_worker").text(); text != "" {
		if count, err := strconv.Atoi(text); err == nil {
			c.vars.Set("serial", count)
		} else {
			c.vars.Set("serial", text)
		}
	}
	if servers := strategy.at("max_unavailable_controlplane"); servers.text() != "1" {
		servers.omit("servers always go one at a time")
	}
	if strategy.at("drain").is(false) {
		c.vars.Set("drain_when", "never")
	}
	drain := strategy.at("node_drain_input")
	for _, names := range [][2]string{{"force", "drain_force"}, {"delete_local_data", "drain_delete_emptydir_data"}} {
		if flag := drain.at(names[0]); flag.is(true) || flag.is(false) {
			c.vars.Set(names[1], flag.is(true))
		}
	}
	for _, key := range []string{"grace_period", "timeout"} {
		if seconds := drain.at(key).number(); seconds > 0 {
			c.vars.Set("drain_"+key, seconds)
		}
	}
	if daemonSets := drain.at("ignore_daemonsets"); daemonSets.is(false) {
		daemonSets.omit("a drain always leaves the pods of DaemonSets")
	}
}

const addonName = "rke-addons"

// readAddons makes one addon of the user's manifests, with copies of those that are files.
func (c *cluster) readAddons(top field) error {
	var manifests []any
	addFile := func(name, content string) {
		name = fmt.Sprintf("%02d-%s", len(manifests)+1, name)
		c.files[path.Join("addons", addonName, name)] = content
		manifests = append(manifests, value.NewDict("file", name))
	}
	if inline := top.at("addons").text(); strings.TrimSpace(inline) != "" {
		addFile("addons.yaml", inline)
	}
	for _, included := range top.at("addons_include").items() {
		switch place := included.text(); {
		case place == "":
		case strings.HasPrefix(place, "https://") || strings.HasPrefix(place, "http://"):
			manifests = append(manifests, value.NewDict("url", place))
		default:
			if !filepath.IsAbs(place) {
				place = filepath.Join(filepath.Dir(c.source), place)
			}
			if content, err := os.ReadFile(place); err != nil {
				included.omit(err.Error())
			} else {
				addFile(filepath.Base(place), string(content))
			}
		}
	}
	if len(manifests) == 0 {
		return nil
	}
	addTo(c.vars, "addons", addonName)
	definition, err := marshal(value.NewDict("format", 1, "description", "The addons of RKE's cluster.yml", "version", "imported", "manifests", manifests), nil)
	c.files[path.Join("addons", addonName, "addon.yaml")] = definition
	return err
}
