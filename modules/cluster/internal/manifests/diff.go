package manifests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/cluster/internal/redact"
	"example.com/runner/runner"
)

const (
	// lastApplied is kubectl's copy of a whole object, a Secret's data included.
	lastApplied = corev1.LastAppliedConfigAnnotation
	// longestSchema is how many bytes of a CRD's schema a diff spells out. Some have megabytes.
	longestSchema = 8 << 10
)

// withoutVolatile is an object without what changes by itself.
func withoutVolatile(o *Object) *Object {
	o = withoutBookkeeping(o)
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", lastApplied)
	if annotations, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "annotations"); reflect.DeepEqual(annotations, map[string]any{}) {
		o.SetAnnotations(nil)
	}
	return o
}

func same(a, b *Object) bool {
	return a != nil && reflect.DeepEqual(withoutVolatile(a), withoutVolatile(b))
}

// describe gives a change its summary and its diff. A nil object is one that is not there.
func describe(verb string, ref Ref, before, after *Object) (runner.Change, error) {
	change := runner.Change{Summary: verb + " " + ref.String(), Path: ref.String()}
	var err error
	change.Before, change.After, err = Comparable(shown(before), shown(after))
	return change, err
}

func shown(o *Object) []*Object {
	if o == nil {
		return nil
	}
	o = withoutVolatile(o)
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

// Comparable writes two sets of objects as texts for a diff. Secrets show which keys they have and
// which of those change, and never their data. Nor is a credential shown in another kind of object.
func Comparable(before, after []*Object) (beforeText, afterText string, err error) {
	if beforeText, err = withoutSecrets(before, nil); err != nil {
		return "", "", err
	}
	afterText, err = withoutSecrets(after, before)
	beforeText, afterText = redact.Diff(beforeText, afterText)
	return beforeText, afterText, err
}

func withoutSecrets(objects, earlier []*Object) (string, error) {
	previous := map[Ref]map[string]any{}
	for _, o := range earlier {
		previous[RefOf(o)] = o.Object
	}
	var shown []map[string]any
	for _, o := range objects {
		shown = append(shown, hideSecrets(o.DeepCopy().Object, previous[RefOf(o)]))
	}
	return Encode(shown)
}

func hideSecrets(object, previous map[string]any) map[string]any {
	items, _ := object["items"].([]any) // a List may hold Secrets
	for _, item := range items {
		if inner, ok := item.(map[string]any); ok {
			hideSecrets(inner, nil)
		}
	}
	if object["kind"] != "Secret" {
		return object
	}
	for _, field := range []string{"data", "stringData"} {
		data, isMap := object[field].(map[string]any)
		if !isMap && object[field] != nil {
			object[field] = "(hidden)"
		}
		previousData, _ := previous[field].(map[string]any)
		for key, value := range data {
			data[key] = "(hidden)"
			if old, had := previousData[key]; had && !reflect.DeepEqual(old, value) {
				data[key] = "(hidden, changed)"
			}
		}
	}
	return object
}
