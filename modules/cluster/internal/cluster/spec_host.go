package cluster

import (
	"time"

	"example.com/runner/modules/internal/kernel"
)

type preflightSpec struct {
	MaxClockSkew        time.Duration `var:"max_clock_skew" default:"1m" positive:"true" doc:"Refuse a host whose clock is further than this from the others'."`
	PortTimeout         time.Duration `var:"port_check_timeout" default:"5s" positive:"true" doc:"How long a connection between two nodes may take. One that times out is tried once more."`
	CertificateWarnDays int           `var:"certificate_warn_days" default:"30" doc:"Warn of certificates that expire within so many days."`
}

// PrepareSpec is how a node's operating system is set up.
type PrepareSpec struct {
	Hostname     string                  `yaml:"hostname" var:"prepare_hostname" doc:"The host's name. A full name whose first label is this one is kept. Default: leave it."`
	Domain       string                  `yaml:"domain" var:"prepare_domain" doc:"The domain for the host's line in /etc/hosts."`
	Timezone     string                  `yaml:"timezone" var:"prepare_timezone" doc:"A time zone, such as Europe/Berlin. Default: leave it."`
	Locale       string                  `yaml:"locale" var:"prepare_locale" doc:"The system's locale, such as en_GB.UTF-8. It is generated or installed, and becomes LANG. Default: leave it."`
	TimeSync     bool                    `yaml:"time_sync" var:"prepare_time_sync" default:"true" doc:"Start chrony, or else systemd-timesyncd, if nothing keeps the clock."`
	SwapOff      bool                    `yaml:"swap_off" var:"prepare_swap_off" default:"true" doc:"Turn swap off, now and at boot."`
	Modules      []string                `yaml:"modules" var:"prepare_modules" doc:"Kernel modules to load beside br_netfilter and overlay."`
	Sysctls      map[string]kernel.Value `yaml:"sysctls" var:"prepare_sysctls" doc:"Kernel parameters to set beside those for forwarding."`
	Longhorn     bool                    `yaml:"longhorn" var:"prepare_longhorn" doc:"Install what Longhorn needs: iSCSI, an NFS client and cryptsetup. It starts iscsid, and keeps multipathd off Longhorn's devices."`
	DockerSocket bool                    `yaml:"docker_socket" var:"prepare_docker_socket" doc:"Link /run/docker.sock to containerd's socket at each boot. It does not speak Docker's API."`
}

type hostSpec struct {
	RebootMembers bool `var:"prepare_reboot_members" doc:"Have site.yaml drain and reboot a cluster member that needs it for the memory cgroup, one at a time."`
	Firewall      any  `var:"firewall" doc:"none, ufw, firewalld, or auto: the active one, else UFW with apt and firewalld with dnf. Default: none, which leaves the firewall alone."`
	FirewallSpec
	BtrfsStorage bool `var:"btrfs_storage" doc:"Keep Kubernetes' data on Btrfs subvolumes."`
}

// FirewallSpec is what a firewall lets in, beside the ports of the cluster.
type FirewallSpec struct {
	FirewallPorts       []string      `var:"firewall_ports" doc:"More ports to open to everyone, such as 443/tcp or 5000-5010/udp. Other services on the host become unreachable unless they are listed or have rules of their own."`
	FirewallNodePorts   bool          `var:"firewall_node_ports" default:"true" doc:"Open the NodePort range, 30000-32767, to everyone."`
	FirewallNodeSources []string      `var:"firewall_node_sources" doc:"The networks that the nodes are in. Default: the address of each host in the groups servers and agents."`
	FirewallUndoAfter   time.Duration `var:"firewall_undo_after" default:"1m" doc:"How long the host waits for a fresh login to confirm a change of its firewall, before it undoes it."`
}

// BtrfsSpec is where a node keeps its data on Btrfs.
type BtrfsSpec struct {
	Device     string            `yaml:"device" var:"btrfs_device" doc:"A device, UUID=... or LABEL=... that is Btrfs already; runner formats nothing. Default: the one that holds /var/lib."`
	Subvolumes map[string]string `yaml:"subvolumes" var:"btrfs_subvolumes" doc:"Each subvolume, named from the top of the file system, with its mount point. Default: data/rancher, data/kubelet and data/longhorn, on the folders of those names in /var/lib."`
	Options    string            `yaml:"options" var:"btrfs_options" default:"noatime,compress=zstd" doc:"Mount options, with commas between. A change takes effect at the next boot."`
}

type gpuSpec struct {
	Present bool `var:"gpu" doc:"The host has NVIDIA GPUs."`
	DriverSpec
	Timeout time.Duration `var:"gpu_timeout" default:"5m" doc:"How long to wait for the nodes to offer their GPUs; 0 does not wait."`
}

// DriverSpec is how a host gets the driver for its GPUs.
type DriverSpec struct {
	Setup        bool   `yaml:"setup" var:"gpu_setup" default:"true" doc:"With false, the driver and Fabric Manager are left alone. A missing toolkit is still installed."`
	DriverBranch int    `yaml:"driver_branch" var:"gpu_driver_branch" doc:"The driver for a host that has none, 580 or newer. An installed one is never replaced. Default: 580, or 590 on Debian 13."`
	Repository   string `yaml:"repository" var:"gpu_repository" default:"https://developer.download.nvidia.com/compute/cuda/repos" doc:"NVIDIA's CUDA repository or a mirror, which is added if packages are needed. With none, the host's own sources must have them."`
}
