package manifests

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/runner"
)

// withoutBookkeeping is a copy without the metadata that the server keeps for itself.
func withoutBookkeeping(o *Object) *Object {
	o = o.DeepCopy()
	for _, field := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp", "selfLink"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	return o
}

// normalize returns a copy that can be applied again and again.
func normalize(o *Object) (*Object, error) {
	o = withoutBookkeeping(o)
	if o.GetKind() == "ClusterRole" && o.Object["aggregationRule"] != nil {
		delete(o.Object, "rules") // a controller fills them in, and we would empty them on every run
	}
	if RefOf(o).groupKind() == secretKind {
		return o, foldStringData(o)
	}
	return o, nil
}

// foldStringData moves stringData into data, because the server does not track its keys and so
// would never remove one. It also finds the faults for which the server would quote a value.
func foldStringData(secret *Object) error {
	folded := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		entries, isMap := secret.Object[field].(map[string]any)
		if !isMap && secret.Object[field] != nil {
			return fmt.Errorf("%s is not a mapping", field)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			text, isText := entries[key].(string)
			switch _, err := base64.StdEncoding.DecodeString(text); {
			case entries[key] == nil:
				folded[key] = nil
			case !isText:
				return runner.Hint(fmt.Errorf("%s.%s is not text", field, key), "put it in quotes, or use the string filter")
			case field == "stringData":
				folded[key] = base64.StdEncoding.EncodeToString([]byte(text))
			case err != nil:
				return runner.Hint(fmt.Errorf("data.%s is not base64", key), "use stringData for plain text")
			default:
				folded[key] = text
			}
		}
		delete(secret.Object, field)
	}
	if len(folded) > 0 {
		secret.Object["data"] = folded
	}
	return nil
}

// shortestMasked spares plain values such as "admin" or "5432", which would be blanked in unrelated output.
const shortestMasked = 6

// Mask hides the data of Secrets in all later output of the run, for objects that a task returns.
func Mask(h runner.Reader, objects ...*Object) {
	for _, o := range objects {
		if o == nil || RefOf(o).groupKind() != secretKind {
			continue
		}
		data, _ := o.Object["data"].(map[string]any)
		for _, v := range data {
			encoded, _ := v.(string)
			plain, _ := base64.StdEncoding.DecodeString(encoded) // the server has checked it
			h.Secret(encoded)
			if text := strings.TrimSpace(string(plain)); len(text) >= shortestMasked {
				h.Secret(text)
			}
		}
		// Only what a chart renders has this; the server turns it into data.
		written, _ := o.Object["stringData"].(map[string]any)
		for _, v := range written {
			if text := strings.TrimSpace(fmt.Sprint(v)); len(text) >= shortestMasked {
				h.Secret(text)
			}
		}
		h.Secret(o.GetAnnotations()[lastApplied])
	}
}
