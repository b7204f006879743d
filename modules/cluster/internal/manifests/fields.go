package manifests

import (
	"example.com/runner/internal/value"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/runner"
)

// Fields is a mapping inside an object.
type Fields = map[string]any

// New is an object with this identity and these other top-level fields, for From.
func New(apiVersion string, ref Ref, fields Fields) Fields {
	return Overlay(ref.Object("").Object, Fields{"apiVersion": apiVersion}, fields)
}

// Field is the value of type T at a path such as "spec.replicas"; zero if there is none, or no object.
func Field[T any](o *Object, path string) T {
	var found any
	if o != nil {
		found, _, _ = unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...)
	}
	typed, _ := found.(T)
	return typed
}

// ImageTag is the tag of an image reference, which may have a digest too; "" if it has none.
func ImageTag(image string) string {
	tagged, _, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(tagged[strings.LastIndex(tagged, "/")+1:], ":")
	return tag
}

// Overlay joins layers into a new tree: mappings are merged, and otherwise the later layer wins.
func Overlay[M ~map[string]any](layers ...M) M {
	merged := M{}
	for _, layer := range layers {
		for key, v := range layer {
			if inner, ok := v.(Fields); ok {
				earlier, _ := merged[key].(Fields)
				v = Overlay(earlier, inner)
			}
			merged[key] = v
		}
	}
	return merged
}

// FieldsOf is a playbook's mapping. It is nil for an empty one.
func FieldsOf(d *runner.Dict) Fields {
	if d.Len() == 0 {
		return nil
	}
	return value.Plain(d).(Fields)
}
