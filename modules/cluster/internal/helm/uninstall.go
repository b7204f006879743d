package helm

import (
	"context"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// Uninstall plans the removal of the release and its history. The CRDs of its crds folder stay.
// It can wait for the objects to be gone.
func (r *Release) Uninstall(wait bool, timeout time.Duration) ([]runner.Change, error) {
	if r.Newest == nil {
		return nil, nil
	}
	objects, err := r.Newest.Objects()
	if err != nil {
		return nil, err
	}
	change := runner.Change{Summary: "uninstall release " + r.Name, Path: "release " + r.Namespace + "/" + r.Name}
	change.Before, change.After, err = manifests.Comparable(objects, nil)
	change.Apply = func(context.Context, runner.Writer) error {
		config, err := r.configuration()
		if err != nil {
			return err
		}
		uninstall := action.NewUninstall(config)
		uninstall.WaitStrategy, uninstall.Timeout, uninstall.DeletionPropagation = kube.HookOnlyStrategy, hookTimeout, "background"
		if wait && timeout > 0 {
			uninstall.WaitStrategy, uninstall.Timeout = kube.StatusWatcherStrategy, timeout
		}
		_, err = uninstall.Run(r.Name)
		return kubeapi.Explain(err, "%s", change.Summary)
	}
	return []runner.Change{change}, err
}
