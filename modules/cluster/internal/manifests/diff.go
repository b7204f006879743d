package manifests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	// lastApplied is kubectl's copy of a whole object, a Secret's data included.
	lastApplied = corev1.LastAppliedConfigAnnotation
	// longestSchema is how many bytes of a CRD's schema a diff spells out. Some have megabytes.
	longestSchema = 8 << 10
)

// essence is an object without what changes by itself.
func essence(o *Object) *Object {
	o = withoutBookkeeping(o)
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", lastApplied)
	if annotations, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "annotations"); reflect.DeepEqual(annotations, map[string]any{}) {
		o.SetAnnotations(nil)
	}
	return o
}

func same(a, b *Object) bool { return a != nil && reflect.DeepEqual(essence(a), essence(b)) }

// describe gives a change its summary and its diff. A nil object is one that is not there.
func describe(verb string, ref Ref, before, after *Object) (runner.Change, error) {
	change := runner.Change{Summary: verb + " " + ref.String(), Path: ref.String()}
	var err error
	change.Before, change.After, err = kubeapi.Comparable(shown(before), shown(after))
	return change, err
}

func shown(o *Object) []*Object {
	if o == nil {
		return nil
	}
	o = essence(o)
	delete(o.Object, "status")
	if RefOf(o).groupKind() == crdKind {
		for _, item := range Field[[]any](o, "spec.versions") {
			version, _ := item.(map[string]any)
			if text, err := json.Marshal(version["schema"]); err == nil && len(text) > longestSchema {
				version["schema"] = fmt.Sprintf("(%d bytes, SHA-256 %.8x)", len(text), sha256.Sum256(text))
			}
		}
	}
	return []*Object{o}
}
