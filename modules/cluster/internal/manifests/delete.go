package manifests

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// Delete plans the removal of those objects that exist, in the reverse order of applying. It
// does not wait for finalizers: see WaitGone.
func Delete(ctx context.Context, client *kubeapi.Client, refs []Ref) ([]runner.Change, error) {
	catalog := client.Catalog()
	refs = slices.SortedStableFunc(slices.Values(refs), func(a, b Ref) int { return cmp.Compare(stageOf(a), stageOf(b)) })
	var changes []runner.Change
	var findings []error
	for _, ref := range slices.Backward(refs) {
		live, err := ref.Get(ctx, catalog)
		if live == nil || live.GetDeletionTimestamp() != nil {
			findings = append(findings, kubeapi.Explain(err, "read %s", ref))
			continue
		}
		change, err := describe("delete", ref, live, nil)
		change.Apply = func(ctx context.Context, _ runner.Writer) error { return remove(ctx, catalog, live, nil) }
		if rehearsed := remove(ctx, catalog, live, []string{metav1.DryRunAll}); !webhookDown(rehearsed) {
			findings = append(findings, rehearsed) // a webhook that is down may itself be on the list
		}
		changes, findings = append(changes, change), append(findings, err)
	}
	return changes, errors.Join(findings...)
}

// remove spares a new object that has taken the name since it was read.
func remove(ctx context.Context, catalog kubeapi.Catalog, live *Object, dryRun []string) error {
	resource, err := catalog.Resource(live, "")
	if err == nil {
		err = resource.Delete(ctx, live.GetName(), metav1.DeleteOptions{DryRun: dryRun, Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())),
			PropagationPolicy: new(metav1.DeletePropagationBackground)}) // a Job's default would leave its pods
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return kubeapi.Explain(err, "delete %s", RefOf(live))
}
