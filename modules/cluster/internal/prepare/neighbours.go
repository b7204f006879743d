package prepare

import "example.com/runner/modules/internal/packages"

const (
	networkManager     = "NetworkManager"
	networkd           = "systemd-networkd"
	cloudSetup         = "nm-cloud-setup"
	networkManagerFile = "/etc/NetworkManager/conf.d/runner-cni.conf"
	networkdFile       = "/etc/systemd/networkd.conf.d/runner-cilium.conf"
)

var neighbourUnits = []string{networkManager, networkd, cloudSetup}

func surveyNeighbours(h *host) {
	h.readFiles(networkManagerFile, networkdFile)
	h.ask(`if [ -e /sys/fs/selinux/enforce ]; then printf 'selinux %s\n' "$(cat /sys/fs/selinux/enforce)"; fi
if grep -qsx ENABLED=yes /etc/ufw/ufw.conf && command -v ufw >/dev/null; then echo 'ufw-enabled yes'; fi`)
}

// planNeighbours deals with what else on the host has a say in networks and containers.
func (a prepareArgs) planNeighbours(d *draft, h host) {
	if h.units[networkManager].Running() && d.own(networkManagerFile, "[keyfile]", "unmanaged-devices+=interface-name:cilium_*;interface-name:lxc*;"+
		"except:interface-name:lxcbr*;interface-name:cali*;interface-name:tunl*;interface-name:vxlan*.calico;interface-name:flannel*;interface-name:cni0") {
		d.run("reload "+networkManager, "systemctl", "reload", networkManager)
	}
	// networkd drops foreign routes when it starts, which is also when it reads this, so it needs no restart.
	if h.units[networkd].Running() && a.CNI == "cilium" {
		d.own(networkdFile, "[Network]", "ManageForeignRoutes=no", "ManageForeignRoutingPolicyRules=no")
	}
	traits := a.Distribution.Traits()
	if h.units[cloudSetup].Enabled() && traits.ConflictsWithCloudSetup && !h.member() {
		d.Refuse("run systemctl disable nm-cloud-setup.service nm-cloud-setup.timer, and reboot",
			"%s is enabled, and its routing rules would cut pods off", cloudSetup)
	}
	if selinux := h.says.One("selinux"); selinux != "" && (h.packages.Manager == packages.Dnf || h.packages.Manager == packages.Yum) {
		d.Take(h.packages.Install("container-selinux"))
		if selinux == "1" && traits.WantsPermissiveSELinux {
			d.warn("SELinux is enforcing, and %s's instructions ask for permissive; runner leaves it as it is", a.Distribution)
		}
	}
	if active := activeFirewall(h); active != "" && a.Firewall == noFirewall {
		d.warn("%s is active and runner does not manage it: open the cluster's ports yourself, or set firewall: %s", active, active)
	}
}
