// Package rancher holds the modules that install k3s and RKE2.
package rancher

import (
	"context"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return cluster.WithSpec(
		runner.NewModule("k3s_install", "Installs, configures or upgrades a k3s server or agent.",
			func(ctx context.Context, h runner.Reader, a k3sArgs) (runner.Plan, error) {
				return plan(ctx, h, k3s, a.args)
			}).Returning(result{}),
		runner.NewModule("rke2_install", "Installs, configures or upgrades an RKE2 server or agent.",
			func(ctx context.Context, h runner.Reader, a rke2Args) (runner.Plan, error) {
				return plan(ctx, h, rke2, a.args)
			}).Returning(result{}),
	)
}

type (
	k3sArgs  struct{ args }
	rke2Args struct{ args }
)

func (a k3sArgs) Validate() error  { return a.validate(k3s) }
func (a rke2Args) Validate() error { return a.validate(rke2) }
