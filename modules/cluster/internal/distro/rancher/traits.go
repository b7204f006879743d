package rancher

import (
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/ports"
)

// Distributions lists k3s and RKE2.
func Distributions() []cluster.Distribution { return []cluster.Distribution{k3s, rke2} }

func (p product) Name() cluster.DistributionName { return cluster.DistributionName(p.name()) }

func (p product) Traits() cluster.Traits { return p.traits }

// sharedTraits are those that differ between the two by the name at most.
func sharedTraits(name string) (t cluster.Traits) {
	t.HasServerRoles = true
	t.HostTraits = cluster.HostTraits{
		BinaryName: name, AgentUnit: name + "-agent",
		ConfigDir: "/etc/rancher/" + name, DataDir: "/var/lib/rancher/" + name, AdminKubeconfig: "/etc/rancher/" + name + "/" + name + ".yaml",
		RuntimeSocket: "/run/k3s/containerd/containerd.sock", EnvironmentDir: "/etc/default", ConflictsWithCloudSetup: true,
	}
	t.ReleaseTraits = cluster.ReleaseTraits{RestoresOlderMinor: true, RestoreMakesKeys: true, UpgradeImage: "rancher/" + name + "-upgrade"}
	t.NetworkTraits = cluster.NetworkTraits{
		PodRange: "10.42.0.0/16", ServiceRange: "10.43.0.0/16", CiliumReplacesKubeProxy: true,
		Ports: []ports.Rule{
			{Port: ports.TCP(5001, ports.Nodes, "registry mirror peers"), EmbeddedRegistry: true},
			{Port: ports.UDP(8472, ports.Nodes, "VXLAN"), CNI: "builtin"},
		},
	}
	t.ObjectTraits = cluster.ObjectTraits{
		MemberAnnotation: "etcd." + name + ".cattle.io/node-name", ArgsAnnotation: name + ".io/node-args", PasswordSecretSuffix: ".node-password." + name,
	}
	return t
}

func k3sTraits() cluster.Traits {
	t := sharedTraits("k3s")
	t.ServerUnit, t.OtherUnitPrefix, t.Flavor, t.JoinPort = "k3s", "k3s-", "k3s", cluster.APIPort
	t.Bundled = map[string]string{"traefik": "traefik", "metrics-server": "metrics-server", "local-storage": "local-storage"}
	t.OftenDisabled, t.NoAPIOnLoopback = []string{"traefik", "servicelb"}, true
	t.ServiceLB = true
	t.Ports = append(t.Ports, ports.Rule{Port: ports.TCP(6443, ports.Nodes, "registry mirror"), OnAgents: true, EmbeddedRegistry: true})
	return t
}

func rke2Traits() cluster.Traits {
	t := sharedTraits("rke2")
	t.ServerUnit, t.BinaryDirs, t.Flavor, t.JoinPort = "rke2-server", []string{"/opt/rke2/bin"}, "rke2r", 9345
	t.KubeletKeepsBuild = true // it comes in an image of its own
	t.BuiltinDaemonSet, t.CiliumIPAM, t.SharesCNIDir, t.APIOnLoopback = "rke2-canal", "kubernetes", true, true
	t.Bundled = map[string]string{"metrics-server": "rke2-metrics-server", "ingress-nginx": "rke2-ingress-nginx"}
	t.RuntimeClassRelease = "rke2-runtimeclasses"
	t.Ports = append(t.Ports,
		ports.Rule{Port: ports.TCP(2381, ports.Servers, "etcd metrics"), OnServers: true},
		ports.Rule{Port: ports.TCP(9099, ports.Nodes, "Canal health"), CNI: "builtin"},
		ports.Rule{Port: ports.TCP(9345, ports.Anyone, "RKE2 supervisor"), OnServers: true},
		ports.Rule{Port: ports.TCP(9345, ports.Nodes, "registry mirror"), OnAgents: true, EmbeddedRegistry: true})
	return t
}
