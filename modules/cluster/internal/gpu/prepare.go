package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type prepareArgs struct {
	Distribution cluster.DistributionName `var:"distribution" required:"true"`
	Role         cluster.Role             `yaml:"role" derive:"role" required:"true" choices:"server,agent" doc:"What the node is. Default: server in the group servers, and agent in the group agents."`
	cluster.DriverSpec
	ArtifactSource string `var:"artifact_source" doc:"A bundle here keeps the host from NVIDIA's own repository."`
}

func (a prepareArgs) Validate() error {
	if a.DriverBranch != 0 && a.DriverBranch < oldestBranch {
		return runner.Hint(fmt.Errorf("driver_branch %d is older than %d", a.DriverBranch, oldestBranch), "a driver that you install yourself is kept")
	}
	return checkRepository(a.Repository)
}

func planPrepare(ctx context.Context, h runner.Reader, a prepareArgs) (runner.Plan, error) {
	have, err := readHost(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	n, warnings, err := a.decide(have)
	cluster.Warn(h, warnings)
	if err != nil {
		return runner.Plan{}, err
	}
	installs, installsErr := a.planPackages(ctx, h, have, n)
	fabric, fabricErr := planFabric(ctx, h, have, n)
	path, pathErr := planRuntimePath(ctx, h, a.Distribution, a.Role)
	if a.Setup && have.running == "" {
		installs = append(installs, loadDriver)
	}
	return runner.Plan{Changes: slices.Concat(installs, fabric, path), Values: map[string]int{"gpus": len(have.gpus)}}, errors.Join(installsErr, fabricErr, pathErr)
}

// planPackages installs nothing unless all is on offer. That shows only later if the repository is ours to add.
func (a prepareArgs) planPackages(ctx context.Context, h runner.Reader, have host, n needs) (changes []runner.Change, err error) {
	switch {
	case !n.installs():
		return nil, nil
	case a.addsRepository(have):
		changes, err = a.planRepository(ctx, h, have)
		changes = append(changes, runner.Change{Summary: "check the package sources", Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
			return cmp.Or(n.checkSources(ctx, h.Reader, have), runner.ErrUnchanged)
		}})
	default:
		err = n.checkSources(ctx, h, have)
	}
	if err != nil {
		return nil, err
	}
	db, first := have.packages, n.beforeDriver
	if db.Manager == packages.Apt && n.selector != "" {
		first = append(slices.Clone(first), n.selector)
	} else if n.selector != "" {
		changes = append(changes, runner.Change{Summary: "enable the module stream " + n.selector, Apply: func(ctx context.Context, h runner.Writer) error {
			enable, err := egress.Proxied(ctx, h.Reader, db.Manager.Command("module", "enable", n.selector))
			if err != nil {
				return err
			}
			return h.Do(ctx, enable)
		}})
	}
	for _, names := range [][]string{first, n.packages} {
		install, err := db.Install(names...)
		if err != nil {
			return nil, err
		}
		changes = append(changes, install...)
	}
	if len(n.fabricPackages) > 0 {
		changes = append(changes, steps.Later("install the Fabric Manager of the driver's version", n.planFabricPackage))
	}
	return changes, nil
}

func (n needs) planFabricPackage(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
	now, err := readHost(ctx, h)
	if err != nil {
		return nil, err
	}
	if now.installed == "" {
		return nil, runner.Hint(fmt.Errorf("the driver was not built for kernel %s", now.kernel), "read DKMS's log, under /var/lib/dkms")
	}
	all, err := readOffers(ctx, h, now.packages.Manager, n.fabricPackages)
	if err != nil {
		return nil, err
	}
	matching, err := all.fabricFor(n.fabricPackages, now.installed)
	if err != nil {
		return nil, err
	}
	return now.packages.Replace(matching.spec(now.packages.Manager))
}

// nouveau lets go of a GPU that shows no console.
const loadScript = `if [ -d /sys/module/nouveau ]; then modprobe -r nouveau || exit; fi
modprobe nvidia && timeout 120 nvidia-smi -L`

var loadDriver = runner.Change{Summary: "load NVIDIA's driver", Apply: func(ctx context.Context, h runner.Writer) error {
	return runner.Hint(diag.About("load NVIDIA's driver", h.Do(ctx, runner.Command{Script: loadScript})),
		"reboot the host, and run this again; with Secure Boot, first enroll DKMS's key with mokutil")
}}
