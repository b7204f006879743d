package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

const (
	maxHistory  = 10
	hookTimeout = 5 * time.Minute
)

// Deploy plans one new revision, and returns the objects that it will have. Planning renders the
// chart against the cluster and writes nothing. The change does not wait for workloads: a wait
// inside Helm would leave the revision pending for minutes, and failed after a mere time-out.
func (r *Release) Deploy(ctx context.Context, d Deployment) (runner.Change, []*kubeapi.Object, error) {
	step, err := r.History.Next()
	if err != nil {
		return runner.Change{}, nil, err
	}
	rendered, err := r.run(ctx, step, d, action.DryRunServer, nil)
	if err != nil {
		return runner.Change{}, nil, kubeapi.Explain(err, "render chart %s %s", d.Chart.Name, d.Chart.Version)
	}
	before, err := r.current().Objects()
	if err != nil {
		return runner.Change{}, nil, err
	}
	after, err := manifests.Decode(rendered.Manifest)
	if err != nil {
		return runner.Change{}, nil, fmt.Errorf("chart %s: %w", d.Chart.Name, err)
	}
	change := runner.Change{Summary: r.summary(step, d), Path: "release " + r.Namespace + "/" + r.Name}
	if change.Before, change.After, err = manifests.Comparable(before, after); err != nil {
		return runner.Change{}, nil, err
	}
	change.Apply = func(ctx context.Context, h runner.Writer) error {
		return kubeapi.Explain(r.apply(ctx, step, d, h.RunID(), before, after), "%s", change.Summary)
	}
	return change, after, nil
}

func (r *Release) current() *Content { return cmp.Or(r.Deployed, r.Newest) }

func (r *Release) summary(step Step, d Deployment) string {
	version := d.Chart.Version
	switch {
	case step == Install:
		return fmt.Sprintf("install release %s %s", r.Name, version)
	case step == Reinstall:
		return fmt.Sprintf("remove release %s, which is %s, and install %s afresh", r.Name, r.Newest.Status, version)
	case step == Recover:
		return fmt.Sprintf("upgrade release %s to %s, over revision %d that run %s left %s", r.Name, version, r.Newest.Number, r.Newest.RunID, r.Newest.Status)
	case r.current().Chart.Version != version:
		return fmt.Sprintf("upgrade release %s from %s to %s", r.Name, r.current().Chart.Version, version)
	case step == Retry:
		return fmt.Sprintf("upgrade release %s %s again, as revision %d is %s", r.Name, version, r.Newest.Number, r.Newest.Status)
	case d.Values.Equal(r.current().Stored.Config):
		return fmt.Sprintf("apply release %s %s again", r.Name, version)
	}
	return fmt.Sprintf("upgrade release %s %s with new values", r.Name, version)
}

func (r *Release) apply(ctx context.Context, step Step, d Deployment, runID string, before, after []*kubeapi.Object) error {
	if err := r.refuseLiveRun(ctx); err != nil {
		return err
	}
	if now, err := r.readHistory(ctx); err != nil {
		return err
	} else if !slices.Equal(now, r.History) {
		return runner.Hint(errors.New("something else changed the release meanwhile"), "run this again")
	}
	// Objects that the new revision also has stay, so that whatever works keeps working.
	if step == Reinstall {
		if err := r.prune(ctx, before, after); err != nil {
			return err
		}
		if err := r.forget(ctx); err != nil {
			return err
		}
	}
	if step == Recover {
		if err := r.failNewest(); err != nil {
			return err
		}
	}
	if err := r.runWithHeartbeat(ctx, step, d, runID); err != nil {
		return err
	}
	// Helm only logs a failure to record the revision, or to read an object that it should delete.
	now, err := r.readHistory(ctx)
	if err != nil {
		return err
	}
	if len(now) == 0 || now[len(now)-1].Status != common.StatusDeployed {
		return runner.Hint(errors.New("the revision could not be recorded as deployed"), "check that the account may update Secrets in %s", r.Namespace)
	}
	return r.prune(ctx, before, after)
}

// run installs or upgrades. Helm gets a copy of the values, since it edits them.
func (r *Release) run(ctx context.Context, step Step, d Deployment, dryRun action.DryRunStrategy, labels map[string]string) (*releasev1.Release, error) {
	config, err := r.configuration()
	if err != nil {
		return nil, err
	}
	if step == Recover && dryRun != action.DryRunNone {
		config.Releases.Driver = pendingAsFailed{config.Releases.Driver}
	}
	chart, err := d.Chart.reload()
	if err != nil {
		return nil, err
	}
	if step == Install || step == Reinstall {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace, install.Labels = r.Name, r.Namespace, labels
		install.DryRunStrategy, install.WaitStrategy, install.Timeout = dryRun, kube.HookOnlyStrategy, hookTimeout
		install.ServerSideApply, install.ForceConflicts, install.TakeOwnership = true, true, d.Adopt
		install.PostRenderer, install.Description = d.Rewrite.renderer(), d.Rewrite.description()
		return asRevision(install.RunWithContext(ctx, chart.loaded, Merge(d.Values)))
	}
	if d.Reuse == ReuseDefaultsToo && r.Deployed != nil {
		if chart.loaded.Values, err = r.Deployed.AllValues(); err != nil {
			return nil, err
		}
	}
	upgrade, serverSide := action.NewUpgrade(config), r.Newest.Stored.ApplyMethod == string(releasev1.ApplyMethodServerSideApply)
	upgrade.ForceReplace = d.Force && !serverSide
	upgrade.Namespace, upgrade.Labels, upgrade.MaxHistory = r.Namespace, labels, maxHistory
	upgrade.DryRunStrategy, upgrade.WaitStrategy, upgrade.Timeout = dryRun, kube.HookOnlyStrategy, hookTimeout
	upgrade.ResetValues, upgrade.ForceConflicts, upgrade.TakeOwnership = true, serverSide, d.Adopt
	upgrade.PostRenderer, upgrade.Description = d.Rewrite.renderer(), d.Rewrite.description()
	return asRevision(upgrade.RunWithContext(ctx, r.Name, chart.loaded, Merge(d.Values)))
}

// forget goes oldest first, so that an interruption leaves the newest status, and so the same step.
func (r *Release) forget(ctx context.Context) error {
	for _, revision := range r.History {
		if err := kubeapi.Deleted(r.secrets().Delete(ctx, r.secretName(revision), metav1.DeleteOptions{})); err != nil {
			return fmt.Errorf("delete Secret %s: %w", revision.Secret, err)
		}
	}
	return nil
}

// prune deletes the release's objects that the new revision lacks, except those marked to be kept.
func (r *Release) prune(ctx context.Context, before, after []*kubeapi.Object) error {
	catalog, staying := r.client.Catalog(), r.refs(after)
	dropped, err := manifests.Existing(ctx, catalog, slices.DeleteFunc(r.refs(before), func(ref manifests.Ref) bool { return slices.Contains(staying, ref) }))
	for _, live := range dropped {
		if marks := live.GetAnnotations(); err == nil && marks[OwnerAnnotation] == r.Name && marks[kube.ResourcePolicyAnno] != kube.KeepPolicy {
			err = manifests.Remove(ctx, catalog, live)
		}
	}
	return err
}

// refs are the same whether or not a manifest spells out the release's namespace.
func (r *Release) refs(objects []*kubeapi.Object) []manifests.Ref {
	refs := manifests.Refs(objects...)
	for i := range refs {
		refs[i].Namespace = cmp.Or(refs[i].Namespace, r.Namespace)
	}
	return refs
}
