package prepare

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/fstab"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type btrfsArgs struct {
	cluster.BtrfsSpec
}

// These characters mean nothing special in a unit file or among mount options.
var (
	plainPath    = regexp.MustCompile(`^/?[A-Za-z0-9_@][A-Za-z0-9_@.-]*(/[A-Za-z0-9_@][A-Za-z0-9_@.-]*)*$`)
	plainOptions = regexp.MustCompile(`^[A-Za-z0-9_.:=-]+(,[A-Za-z0-9_.:=-]+)*$`)
)

func (a btrfsArgs) Validate() error {
	if !plainOptions.MatchString(a.Options) || strings.Contains(a.Options, "subvol") {
		return fmt.Errorf("options %q is not a list of mount options without subvol", a.Options)
	}
	if a.Device != "" && !path.IsAbs(a.Device) && !strings.HasPrefix(a.Device, "UUID=") && !strings.HasPrefix(a.Device, "LABEL=") {
		return fmt.Errorf("device %q is not a path, UUID=... or LABEL=", a.Device)
	}
	volumes := a.volumes()
	for i, v := range volumes {
		if !plainPath.MatchString(v.name) || path.IsAbs(v.name) || !plainPath.MatchString(v.where) || !path.IsAbs(v.where) {
			return runner.Hint(fmt.Errorf("cannot mount the subvolume %q on %q", v.name, v.where),
				"write it like data/rancher: /var/lib/rancher, with letters, digits and _@.- between the slashes")
		}
		for _, other := range volumes[:i] {
			if strings.HasPrefix(v.where+"/", other.where+"/") || strings.HasPrefix(other.where, v.where+"/") {
				return fmt.Errorf("the mount points %s and %s overlap", other.where, v.where)
			}
		}
	}
	return nil
}

type volume struct{ name, where string }

func (v volume) unit() string     { return units.MountName(v.where) }
func (v volume) unitFile() string { return "/etc/systemd/system/" + v.unit() }

// volumes puts a subvolume before any that is inside it.
func (a btrfsArgs) volumes() []volume {
	if len(a.Subvolumes) == 0 {
		return []volume{{"data/kubelet", "/var/lib/kubelet"}, {"data/longhorn", longhornData}, {"data/rancher", "/var/lib/rancher"}}
	}
	var volumes []volume
	for _, name := range slices.Sorted(maps.Keys(a.Subvolumes)) {
		volumes = append(volumes, volume{name, a.Subvolumes[name]})
	}
	return volumes
}

// Told to keep no cache, blkid neither writes one nor answers from a stale one.
const btrfsScript = `export BLKID_FILE=/dev/null
device=$1; shift
command -v blkid >/dev/null || { echo 'the host has no blkid' >&2; exit 127; }
command -v btrfs >/dev/null && echo 'tools yes'
mounted() { # sets source, type and options
	source=
	while read -r s point t o _; do
		if [ "$point" = "$1" ]; then source=$s type=$t options=$o; fi
	done </proc/mounts
	[ "$source" != /dev/root ] || source=$(findmnt -n -v -o SOURCE -M "$1")
	[ "$source" ]
}
case $device in
'') mounted /var/lib || mounted /var || mounted /; device=$source ;;
/*) ;;
*) device=$(blkid -l -o device -t "$device") ;;
esac
printf 'device %s\n' "$device"
if [ -b "$device" ]; then
	printf 'type %s\nuuid %s\n' "$(blkid -p -o value -s TYPE "$device")" "$(blkid -p -o value -s UUID "$device")"
fi
for where; do
	if mounted "$where"; then
		printf 'mounted:%s %s %s %s\n' "$where" "$source" "$options" "$(blkid -p -o value -s UUID "$source" 2>/dev/null)"
	elif [ -d "$where" ]; then
		inside=$(ls -A -- "$where") || exit
		[ "$inside" ] && printf 'occupied %s\n' "$where"
	fi
done
exit 0`

type btrfsValues struct {
	Device string `yaml:"device"`
	UUID   string `yaml:"uuid"`
}

func planBtrfs(ctx context.Context, h runner.Reader, a btrfsArgs) (runner.Plan, error) {
	host := newHost()
	host.readFiles(fstabFile)
	args, names := []string{a.Device}, []string{}
	for _, v := range a.volumes() {
		args, names = append(args, v.where), append(names, v.unit())
		host.readFiles(v.unitFile())
		host.inspect(hostfs.Query{Path: v.where})
	}
	host.ask(btrfsScript, args...)
	host.Units(host.units, names...)
	if err := host.Run(ctx, h); err != nil {
		return runner.Plan{}, err
	}
	return a.decide(*host).plan(h, btrfsValues{host.says.One("device"), host.says.One("uuid")})
}

