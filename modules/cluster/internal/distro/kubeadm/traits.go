// Package kubeadm installs Kubernetes with kubeadm.
package kubeadm

import (
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

const (
	distributionName cluster.DistributionName = "kubeadm"

	configDir       = "/etc/kubernetes"
	manifestDir     = configDir + "/manifests"
	adminKubeconfig = configDir + "/admin.conf"
	// controlPlane is no unit. It stands for the static pods in a disruption.
	controlPlane = "control-plane"
)

// Distributions lists kubeadm.
func Distributions() []cluster.Distribution { return []cluster.Distribution{distribution{}} }

type distribution struct{}

func (distribution) Name() cluster.DistributionName { return distributionName }

func (distribution) Traits() cluster.Traits { return traits }

func (distribution) Installer() runner.Module {
	return runner.NewModule("kubeadm_install", "Make the host a control plane node or a worker of a kubeadm cluster, with containerd.", planInstall).Returning(installValues{})
}

var traits = cluster.Traits{
	SelfSignedKubelet: true,
	HostTraits: cluster.HostTraits{
		BinaryName: kubelet, ServerUnit: kubelet, AgentUnit: kubelet, PlainKubelet: true,
		HelperUnits: []string{"pod-routes"},
		VitalUnits:  []string{containerd, "crio", "docker", "cri-docker", controlPlane},
		ServerFiles: []string{manifestDir + "/kube-apiserver.yaml", adminKubeconfig}, AgentFiles: []string{configDir + "/kubelet.conf"},
		ConfigDir: configDir, DataDir: "/var/lib/kubelet", AdminKubeconfig: adminKubeconfig, RuntimeSocket: "/run/containerd/containerd.sock",
		// admin.conf gets its rights during kubeadm init, through the very address that kube-vip cannot take without them.
		VIPManifest: manifestDir + "/kube-vip.yaml", BootstrapKubeconfig: configDir + "/super-admin.conf",
		WantsPermissiveSELinux: true,
	},
	ReleaseTraits: cluster.ReleaseTraits{ChannelFiles: true},
	NetworkTraits: cluster.NetworkTraits{JoinPort: cluster.APIPort, PodRange: "10.244.0.0/16", ServiceRange: "10.96.0.0/16"},
}
