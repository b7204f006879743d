package helm

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/cluster/internal/manifests"
)

// Values are a chart's settings. A path is keys with dots between them.
type Values map[string]any

// Get returns the value at a path, and whether there is one. A null counts as one.
func (v Values) Get(path string) (any, bool) {
	found, has, _ := unstructured.NestedFieldNoCopy(v, strings.Split(path, ".")...) // nothing is below what is no mapping
	return found, has
}

// Set puts a value at a path.
func (v Values) Set(path string, value any) {
	key, rest, deeper := strings.Cut(path, ".")
	if !deeper {
		v[key] = value
		return
	}
	inner, ok := v[key].(map[string]any)
	if !ok {
		inner = map[string]any{}
		v[key] = inner
	}
	Values(inner).Set(rest, value)
}

// Merge joins layers into a new tree: mappings are merged, and otherwise the later layer wins.
func Merge(layers ...Values) Values { return manifests.Overlay(layers...) }

// Beyond returns the parts of v that other lacks or has differently.
func (v Values) Beyond(other Values) Values {
	beyond := Values{}
	for key, value := range v {
		theirs, has := other[key]
		inner, isMap := value.(map[string]any)
		theirInner, alsoMap := theirs.(map[string]any)
		if isMap && alsoMap {
			if rest := Values(inner).Beyond(theirInner); len(rest) > 0 {
				beyond[key] = map[string]any(rest)
			}
		} else if !has || !sameJSON(value, theirs) {
			beyond[key] = value
		}
	}
	return beyond
}

// Paths lists the path of every value that is not a mapping with entries, sorted.
func (v Values) Paths() []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(v)) {
		inner, _ := v[key].(map[string]any)
		if len(inner) == 0 {
			paths = append(paths, key)
		}
		for _, rest := range Values(inner).Paths() {
			paths = append(paths, key+"."+rest)
		}
	}
	return paths
}

// Equal compares as Helm stores values, in JSON, where 1 and 1.0 are one number.
func (v Values) Equal(other Values) bool { return len(v)+len(other) == 0 || sameJSON(v, other) }

func sameJSON(a, b any) bool {
	x, errA := json.Marshal(a)
	y, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(x, y)
}
