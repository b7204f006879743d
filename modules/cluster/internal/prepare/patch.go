package prepare

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// runtimePackages move only with Kubernetes, or by the operator's own choice. A new GPU driver takes a matching runtime.
var runtimePackages = []string{"kubelet*", "kubectl*", "kubernetes*", "cri-tools*", "etcd", "etcd-server", "containerd*", "runc", "crun", "cri-o*", "cri-dockerd",
	"docker*", "moby-*", "containernetworking-plugins", "nvidia-*", "libnvidia-*", "kmod-nvidia-*", "cuda-*"}

type patchArgs struct {
	Exclude      []string `yaml:"exclude" var:"patch_exclude"`
	DownloadOnly bool     `yaml:"download_only" doc:"Only refresh the index and download the packages. That does not count as a change."`
}

func (a patchArgs) Validate() error {
	for _, pattern := range a.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.ContainsAny(pattern, " ,=") {
			return runner.Hint(fmt.Errorf("%q is no pattern of package names", pattern), "write a list such as [postgresql-*, libfoo1]")
		}
	}
	return nil
}

type patchValues struct {
	Packages     []string `yaml:"packages" doc:"The packages that are upgraded or added, with their new versions."`
	RebootNeeded bool     `yaml:"reboot_needed" doc:"The host asks for a reboot, or has had a kernel installed since it booted. Check mode can foresee only the kernel."`
}

// rebootScript prints something if a reboot is due. Each of its signs ends with that reboot. The boot is
// the start of process 1, which holds in a container too.
const rebootScript = `booted=$(( $(sed -n 's/^btime //p' /proc/stat) + $(sed 's/.*) //' /proc/1/stat | cut -d ' ' -f 20) / $(getconf CLK_TCK) )) || exit
[ ! -e /run/reboot-required ] || echo asked
[ ! -d /boot ] || find /boot -maxdepth 1 -type f -name 'vmlinuz-*' -newerct "@$booted" || exit
[ "$1" = apt ] || rpm -qa --qf '%{INSTALLTIME}\n' kernel kernel-core linux-firmware microcode_ctl glibc systemd dbus dbus-broker |
	while read -r installed; do [ "$installed" -le "$booted" ] || echo core; done`

var kernelPackage = regexp.MustCompile(`^(linux-image-|kernel(-core)?\.)`)

func planPatch(ctx context.Context, h runner.Reader, a patchArgs) (runner.Plan, error) {
	db, err := packages.Read(ctx, h)
	if err != nil || db.Manager == "" {
		return runner.Plan{}, cmp.Or(err, packages.ErrNoManager)
	}
	distributions := lists.Map(cluster.Distributions(), func(d cluster.DistributionName) string { return string(d) + "*" })
	upgrade, values := packages.Upgrade{Database: db, Except: slices.Concat(runtimePackages, distributions, a.Exclude)}, &patchValues{Packages: []string{}}
	plan := runner.Plan{Values: values}
	if a.DownloadOnly {
		plan.Add(runner.Change{Summary: "download the newer packages", Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
			return cmp.Or(upgrade.Download(ctx, h), runner.ErrUnchanged)
		}})
		return plan, nil
	}
	readReboot := func(ctx context.Context, h runner.Reader) error {
		signs, err := batch.Output(ctx, h, runner.Command{Script: rebootScript, Args: []string{string(db.Manager)}})
		values.RebootNeeded = signs != ""
		return diag.About("see whether the host needs a reboot", err)
	}
	before, after, err := upgrade.Forecast(ctx, h)
	if err := cmp.Or(err, readReboot(ctx, h)); err != nil || len(after) == 0 {
		return plan, err
	}
	values.Packages, values.RebootNeeded = after, values.RebootNeeded || slices.ContainsFunc(after, kernelPackage.MatchString)
	plan.Add(runner.Change{Summary: "upgrade " + report.Count(len(after), "package"), Path: "packages", Before: lists.Lines(before), After: lists.Lines(after),
		Apply: func(ctx context.Context, h runner.Writer) error {
			if err := upgrade.Install(ctx, h); err != nil {
				return err
			}
			return readReboot(ctx, h.Reader)
		}})
	return plan, nil
}
