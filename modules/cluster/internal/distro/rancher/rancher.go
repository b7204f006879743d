// Package rancher holds the modules that install k3s and RKE2.
package rancher

import (
	"context"

	"example.com/runner/runner"
)

// Installer implements cluster.Distribution.
func (p product) Installer() runner.Module {
	if p.packaged {
		return runner.NewModule("rke2_install", "Installs, configures or upgrades an RKE2 server or agent.", planFor[rke2Args](p)).Returning(result{})
	}
	return runner.NewModule("k3s_install", "Installs, configures or upgrades a k3s server or agent.", planFor[k3sArgs](p)).Returning(result{})
}

func planFor[A k3sArgs | rke2Args](p product) func(context.Context, runner.Reader, A) (runner.Plan, error) {
	return func(ctx context.Context, h runner.Reader, a A) (runner.Plan, error) {
		return plan(ctx, h, p, k3sArgs(a).args)
	}
}

type (
	k3sArgs  struct{ args }
	rke2Args struct{ args }
)

func (a k3sArgs) Validate() error  { return a.validate(k3s) }
func (a rke2Args) Validate() error { return a.validate(rke2) }
