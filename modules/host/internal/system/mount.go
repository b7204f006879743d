package system

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/internal/fstab"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type mountArgs struct {
	Path   string `yaml:"path" aliases:"name" required:"true" doc:"The mount point; none or swap for swap space."`
	State  string `yaml:"state" required:"true" choices:"mounted,present,ephemeral,remounted,unmounted,absent,absent_from_fstab" doc:"mounted: now and in fstab. present, absent_from_fstab: fstab only. ephemeral, remounted, unmounted: now only. absent: neither, and the empty mount point goes."`
	Src    string `yaml:"src" doc:"What to mount: a device, UUID=..., a folder to bind, or a share."`
	FSType string `yaml:"fstype" doc:"The type of file system."`
	Opts   string `yaml:"opts" default:"defaults" doc:"Mount options, with commas between."`
	Dump   int    `yaml:"dump" doc:"The fifth field in fstab."`
	Passno int    `yaml:"passno" doc:"The order of checking at boot; 0 for none."`
	Boot   bool   `yaml:"boot" default:"true" doc:"Mount it at boot. false adds the option noauto."`
	Fstab  string `yaml:"fstab" default:"/etc/fstab" doc:"The file to edit."`
	Backup bool   `yaml:"backup" doc:"Keep a dated copy of the file before changing it."`
}

func (a mountArgs) is(states ...string) bool { return slices.Contains(states, a.State) }

// isSwap entries share their mount point, so they are told apart by source.
func (a mountArgs) isSwap() bool { return a.Path == "none" || a.Path == "swap" }

func (a mountArgs) Validate() error {
	switch {
	case a.is("mounted", "present", "ephemeral") && (a.Src == "" || a.FSType == ""):
		return fmt.Errorf("state %s needs src and fstype", a.State)
	case a.isSwap() && a.is("mounted", "ephemeral", "remounted"):
		return runner.Hint(errors.New("swap space is not mounted"), "use state present, and run swapon")
	case !a.isSwap() && !path.IsAbs(a.Path):
		return fmt.Errorf("path %q is not absolute", a.Path)
	case a.Opts == "":
		return errors.New("opts is empty")
	}
	return nil
}

func (a mountArgs) entry() fstab.Entry {
	options := a.Opts
	if !a.Boot && !slices.Contains(strings.Split(options, ","), "noauto") {
		options += ",noauto"
	}
	return fstab.Entry{Source: a.Src, Path: path.Clean(a.Path), Type: a.FSType, Options: options, Dump: fmt.Sprint(a.Dump), Pass: fmt.Sprint(a.Passno)}
}

// edit leaves one line for the mount point, in the place of its first, or none.
func (a mountArgs) edit(text string) string {
	if !a.is("mounted", "present", "absent", "absent_from_fstab") {
		return text
	}
	want, pending := a.entry(), a.is("mounted", "present")
	text = fstab.Edit(text, func(entry fstab.Entry, line string) string {
		if entry.Path != want.Path || a.isSwap() && a.Src != "" && entry.Source != a.Src {
			return line
		}
		if !pending {
			return ""
		}
		if pending = false; entry == want {
			return line
		}
		return want.String() + "\n"
	})
	if pending {
		return hostfs.AppendLine(text, want.String())
	}
	return text
}

// mountView is what the host shows of one mount point.
type mountView struct {
	table hostfs.Info
	// exists, empty and real describe the mount point; real has its links resolved.
	exists, empty bool
	real          string
	// device is what src resolves to, and bound says that src and the mount point are one folder.
	device  string
	bound   bool
	mounted *fstab.Entry
}

const mountScript = `exists= empty= bound= device=
real=$(readlink -f -- "$1") || real=$1
[ -e "$1" ] && exists=yes
[ -d "$1" ] && [ -z "$(ls -A -- "$1" 2>&1 | head -n 1)" ] && empty=yes
[ "$1" -ef "$2" ] && bound=yes
case $2 in
UUID=* | LABEL=* | PARTUUID=* | PARTLABEL=*) device=$(findfs "$2" 2>/dev/null) ;;
/*) if [ -f "$2" ]; then device=$(losetup -j "$2" 2>/dev/null); device=${device%%:*}; elif [ -b "$2" ]; then device=$2; fi ;;
esac
# The kernel may know the device by another of its names.
while [ "$device" ] && read -r source rest; do
	case $source in /dev/*) [ "$source" -ef "$device" ] && device=$source && break ;; esac
done </proc/mounts
printf '%s\0' "$real" "$exists" "$empty" "$bound" "$device"
cat /proc/mounts`

func (a mountArgs) read(ctx context.Context, h runner.Reader) (mountView, error) {
	query, look := hostfs.ReadToEdit(a.Fstab), runner.Command{Script: mountScript, Args: []string{a.Path, a.Src}}
	results, err := h.ReadAll(ctx, query.Command(), look)
	if err != nil {
		return mountView{}, err
	}
	table, err := query.Parse(results[0])
	if err := errors.Join(err, runner.ExitError(look, results[1])); err != nil {
		return mountView{}, err
	}
	fields := strings.SplitN(results[1].Stdout, "\x00", 6)
	if len(fields) != 6 {
		return mountView{}, fmt.Errorf("cannot read the host's mounts from %q", results[1].Stdout)
	}
	view := mountView{table: table, real: fields[0], exists: fields[1] != "", empty: fields[2] != "", bound: fields[3] != "", device: fields[4]}
	if entry, ok := fstab.At(fields[5], view.real); ok && !a.isSwap() {
		view.mounted = &entry
	}
	return view, nil
}

