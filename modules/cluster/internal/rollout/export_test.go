package rollout

import (
	"context"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

// TurnModules are those of a turn, with a kubeconfig in place of the way through SSH.
func TurnModules(kubeconfig string) []runner.Module {
	return cluster.WithSpec(
		through(kubeconfig, "turn_survey", planSurvey, func(a *surveyArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "turn_order", planOrder, func(a *orderArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "turn_begin", planBegin, func(a *beginArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "turn_gate", planGate, func(a *gateArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "turn_skip_down", planSkipDown, func(a *skipDownArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "rollback_info", planRollback, func(a *rollbackArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "turn_end", planEnd, func(a *nodeArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "node_drain", planDrain, func(a *drainArgs) *string { return &a.Kubeconfig }),
		through(kubeconfig, "node_uncordon", planUncordon, func(a *nodeArgs) *string { return &a.Kubeconfig }),
	)
}

func through[A any](kubeconfig, name string, plan func(context.Context, runner.Reader, A) (runner.Plan, error), field func(*A) *string) runner.Module {
	return runner.NewModule(name, "", func(ctx context.Context, h runner.Reader, a A) (runner.Plan, error) {
		*field(&a) = kubeconfig
		return plan(ctx, h, a)
	})
}
