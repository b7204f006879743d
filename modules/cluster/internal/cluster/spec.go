package cluster

import (
	"time"

	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// Spec is what the user wants: every variable of a cluster, each declared once. The modules' arguments,
// lint, the editor's schema and docs/variables.md all come from it.
//
// A module embeds the sections that it takes whole; there, the tag yaml names the argument. For a single
// variable, it tags an argument of its own with var. The tag instead is for variables of k3s and RKE2
// that kubeadm refuses, and says what to do there.
type Spec struct {
	Distribution DistributionName `var:"distribution" doc:"What the cluster runs." title:"The cluster"`
	Name         string           `var:"cluster_name" doc:"What the cluster is called in confirmations, backups and registration."`
	InstallSpec
	VersionsFile string `var:"versions_file" doc:"A file whose entries replace those of the built-in table of default versions and compatibility."`

	NodeArgs     `title:"Nodes"`
	ServerRole   ServerRole    `var:"server_role" choices:"all,etcd,control-plane" doc:"The part of the control plane that a k3s or RKE2 server runs. It can later become all, and nothing else. Default: all."`
	NodeLabels   any           `var:"node_labels" doc:"The node's labels: a mapping, or a list of key=value."`
	NodeTaints   any           `var:"node_taints" doc:"The node's taints, which a new node registers with: a list of key=value:Effect, or of mappings with key, value and effect."`
	StartTimeout time.Duration `var:"node_start_timeout" default:"10m" positive:"true" doc:"How long a node gets to start."`
	ReadyTimeout time.Duration `var:"node_ready_timeout" default:"5m" doc:"How long a node gets to register and to be Ready."`

	ControlPlane controlplane.Options `yaml:",inline" title:"The control plane"`
	Rancher      RancherSpec          `yaml:",inline" title:"k3s and RKE2"`
	Kubeadm      KubeadmSpec          `yaml:",inline" title:"kubeadm"`
	Runtime      RuntimeSpec          `yaml:",inline"`

	Artifacts artifact.Args `yaml:",inline" title:"Downloads and bundles"`
	Downloads downloadSpec  `yaml:",inline"`

	Preflight preflightSpec `yaml:",inline" title:"Preflight"`
	Prepare   PrepareSpec   `yaml:",inline" title:"The operating system"`
	Host      hostSpec      `yaml:",inline"`
	Btrfs     BtrfsSpec     `yaml:",inline"`
	GPU       gpuSpec       `yaml:",inline" title:"GPUs"`

	Cilium       CiliumSpec       `yaml:",inline" title:"Cilium"`
	Calico       CalicoSpec       `yaml:",inline" title:"Calico"`
	LoadBalancer loadBalancerSpec `yaml:",inline" title:"Load balancers"`
	Addons       addonsSpec       `yaml:",inline" title:"Addons and registration"`
	Kubeconfig   KubeconfigSpec   `yaml:",inline" title:"The kubeconfig"`

	Rollout    rolloutSpec    `yaml:",inline" title:"Upgrades and reboots"`
	Eviction   EvictionSpec   `yaml:",inline"`
	Controller ControllerSpec `yaml:",inline"`
	Lifecycle  lifecycleSpec  `yaml:",inline" title:"Backup, restore, renewal and removal"`
}

// Variables is the Spec as the engine knows it.
var Variables = runner.NewVariables[Spec](derived)

// WithSpec has modules take from the Spec the arguments that a task leaves out.
func WithSpec(modules ...runner.Module) []runner.Module {
	for i := range modules {
		modules[i] = modules[i].WithVariables(Variables)
	}
	return modules
}

// SpecOf reads the named variables of a host, or their defaults, and leaves all other fields zero.
// So a mistake in a variable stops only the work that needs it.
func SpecOf(h runner.Reader, variables ...string) (spec Spec, err error) {
	err = h.Vars(&spec, variables...)
	return spec, err
}

// PeerSpec is SpecOf for any host of the inventory. It contacts none.
func PeerSpec(h runner.Reader, host string, variables ...string) (Spec, error) {
	peer, err := h.Peer(host)
	if err != nil {
		return Spec{}, err
	}
	return SpecOf(peer, variables...)
}

// ServerArguments are those that h's task would have on each other server within --limit, so they say what
// this run makes of it. A server with a mistake in its own is left out: it reports that itself.
func ServerArguments[A any](h runner.Reader, servers []string) map[string]A {
	all := map[string]A{}
	for _, peer := range Peers(h, h.WithinLimit(servers), h.Name()) {
		var a A
		if Variables.OfTask(peer, &a) == nil {
			all[peer.Name()] = a
		}
	}
	return all
}
