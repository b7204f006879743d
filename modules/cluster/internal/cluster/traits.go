package cluster

import "example.com/runner/modules/cluster/internal/ports"

// Traits are the facts about a distribution that hold on every host. Other packages branch on these, never on its name.
type Traits struct {
	// HasServerRoles means that a server may run only etcd, or only the API.
	HasServerRoles bool
	// OftenDisabled are bundled components that a new inventory suggests for "disable".
	OftenDisabled []string

	// Bundled are the components that it installs and that an addon could replace, each with its name in "disable".
	Bundled map[string]string
	// SelfSignedKubelet means that the cluster's CA does not sign the kubelets' serving certificates.
	SelfSignedKubelet bool
	HostTraits
	ReleaseTraits
	NetworkTraits
	ObjectTraits
}

// HostTraits say how a distribution shows on a host. The paths are defaults; Info has those that a host uses.
type HostTraits struct {
	// BinaryName is what the units run. ProgramDirs are its places besides the usual ones.
	BinaryName string
	BinaryDirs []string
	// The units' names have no ".service".
	ServerUnit, AgentUnit string
	// HelperUnits are installed beside those, and stop with them.
	HelperUnits []string
	// OtherUnitPrefix starts the names that other installers give the unit.
	OtherUnitPrefix string
	// VitalUnits can take a server's etcd or API away, as ServerUnit can.
	VitalUnits []string
	// PlainKubelet means that the unit is only a kubelet. It stays installed on a host that is no node,
	// so the role shows in ServerFiles and AgentFiles.
	PlainKubelet            bool
	ServerFiles, AgentFiles []string

	ConfigDir, DataDir string
	AdminKubeconfig    string // on servers only
	RuntimeSocket      string
	// EnvironmentDir has a file for each unit, whose PATH decides which container runtimes the service finds.
	EnvironmentDir string
	// VIPManifest is where kube-vip goes as a static pod, if the cluster needs api_vip in order to bootstrap.
	// BootstrapKubeconfig has its rights during that time, which AdminKubeconfig has not.
	VIPManifest, BootstrapKubeconfig string

	// ConflictsWithCloudSetup is about NetworkManager's nm-cloud-setup.
	ConflictsWithCloudSetup bool
	WantsPermissiveSELinux  bool
}

// ReleaseTraits say how a distribution is released.
type ReleaseTraits struct {
	// Flavor stands before the build number in a version, as "k3s" does in v1.36.4+k3s1.
	Flavor string
	// ChannelFiles means that a channel is a text file, as Kubernetes publishes it. Otherwise it is a redirect to the release.
	ChannelFiles bool
	// KubeletKeepsBuild means that the kubelet may report an earlier build number than the release has.
	KubeletKeepsBuild bool
	// RestoresOlderMinor means that a release can load a backup of the minor before it.
	RestoresOlderMinor bool
	// RestoreMakesKeys means that loading a snapshot on a blank server makes a CA, before the snapshot's own replaces it.
	RestoreMakesKeys bool
	// UpgradeImage is for system-upgrade-controller. It is empty if there is none.
	UpgradeImage string
}

// NetworkTraits say what a distribution expects of the network and of a CNI.
type NetworkTraits struct {
	JoinPort               int
	PodRange, ServiceRange string
	// Ports are those that it needs besides Kubernetes' own.
	Ports []ports.Rule
	// BuiltinDaemonSet runs its own pod network, if that has one.
	BuiltinDaemonSet string
	// CiliumReplacesKubeProxy and CiliumIPAM are defaults. An empty CiliumIPAM leaves runner's.
	CiliumReplacesKubeProxy bool
	CiliumIPAM              string
	// SharesCNIDir means that Cilium must leave other CNIs' configuration files alone.
	SharesCNIDir bool
	// APIOnLoopback means that every node has the API at 127.0.0.1 on APIPort, and NoAPIOnLoopback that no agent has.
	// With neither, that is up to the user.
	APIOnLoopback, NoAPIOnLoopback bool
	// ServiceLB means that this load balancer runs unless it is disabled. It needs IP forwarding inside its pods.
	ServiceLB bool
}

// ObjectTraits name what a distribution keeps in the API. Each is empty if it has no such thing.
type ObjectTraits struct {
	// MemberAnnotation holds the name of a Node's etcd member, and ArgsAnnotation its flags as a JSON list.
	MemberAnnotation, ArgsAnnotation string
	// PasswordSecretSuffix follows a node's name in the Secret that has the hash of its password.
	PasswordSecretSuffix string
	// RuntimeClassRelease is the Helm release in kube-system that will own NVIDIA's RuntimeClass.
	RuntimeClassRelease string
}
