package manifests

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// Delete plans the removal of those objects that exist, in the reverse order of applying. It
// does not wait for finalizers: see Gone.
func Delete(ctx context.Context, client *kubeapi.Client, refs []Ref) ([]runner.Change, error) {
	catalog := client.Catalog()
	existing, err := Existing(ctx, catalog, refs)
	var changes []runner.Change
	findings := []error{err}
	for _, live := range slices.Backward(Order(existing)) {
		if live.GetDeletionTimestamp() != nil {
			continue
		}
		change, err := describe("delete", RefOf(live), live, nil)
		change.Apply = func(ctx context.Context, _ runner.Writer) error { return Remove(ctx, catalog, live) }
		if refusal := Remove(ctx, catalog, live, metav1.DryRunAll); !webhookDown(refusal) {
			findings = append(findings, refusal) // a webhook that is down may itself be on the list
		}
		changes, findings = append(changes, change), append(findings, err)
	}
	return changes, errors.Join(findings...)
}

// Remove deletes an object now. It spares a new one that has taken the name since it was read.
func Remove(ctx context.Context, catalog kubeapi.Catalog, live *Object, dryRun ...string) error {
	resource, err := catalog.Resource(live)
	if err == nil {
		err = resource.Delete(ctx, live.GetName(), metav1.DeleteOptions{DryRun: dryRun, Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())),
			PropagationPolicy: new(metav1.DeletePropagationBackground)}) // a Job's default would leave its pods
	}
	return kubeapi.Explain(kubeapi.Deleted(err), "delete %s", RefOf(live))
}