func (a btrfsArgs) decide(host host) *draft {
	d := &draft{files: host.files}
	device, uuid := host.says.One("device"), host.says.One("uuid")
	if host.says.One("type") != "btrfs" || uuid == "" {
		what := a.Device
		if what == "" {
			what = "what holds /var/lib (" + device + ")"
		}
		d.Refuse("set btrfs_device to a device that you have formatted with mkfs.btrfs, or turn btrfs_storage off", "%s is not a Btrfs file system", what)
		return d
	}
	if host.says.One("tools") == "" {
		d.Refuse("install the package btrfs-progs", "the host has no btrfs command")
	}
	reload, last := false, &draft{}
	for _, v := range a.volumes() {
		mounted, err := host.admits(v, uuid)
		if d.Failed(err) {
			continue
		}
		if !mounted {
			d.Do("create the subvolume "+v.name+" unless it exists", runner.Command{Script: subvolumeScript,
				Args: []string{device, v.name, hostfs.Flag(strings.Contains(a.Options, "zstd"))}})
			last.Do("mount "+v.name+" on "+v.where, runner.Command{Script: mountScript, Args: []string{v.where, v.unit()}})
		}
		changed, unit := d.own(v.unitFile(), a.unitLines(v, uuid)...), host.units[v.unit()]
		reload = reload || changed || unit.NeedsReload
		if changed && mounted {
			d.warn("%s keeps its mount options until the next boot", v.where)
		}
		if !unit.Enabled() || !host.files.at(v.unitFile()).Exists() {
			last.Add(units.Enable(v.unit())) // after the mount, so that one which fails cannot spoil the next boot
		}
	}
	if reload {
		d.Add(units.DaemonReload())
	}
	d.Add(last.Changes...)
	return d
}

// admits reports whether the volume is mounted already, or why it must not be.
func (host host) admits(v volume, uuid string) (mounted bool, err error) {
	if _, listed := fstab.At(host.files.at(fstabFile).Content, v.where); listed {
		return false, runner.Hint(fmt.Errorf("%s already has an entry for %s", fstabFile, v.where), "remove the entry, or leave this path out of btrfs_subvolumes")
	}
	if unit := host.files.at(v.unitFile()); unit.Exists() && !strings.HasPrefix(unit.Content, "# Written by runner") {
		return false, runner.Hint(fmt.Errorf("%s was not written by runner", v.unitFile()), "remove it, or leave %s out of btrfs_subvolumes", v.where)
	}
	if mount := strings.Fields(host.says.One("mounted:" + v.where)); len(mount) > 0 {
		if len(mount) == 3 && mount[2] == uuid && slices.Contains(strings.Split(mount[1], ","), "subvol=/"+v.name) {
			return true, nil
		}
		return false, runner.Hint(fmt.Errorf("%s is a mount of %s, and not of the subvolume %s", v.where, mount[0], v.name),
			"unmount it, or leave this path out of btrfs_subvolumes")
	}
	if point := host.files.at(v.where); point.Exists() && point.Kind != hostfs.Directory {
		return false, runner.Hint(fmt.Errorf("%s is a %s, not a directory", v.where, point.Kind), "remove it, or name the real directory in btrfs_subvolumes")
	}
	if slices.Contains(host.says["occupied"], v.where) {
		return false, runner.Hint(errors.New(v.where+" holds data, which a mount would hide"),
			"stop what uses it and move the data into the subvolume %s, or turn btrfs_storage off for this host", v.name)
	}
	return false, nil
}

// Kubernetes requires the mount, so that it never starts afresh in the bare folder beneath.
func (a btrfsArgs) unitLines(v volume, uuid string) []string {
	users := strings.Join(cluster.Services(), " ")
	return []string{
		"[Unit]", "Description=Btrfs subvolume " + v.name, "Before=" + users, "",
		"[Mount]", "What=/dev/disk/by-uuid/" + uuid, "Where=" + v.where, "Type=btrfs", "Options=subvol=/" + v.name + "," + a.Options, "",
		"[Install]", "WantedBy=local-fs.target", "RequiredBy=" + users,
	}
}

// The compress option counts only on a file system's first mount, so a new subvolume gets the property too.
const subvolumeScript = `top=$(mktemp -d /run/runner-btrfs.XXXXXX) || exit
trap 'umount "$top" 2>/dev/null; rmdir "$top"' EXIT
mount -t btrfs -o subvolid=5 "$1" "$top" || exit
if [ -e "$top/$2" ]; then
	btrfs subvolume show "$top/$2" >/dev/null 2>&1 || { printf '%s exists on %s and is not a subvolume\n' "$2" "$1" >&2; exit 1; }
else
	mkdir -p "$(dirname "$top/$2")" && btrfs subvolume create "$top/$2" && chmod 755 "$top/$2" || exit
	[ -z "$3" ] || btrfs property set "$top/$2" compression zstd
fi`

// Data may have come since the plan was made. A new subvolume has no SELinux label.
const mountScript = `if [ -d "$1" ] && [ "$(ls -A -- "$1")" ]; then printf '%s holds data, which a mount would hide\n' "$1" >&2; exit 1; fi
systemctl start -- "$2" || { journalctl --no-pager -q -o cat -n 5 -u "$2" >&2; exit 1; }
[ ! -e /sys/fs/selinux/enforce ] || restorecon -- "$1"`
