package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/quorum"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type serverWaitArgs struct {
	Timeout time.Duration `yaml:"timeout" var:"node_start_timeout"`
}

func planServerWait(_ context.Context, h runner.Reader, a serverWaitArgs) (runner.Plan, error) {
	wait := steps.Until(a.Timeout, "this server's API and etcd", func(ctx context.Context) error { return serverReady(ctx, h) })
	return runner.Plan{Changes: []runner.Change{wait}}, nil
}

func serverReady(ctx context.Context, h runner.Reader) error {
	err := quorum.CheckServing(ctx, h)
	if errors.Is(err, kubeapi.ErrNoCluster) {
		return runner.Permanent(fmt.Errorf("%s is no Kubernetes server", h.Name()))
	}
	return err
}
