package manifests

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Fields is a mapping inside an object.
type Fields = map[string]any

// New is an object with this identity and these other top-level fields, for From.
func New(apiVersion string, ref Ref, fields Fields) Fields {
	metadata := Fields{"name": ref.Name}
	if ref.Namespace != "" {
		metadata["namespace"] = ref.Namespace
	}
	more, _ := fields["metadata"].(Fields)
	maps.Copy(metadata, more)
	object := Fields{"apiVersion": apiVersion, "kind": ref.Kind}
	maps.Copy(object, fields)
	object["metadata"] = metadata
	return object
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
