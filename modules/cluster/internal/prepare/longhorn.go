package prepare

import (
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const (
	longhornData  = "/var/lib/longhorn"
	multipathFile = "/etc/multipath/conf.d/runner-longhorn.conf"
	iscsid        = "iscsid"
	multipathd    = "multipathd"
)

func surveyLonghorn(h *host) {
	h.Units(h.units, iscsid, multipathd)
	h.readFiles(multipathFile)
	h.ask(`data=$1; [ -d "$data" ] || data=/var/lib
printf 'longhorn-on %s\n' "$(stat -f -c %T "$data")"`, longhornData)
}

// RHEL's package leaves the initiator without a name.
const startISCSIScript = `name=/etc/iscsi/initiatorname.iscsi
if ! grep -qs -e ^InitiatorName= -e ^GenerateName= "$name"; then
	made=$(iscsi-iname) && printf 'InitiatorName=%s\n' "$made" >"$name" || exit
fi
systemctl start iscsid || { journalctl --no-pager -q -o cat -n 5 -u iscsid >&2; exit 1; }`

// planLonghorn comes after planKernel, because iscsid must find iscsi_tcp loaded.
func (a prepareArgs) planLonghorn(d *draft, h host) {
	if a.Btrfs || h.says.One("longhorn-on") == "btrfs" {
		d.warn("%s is on Btrfs, and Longhorn lists only ext4 and XFS as supported", longhornData)
	}
	if h.packages.Manager == packages.Apt {
		d.Take(h.packages.Install("open-iscsi", "nfs-common", "cryptsetup", "dmsetup"))
	} else {
		d.Take(h.packages.Install("iscsi-initiator-utils", "nfs-utils", "cryptsetup", "device-mapper"))
	}
	if !h.units[iscsid].Active() {
		d.Do("start "+iscsid, runner.Command{Script: startISCSIScript})
	}
	if !h.units[iscsid].Enabled() {
		d.Add(units.Enable(iscsid))
	}
	// This names only Longhorn's own devices. Blacklisting every sd* device would hide real SAN disks.
	if d.own(multipathFile, "blacklist {", "\tdevice {", "\t\tvendor \"IET\"", "\t\tproduct \"VIRTUAL-DISK\"", "\t}", "}") && h.units[multipathd].Active() {
		d.run("reload "+multipathd, "systemctl", "reload", multipathd)
	}
}