func planMount(ctx context.Context, h runner.Reader, a mountArgs) (runner.Plan, error) {
	view, err := a.read(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	entry := a.entry()
	values := map[string]string{"name": a.Path, "src": a.Src, "fstype": a.FSType, "opts": entry.Options,
		"dump": entry.Dump, "passno": entry.Pass, "fstab": a.Fstab, "backup_file": "",
		"boot": map[bool]string{true: "yes", false: "no"}[a.Boot]}
	// The mount goes first, so that an entry which cannot be mounted never breaks the next boot.
	changes, err := a.mountChanges(view)
	plan := runner.Plan{Changes: changes, Values: values}
	if err != nil {
		return plan, err
	}
	edit := hostfs.Editing(view.table, a.edit)
	if a.Backup && view.table.Exists() {
		edit.Backup = a.Fstab + time.Now().Format(".2006-01-02@15:04:05~")
	}
	edits, err := edit.ChangesOfText(view.table)
	if len(edits) > 0 {
		values["backup_file"] = edit.Backup
	}
	plan.Add(edits...)
	return plan, err
}

func (a mountArgs) mountChanges(view mountView) ([]runner.Change, error) {
	var changes []runner.Change
	unmount := hostcmd.Change("unmount "+a.Path, "umount", "--", a.Path)
	mount := hostcmd.Change("mount "+a.Src+" on "+a.Path, "mount", "-t", a.FSType, "-o", a.Opts, "--", a.Src, a.Path)
	remount := hostcmd.Change("remount "+a.Path, "mount", "-o", strings.TrimSuffix("remount,"+a.Opts, ",defaults"), "--", a.Path)
	old, listed := fstab.At(view.table.Content, a.Path)
	switch wantsMount := a.is("mounted", "ephemeral"); {
	case a.is("unmounted", "absent") && view.mounted != nil:
		changes = append(changes, unmount)
	case a.is("remounted") && view.mounted != nil:
		changes = append(changes, remount)
	case a.is("remounted"):
		changes = append(changes, hostcmd.Change("mount "+a.Path, "mount", "--fstab", a.Fstab, "--", a.Path))
	case wantsMount && view.mounted == nil:
		if !view.exists {
			changes = append(changes, hostcmd.Change("make "+a.Path, "mkdir", "-p", "--", a.Path))
		}
		changes = append(changes, mount)
	case wantsMount && !a.sameSource(view):
		return nil, runner.Hint(fmt.Errorf("%s is mounted on %s, not %s", view.mounted.Source, a.Path, a.Src), "unmount it first, with state: unmounted")
	case a.is("mounted") && (!listed || old.Options != a.entry().Options) && (listed || a.Opts != "defaults"):
		changes = append(changes, remount)
	case a.is("ephemeral") && !hasOptions(*view.mounted, a.Opts):
		changes = append(changes, unlessSameAfter(remount))
	}
	if a.is("absent") && !a.isSwap() && (view.empty || view.mounted != nil) {
		changes = append(changes, runner.Change{Summary: "remove " + a.Path + " if it is empty", Apply: func(ctx context.Context, h runner.Writer) error {
			return h.Do(ctx, runner.Command{Script: `[ ! -d "$1" ] || [ -L "$1" ] || [ "$(ls -A -- "$1")" ] || rmdir -- "$1"`, Args: []string{a.Path}})
		}})
	}
	return changes, nil
}

// sameSource is false only when something else is certainly mounted: shares and pseudo file
// systems go by many names.
func (a mountArgs) sameSource(view mountView) bool {
	options := strings.Split(a.Opts, ",")
	switch {
	case slices.Contains(options, "bind") || slices.Contains(options, "rbind"):
		return view.bound
	case view.device != "":
		return view.device == view.mounted.Source || view.mounted.Source == "/dev/root"
	}
	return a.FSType == "auto" || strings.Contains(view.mounted.Type, strings.TrimRight(a.FSType, "34")) || view.mounted.Type == "autofs"
}

func hasOptions(mounted fstab.Entry, options string) bool {
	have := append(strings.Split(mounted.Options, ","), "defaults", "bind", "rbind", "loop")
	return !slices.ContainsFunc(strings.Split(options, ","), func(option string) bool { return !slices.Contains(have, option) })
}

// unlessSameAfter is for options that the kernel spells its own way, as size=4096k for size=4m.
func unlessSameAfter(remount runner.Change) runner.Change {
	apply := remount.Apply
	remount.Apply = func(ctx context.Context, h runner.Writer) error {
		before, err := h.Output(ctx, "cat", "/proc/mounts")
		if err != nil {
			return err
		}
		if err := apply(ctx, h); err != nil {
			return err
		}
		after, err := h.Output(ctx, "cat", "/proc/mounts")
		if err == nil && after == before {
			return runner.ErrUnchanged
		}
		return err
	}
	return remount
}
