package helm

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// A run touches its pending revision's Secret while Helm works. Another run tells from that alone
// whether it lives, with no clock to trust and no host to ask.
const (
	heartbeatAnnotation = "runner/heartbeat"
	heartbeatEvery      = 2 * time.Second
	deadAfter           = 15 * time.Second
)

func (r *Release) secrets() metadata.ResourceInterface {
	return r.client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(r.Namespace)
}

// runWithHeartbeat makes the next revision, marked as this run's and with its heartbeat.
func (r *Release) runWithHeartbeat(ctx context.Context, step Step, d Deployment, runID string) error {
	number := 1
	if step != Install && step != Reinstall {
		number = r.Newest.Number + 1
	}
	// Helm's work would go on behind a cancelled call and leave the revision pending.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stop()
	secret := fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.Name, number)
	beating.Go(func() { wait.Until(func() { r.beat(ctx, secret) }, heartbeatEvery, ctx.Done()) })
	_, err := r.run(ctx, step, d, action.DryRunNone, map[string]string{RunLabel: runID, RevisionLabel: strconv.Itoa(number)})
	return err
}

func (r *Release) beat(ctx context.Context, secret string) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, heartbeatAnnotation, time.Now().Format(time.RFC3339Nano))
	// The Secret may not be there yet, and a missed beat is no reason to stop Helm.
	_, _ = r.secrets().Patch(ctx, secret, types.MergePatchType, patch, metav1.PatchOptions{})
}

// refuseLiveRun refuses if the newest revision is pending and its run shows a sign of life.
func (r *Release) refuseLiveRun(ctx context.Context) error {
	if r.Newest == nil || !r.Newest.Own || !r.Newest.Status.IsPending() {
		return nil
	}
	runner.Progress(ctx, "making sure that run %s has ended", r.Newest.RunID)
	first, began := "", time.Now()
	return wait.PollUntilContextCancel(ctx, heartbeatEvery/2, true, func(ctx context.Context) (dead bool, err error) {
		dead = time.Since(began) >= deadAfter
		secret, err := r.secrets().Get(ctx, r.secretName(r.Newest.Revision), metav1.GetOptions{})
		if err != nil {
			return false, kubeapi.Explain(err, "read Secret %s", r.Newest.Secret)
		}
		if first = cmp.Or(first, secret.ResourceVersion); secret.ResourceVersion != first {
			return false, runner.Hint(fmt.Errorf("run %s is still at work on revision %d", r.Newest.RunID, r.Newest.Number), "wait for that run to end")
		}
		return dead, nil
	})
}

// failNewest keeps the revision in the history, so that what it half applied is applied again.
func (r *Release) failNewest() error {
	store, name := r.store(), r.secretName(r.Newest.Revision)
	found, err := store.Get(name)
	if err == nil {
		markFailed(found)
		err = store.Update(name, found)
	}
	return kubeapi.Explain(err, "mark Secret %s as failed", r.Newest.Secret)
}

func markFailed(revision release.Releaser) {
	if stored, ok := revision.(*releasev1.Release); ok && stored.Info != nil && stored.Info.Status.IsPending() {
		stored.SetStatus(common.StatusFailed, "Its run ended before it was finished")
	}
}

// pendingAsFailed shows a dry run the history as failNewest will leave it.
type pendingAsFailed struct{ driver.Driver }

func (d pendingAsFailed) Query(labels map[string]string) ([]release.Releaser, error) {
	found, err := d.Driver.Query(labels)
	for _, revision := range found {
		markFailed(revision)
	}
	return found, err
}
