package kubeapi

import (
	"reflect"

	"example.com/runner/modules/cluster/internal/redact"
)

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
	previous := map[string]map[string]any{}
	for _, o := range earlier {
		previous[Describe(o)] = o.Object
	}
	var shown []map[string]any
	for _, o := range objects {
		shown = append(shown, hideSecrets(o.DeepCopy().Object, previous[Describe(o)]))
	}
	return Manifest(shown)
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
