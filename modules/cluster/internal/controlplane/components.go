package controlplane

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

// Component is a program that takes flags.
type Component string

// The components.
const (
	Etcd              Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	Kubelet           Component = "kubelet"
	KubeProxy         Component = "kube-proxy"
)

// Components lists them all.
func Components() []Component {
	return []Component{Etcd, APIServer, ControllerManager, Scheduler, Kubelet, KubeProxy}
}

// Variable names the option that holds the component's flags.
func (c Component) Variable() string {
	return map[Component]string{Etcd: "etcd_args", APIServer: "api_server_args", ControllerManager: "controller_manager_args",
		Scheduler: "scheduler_args", Kubelet: "kubelet_args", KubeProxy: "kube_proxy_args"}[c]
}

const leaveOut = "leave it out"

// reserved are the flags that make a node what the cluster and our checks take it for, with what to do instead.
var reserved = map[Component]map[string]string{
	Etcd: {"name": leaveOut, "data-dir": leaveOut, "force-new-cluster": "use restore.yaml", "initial-cluster": leaveOut, "initial-cluster-state": leaveOut,
		"listen-client-urls": "set node_ip", "listen-peer-urls": "set node_ip", "advertise-client-urls": "set node_ip", "initial-advertise-peer-urls": "set node_ip"},
	APIServer:         {"secure-port": leaveOut, "etcd-servers": leaveOut, "service-cluster-ip-range": "set service_cidr"},
	ControllerManager: {"cluster-cidr": "set cluster_cidr", "service-cluster-ip-range": "set service_cidr"},
	Kubelet:           {"hostname-override": "set node_name", "node-ip": "set node_ip", "kubeconfig": leaveOut},
	KubeProxy:         {"hostname-override": "set node_name", "cluster-cidr": "set cluster_cidr", "kubeconfig": leaveOut},
}

func (c Component) check(flags Flags) error {
	if len(flags) == 0 {
		return nil
	}
	var findings []error
	known := listed(string(c))
	for _, flag := range flags {
		kind, isKnown := known[flag.Name]
		switch _, malformed := kind.parse(flag.Value); {
		case reserved[c][flag.Name] != "":
			findings = append(findings, runner.Hint(fmt.Errorf("%s cannot set %s", c.Variable(), flag.Name), "%s", reserved[c][flag.Name]))
		case flag.unlisted:
		case !isKnown:
			findings = append(findings, unknown(fmt.Sprintf("%s has %s", c.Variable(), flag.Name), c, flag, diag.Nearest(flag.Name, slices.Sorted(maps.Keys(known)))))
		case malformed != nil:
			findings = append(findings, runner.Hint(fmt.Errorf("%s has %q for %s", c.Variable(), flag.Value, flag.Name), "give %s", expected[kind]))
		case flag.Name == enablePlugins || flag.Name == disablePlugins:
			findings = append(findings, checkPluginNames(flag))
		}
	}
	return errors.Join(findings...)
}

func checkPluginNames(flag Flag) error {
	var findings []error
	known := slices.Sorted(maps.Keys(listed(pluginList)))
	for _, name := range (Flags{flag}).Items(flag.Name) {
		if !slices.Contains(known, name) {
			findings = append(findings, unknown(fmt.Sprintf("%s has the plugin %s", flag.Name, name), APIServer, flag, diag.Nearest(name, known)))
		}
	}
	return errors.Join(findings...)
}

func unknown(what string, c Component, flag Flag, nearest string) error {
	remedy := fmt.Sprintf("for another release, write the flag as --%s, and it passes unchecked", flag.Name)
	if nearest != "" {
		remedy = fmt.Sprintf("did you mean %s? Or, %s", nearest, remedy)
	}
	return runner.Hint(fmt.Errorf("%s, which the %s of %s does not know, and would not start with", what, c, listedReleases), "%s", remedy)
}
