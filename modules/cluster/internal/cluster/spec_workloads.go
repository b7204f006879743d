package cluster

import (
	"time"

	"example.com/runner/runner"
)

// CiliumSpec is how Cilium is set up.
type CiliumSpec struct {
	Version              string        `yaml:"version" var:"cilium_version" doc:"The exact version. It moves one minor at a time, up or down. Default: the installed version, else runner's default."`
	HelmValues           *runner.Dict  `yaml:"helm_values" aliases:"values" var:"cilium_values" doc:"Values for the chart, merged over ours. A key that the chart does not know gets a warning."`
	IPAMMode             string        `yaml:"ipam_mode" var:"cilium_ipam_mode" choices:"cluster-pool,kubernetes" doc:"Who gives pods their addresses, on a fresh install. Default: kubernetes on RKE2, else cluster-pool."`
	MTU                  int           `yaml:"mtu" var:"cilium_mtu" doc:"The MTU of the network between the nodes. A change rolls the agents. Default: Cilium detects it."`
	KubeProxyReplacement *bool         `yaml:"kube_proxy_replacement" var:"cilium_kube_proxy_replacement" doc:"Whether Cilium does kube-proxy's work, so that the cluster runs no kube-proxy. Default: as the cluster has it; for a new one true, except on kubeadm."`
	ServiceHost          string        `yaml:"k8s_service_host" var:"cilium_k8s_service_host" doc:"Where Cilium's pods reach the API, with a port if that is not 6443. Default: what runs; else 127.0.0.1 on RKE2; else api_endpoint, api_vip or the first server."`
	OperatorReplicas     int           `yaml:"operator_replicas" var:"cilium_operator_replicas" doc:"How many operators run. Default: what runs, else 2, or 1 if only one node is free of the user's taints."`
	GatewayAPI           bool          `yaml:"gateway_api" var:"cilium_gateway_api" doc:"Install the Gateway API's CRDs first, and turn Cilium's support on."`
	GatewayAPIVersion    string        `yaml:"gateway_api_version" var:"cilium_gateway_api_version" doc:"The exact version of those CRDs. Default: the cluster's if Cilium can use it, else the one that Cilium needs."`
	GatewayAPIChannel    string        `yaml:"gateway_api_channel" var:"cilium_gateway_api_channel" choices:"standard,experimental" doc:"Their channel for a fresh install; a cluster keeps the one that it has. Default: standard."`
	Wait                 time.Duration `yaml:"wait" var:"cilium_wait" default:"10m" doc:"How long to wait for the agents, Envoy and the operator; 0 does not wait."`
}

// CalicoSpec is how Calico is set up.
type CalicoSpec struct {
	Version       string        `yaml:"version" var:"calico_version" doc:"The exact version, 3.30 or newer. Default: the installed version, else runner's default."`
	Interface     string        `yaml:"interface" var:"calico_interface" doc:"A regular expression for the link that holds a node's address. Default: the names of those links."`
	Encapsulation string        `yaml:"encapsulation" var:"calico_encapsulation" choices:"VXLANCrossSubnet,VXLAN,IPIPCrossSubnet,IPIP,None" doc:"How pods' packets travel between nodes. firewall does not open IP-in-IP. Default: what runs, else VXLANCrossSubnet."`
	MTU           int           `yaml:"mtu" var:"calico_mtu" doc:"The MTU of the pods' links. Default: Calico detects it."`
	Installation  *runner.Dict  `yaml:"installation" var:"calico_installation" doc:"Fields of the Installation's spec, such as registry, merged over ours."`
	APIServer     bool          `yaml:"api_server" var:"calico_api_server" default:"true" doc:"Run Calico's API server. false removes it."`
	Whisker       bool          `yaml:"whisker" var:"calico_whisker" default:"true" doc:"Run Goldmane and Whisker, which collect and show flow logs. false removes them."`
	Wait          time.Duration `yaml:"wait" var:"calico_wait" default:"10m" doc:"How long to wait for each of the operator and its components; 0 does not wait."`
}

type loadBalancerSpec struct {
	KubeVIP bool `var:"kube_vip" default:"true" doc:"Have kube-vip keep api_vip on a server. Set it to false if something else, such as keepalived, moves the address."`
	VIPSpec
	MetalLBPools   []any         `var:"metallb_pools" doc:"The addresses for Services of type LoadBalancer; setting it installs MetalLB. A pool that an earlier run made and this list lacks is deleted."`
	MetalLBVersion string        `var:"metallb_version" doc:"The exact version. Default: the installed version, else runner's default."`
	MetalLBWait    time.Duration `var:"metallb_wait" default:"5m" positive:"true" doc:"How long to wait for each of the controller, its webhook and the speakers."`
}

// VIPSpec is how kube-vip is set up.
type VIPSpec struct {
	Interface string        `yaml:"interface" var:"kube_vip_interface" doc:"The link that gets the address. Default: the one whose network has it."`
	Version   string        `yaml:"version" var:"kube_vip_version" doc:"The exact version, 0.9 or newer. Default: the installed version, else runner's default."`
	Image     string        `yaml:"image" var:"kube_vip_image" doc:"The whole reference of the image, in place of a version."`
	Wait      time.Duration `yaml:"wait" var:"kube_vip_wait" default:"5m" doc:"How long to wait for each server's pod, and for the address; 0 does not wait."`
}

type addonsSpec struct {
	List    []any             `var:"addons" doc:"The cluster's addons: each a name, or a mapping with name and any of values, dependsOn, version, enabled, architectures, wait, timeout, prune, prune_data, adopt and state."`
	Mirrors map[string]string `var:"addons_registry_mirrors" doc:"From a registry, or * for all others, to the HOST/PATH that has copies of its images. Tags and digests are kept."`
	Prune   bool              `var:"addons_prune" doc:"Delete what an addon no longer has, apart from CRDs, namespaces and volumes."`
	Wait    *bool             `var:"addons_wait" doc:"Wait until each addon is ready. One that is depended on, or pruned, is always waited for. Default: true, unless cni is none."`
	Timeout time.Duration     `var:"addons_timeout" default:"10m" doc:"How long an addon gets to be ready."`
	RegistrationSpec
}

// RegistrationSpec is how a cluster makes itself known to a fleet.
type RegistrationSpec struct {
	URL    string            `yaml:"url" var:"register_url" required:"true" doc:"Where the operator's machine posts the cluster's identity. Redirects are not followed."`
	Token  string            `yaml:"token" var:"register_token" secret:"true" doc:"A bearer token for that request."`
	Labels map[string]string `yaml:"labels" var:"register_labels" doc:"Anything else that the fleet should know."`
}

// KubeconfigSpec is how the administrator's kubeconfig is saved.
type KubeconfigSpec struct {
	Path    string `yaml:"path" aliases:"dest" var:"kubeconfig_file" default:"kubeconfig" doc:"Where to save it on the operator's machine, with the mode 0600. A relative path starts at the playbook's folder."`
	Context string `yaml:"context" var:"kubeconfig_context" doc:"The name of the context, and of its cluster and user. Default: the distribution's name."`
	Merge   bool   `yaml:"merge" var:"kubeconfig_merge" doc:"Add the cluster to a file that holds others, and keep its current context."`
}
