package controlplane

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// listedReleases are those whose programs the lists of flags come from. A test compares them.
const listedReleases = "Kubernetes 1.33 and 1.34"

//go:embed flags
var flagLists embed.FS

func (c Component) knownFlags() []string {
	text, err := flagLists.ReadFile("flags/" + string(c) + ".txt")
	if err != nil {
		panic(err)
	}
	return strings.Fields(string(text))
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
	var findings []error
	for _, flag := range slices.CompactFunc(slices.Clone(flags), func(a, b Flag) bool { return a.Name == b.Name }) {
		switch known := c.knownFlags(); {
		case reserved[c][flag.Name] != "":
			findings = append(findings, runner.Hint(fmt.Errorf("%s cannot set %s", c.Variable(), flag.Name), "%s", reserved[c][flag.Name]))
		case !flag.unlisted && !slices.Contains(known, flag.Name):
			remedy := fmt.Sprintf("a flag of another release passes unchecked if you write it as --%s", flag.Name)
			if near := diag.Nearest(flag.Name, known); near != "" {
				remedy = fmt.Sprintf("did you mean %s? Otherwise, %s", near, remedy)
			}
			findings = append(findings, runner.Hint(fmt.Errorf("%s has %s, which the %s of %s does not know, and would not start with",
				c.Variable(), flag.Name, c, listedReleases), "%s", remedy))
		}
	}
	return errors.Join(findings...)
}
