package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/runner"
)

type serverWaitArgs struct {
	Timeout time.Duration `yaml:"timeout" var:"node_start_timeout"`
}

func planServerWait(_ context.Context, _ runner.Reader, a serverWaitArgs) (runner.Plan, error) {
	const what = "this server's API and etcd"
	return runner.Plan{Changes: []runner.Change{{Summary: "wait for " + what, Passive: true,
		Apply: func(ctx context.Context, h runner.Writer) error {
			if err := runner.Until(ctx, a.Timeout, what, func(ctx context.Context) error { return serverReady(ctx, h.Reader) }); err != nil {
				return err
			}
			return runner.ErrUnchanged
		}}}}, nil
}

func serverReady(ctx context.Context, h runner.Reader) error {
	if !cluster.ServerRoleOf(h, h.Name()).RunsAPI() {
		return quorum.CheckVotes(ctx, h)
	}
	own, err := kubeapi.Through(ctx, h)
	if errors.Is(err, kubeapi.ErrNoCluster) {
		return runner.Permanent(fmt.Errorf("%s is no Kubernetes server", h.Name()))
	} else if err != nil {
		return err
	}
	defer own.Close()
	return own.CheckReady(ctx, h.Name())
}
