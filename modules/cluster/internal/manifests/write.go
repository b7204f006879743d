package manifests

import (
	"cmp"
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// schemaLag is how long a server may still go by the old schema of a CRD that has changed.
const schemaLag = 3 * time.Second

// Method is how an object is written.
type Method int

// The methods.
const (
	// Apply is server-side apply: fields that we wrote before and now leave out are removed.
	Apply Method = iota
	// Merge changes only the given fields, and creates what is missing.
	Merge
	// Patch is Merge that leaves a missing object missing.
	Patch
	// Replace also removes the fields that others wrote.
	Replace
)

// write also returns the object as it was before, unless it had no need to read it.
func (m Method) write(ctx context.Context, catalog kubeapi.Catalog, wanted *Object, dryRun ...string) (live, result *Object, err error) {
	const manager, strict = kubeapi.FieldManager, metav1.FieldValidationStrict
	resource, err := catalog.Resource(wanted)
	if err == nil && (m != Apply || dryRun != nil) {
		live, err = kubeapi.Found(resource.Get(ctx, wanted.GetName(), metav1.GetOptions{}))
	}
	switch {
	case err != nil, live == nil && m == Patch && dryRun != nil:
	case m == Apply:
		result, err = resource.Apply(ctx, wanted.GetName(), wanted, metav1.ApplyOptions{FieldManager: manager, Force: true, DryRun: dryRun})
	case live == nil && m != Patch:
		result, err = resource.Create(ctx, wanted, metav1.CreateOptions{FieldManager: manager, FieldValidation: strict, DryRun: dryRun})
	case m == Replace:
		wanted = wanted.DeepCopy()
		wanted.SetResourceVersion(live.GetResourceVersion())
		result, err = resource.Update(ctx, wanted, metav1.UpdateOptions{FieldManager: manager, FieldValidation: strict, DryRun: dryRun})
	default:
		body, _ := wanted.MarshalJSON() // it came from JSON
		kind := types.MergePatchType
		if scheme.Scheme.Recognizes(wanted.GroupVersionKind()) {
			kind = types.StrategicMergePatchType // merges containers by name; only built-in kinds have it
		}
		result, err = resource.Patch(ctx, wanted.GetName(), kind, body, metav1.PatchOptions{FieldManager: manager, FieldValidation: strict, DryRun: dryRun})
	}
	return live, result, err
}

func (p *Planner) change(catalog kubeapi.Catalog, f forecast) (runner.Change, error) {
	verb, ref := "update", RefOf(f.wanted)
	if f.live == nil {
		verb = "create"
	}
	change, err := describe(verb, ref, f.live, f.result)
	method, timeout, newSchema := p.Method, p.timeout(), p.comingDefinition(ref.groupKind()) != nil
	change.Apply = func(ctx context.Context, _ runner.Writer) error {
		var failure error
		started := time.Now()
		err := runner.Until(ctx, timeout, "the cluster to take "+ref.String(), func(ctx context.Context) error {
			_, written, err := method.write(ctx, catalog, f.wanted)
			switch {
			case err == nil:
				if *f.result = *written; same(f.live, written) {
					failure = runner.ErrUnchanged
				}
			case meta.IsNoMatchError(err):
				meta.MaybeResetRESTMapper(catalog.Mapper)
				return err
			case webhookDown(err), apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsServiceUnavailable(err), ctx.Err() != nil,
				newSchema && time.Since(started) < schemaLag:
				return err
			default:
				failure = explainWrite(err, ref)
			}
			return nil
		})
		return cmp.Or(err, failure)
	}
	return change, err
}

func explainWrite(err error, ref Ref) error {
	explained := kubeapi.Explain(err, "apply %s", ref)
	if apierrors.IsInvalid(err) && strings.Contains(err.Error(), "immutable") {
		return runner.Hint(explained, "this field cannot change: delete the object first, or give it another name")
	}
	return explained
}
