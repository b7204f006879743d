package manifests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// forecast is what writing one object would do.
type forecast struct {
	wanted *Object
	// live is nil for a new object, and result for one that the method does not create.
	live, result *Object
	// guessed means that the server could not answer yet.
	guessed bool
	// missing is what it needs that nothing provides.
	missing, err error
}

func (p *Planner) forecast(ctx context.Context, catalog kubeapi.Catalog, wanted *Object) forecast {
	f, ref := forecast{wanted: wanted}, RefOf(wanted)
	var err error
	for range 5 { // again if something else wrote between the read and the dry run
		f.live, f.result, err = p.Method.write(ctx, catalog, wanted, metav1.DryRunAll)
		if !apierrors.IsConflict(err) && (err != nil || f.live == nil || f.result.GetResourceVersion() == f.live.GetResourceVersion()) {
			break
		}
	}
	if err == nil {
		if f.live != nil && f.live.GetDeletionTimestamp() != nil && p.Method != Patch {
			f.err = runner.Hint(fmt.Errorf("%s is being deleted", ref), "wait until it is gone, and run this again; its finalizers may hold it")
		}
		return f
	}
	f.result, f.guessed = &Object{Object: Overlay(cmp.Or(f.live, &Object{}).Object, wanted.Object)}, true
	switch {
	case p.comingDefinition(ref.groupKind()) != nil && !kubeapi.Refused(err), webhookDown(err), p.awaitsReferent(wanted, err):
	case meta.IsNoMatchError(err):
		f.err = kubeapi.Explain(UnlessUndiscovered(catalog, ref.Group), "look up the kind of %s", ref)
		f.missing = runner.Hint(fmt.Errorf("the cluster does not serve the kind %s in %s", ref.Kind, wanted.GetAPIVersion()),
			"check kind and apiVersion, or install its CRD first")
	case lacksNamespace(err):
		f.err = validateElsewhere(ctx, catalog, wanted)
		if p.coming[Ref{Kind: namespaceKind.Kind, Name: ref.Namespace}] == nil {
			f.missing = runner.Hint(fmt.Errorf("there is no namespace %s", ref.Namespace), "create it first")
		}
	default:
		f.err = explainWrite(err, ref)
	}
	return f
}

// validateElsewhere finds a malformed object whose namespace is still to be made.
func validateElsewhere(ctx context.Context, catalog kubeapi.Catalog, wanted *Object) error {
	moved := wanted.DeepCopy()
	moved.SetNamespace(metav1.NamespaceDefault)
	resource, err := catalog.Resource(moved)
	if err == nil {
		_, err = resource.Create(ctx, moved, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
	}
	// A policy's verdict may be about the borrowed namespace.
	if (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) && !strings.Contains(err.Error(), "denied") {
		return explainWrite(err, RefOf(wanted))
	}
	return nil
}

// awaitsReferent reports a refusal that names an object which is still to be made, such as a
// pod's service account or a binding's role.
func (p *Planner) awaitsReferent(wanted *Object, err error) bool {
	if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) || lacksNamespace(err) {
		return false
	}
	for ref := range p.coming {
		named := strings.Contains(err.Error(), `"`+ref.Name+`" not found`) || strings.Contains(err.Error(), "with name "+ref.Name+" was found")
		if named && (ref.Namespace == "" || ref.Namespace == wanted.GetNamespace()) {
			return true
		}
	}
	return false
}

func lacksNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}

// webhookDown goes by the text, because the status is the same as for an unknown field.
func webhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}
