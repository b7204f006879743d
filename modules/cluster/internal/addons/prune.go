package addons

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const (
	crdKind       = "CustomResourceDefinition"
	namespaceKind = "Namespace"
)

// Deleting one of these takes data with it.
var dataKinds = []string{crdKind, namespaceKind, "PersistentVolume", "PersistentVolumeClaim", "Volume", "VolumeSnapshot", "VolumeSnapshotContent"}

func (t *task) prunes(a *addon) bool { return a.absent() || ptr.Deref(a.Prune, t.Prune) }

// planCleanup reports or deletes what the record has besides the addon's objects, and the broad
// grants that it replaces.
func (t *task) planCleanup(ctx context.Context, a *addon, in installation) ([]runner.Change, error) {
	dropped, err := t.present(ctx, slices.DeleteFunc(slices.Clone(in.record.Objects), t.isWanted), writtenByUs)
	if err != nil {
		return nil, err
	}
	broad, err := t.broadGrants(ctx, a)
	if err != nil {
		return nil, err
	}
	var deletions, kept, data []manifests.Ref
	for _, ref := range dropped {
		switch {
		case slices.Contains(dataKinds, ref.Kind) && (!a.PruneData || !t.prunes(a)):
			data = append(data, ref)
		case t.prunes(a):
			deletions = append(deletions, ref)
		default:
			kept = append(kept, ref)
		}
	}
	t.warnOf(a.Name, kept, "it no longer has %s; prune: true deletes that")
	t.warnOf(a.Name, data, "it no longer has %s; that may hold data, so pruning deletes it only with prune_data: true")
	if t.prunes(a) {
		deletions = append(deletions, broad...)
	} else {
		t.warnOf(a.Name, broad, "an earlier install left the broader rights of %s; prune: true deletes that")
	}
	changes, err := manifests.Delete(ctx, t.client, record{}.having(deletions).Objects)
	if err != nil {
		return nil, err
	}
	left := in.record.having(in.refs, kept, data)
	if a.absent() {
		if left.ReleaseNamespace = ""; len(left.Objects) == 0 {
			left = record{}
		}
	}
	return append(changes, writeRecord(t.client, a.Name, in.record, left)...), nil
}

// present keeps the objects that exist and pass the test.
func (t *task) present(ctx context.Context, refs []manifests.Ref, test func(*manifests.Object) bool) ([]manifests.Ref, error) {
	existing, err := manifests.Existing(ctx, t.client.Catalog(), refs)
	return manifests.Refs(slices.DeleteFunc(existing, func(live *manifests.Object) bool { return live.GetDeletionTimestamp() != nil || !test(live) })...), err
}

// writtenByUs spares someone else's object of a recorded name: a record also has what a failed run never wrote.
func writtenByUs(live *manifests.Object) bool {
	entries := live.GetManagedFields()
	// An object that is nothing but a name, such as a ServiceAccount, has no managers.
	return len(entries) == 0 || slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == kubeapi.FieldManager || entry.Manager == "helm"
	})
}

func (t *task) broadGrants(ctx context.Context, a *addon) ([]manifests.Ref, error) {
	if a.definition.Narrows == nil {
		return nil, nil
	}
	bindings, err := readBindings(ctx, t.client)
	if err != nil {
		return nil, err
	}
	removable, shared := a.definition.Narrows.broadGrants(a.definition.Namespace, bindings, func(ref manifests.Ref) bool {
		return t.isWanted(ref) || t.isRecorded(ref, func(name string) bool { return name != a.Name })
	})
	t.warnOf(a.Name, shared, "%s grants broad rights to another install, or to more than this addon; it is never pruned")
	return t.present(ctx, removable, func(*manifests.Object) bool { return true })
}

func (t *task) warnOf(name string, refs []manifests.Ref, format string) {
	if len(refs) > 0 {
		t.warn(name, format, lists.Join(refs, ", "))
	}
}
