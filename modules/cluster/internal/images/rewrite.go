package images

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/internal/lists"
)

// Policy is what becomes of the images of a set of objects.
type Policy struct {
	// Declared are also looked for outside containers: operators take images as arguments and settings.
	Declared []Image
	// Digests are by Image.Tagged. A digest that an object gives itself wins.
	Digests map[string]string
	Mirrors Mirrors
}

// Rewrite pins and mirrors the objects' images in place.
func (p Policy) Rewrite(objects []*unstructured.Unstructured) {
	p.visit(objects, func(text string, image Image, _ map[string]any) string {
		wanted := image
		wanted.Digest = cmp.Or(image.Digest, p.Digests[image.Tagged()])
		if wanted = p.Mirrors.Of(wanted); wanted == image {
			return text // another spelling would restart pods for nothing
		}
		return wanted.String()
	})
}

// Unpinned lists the objects' images that have no digest.
func (p Policy) Unpinned(objects []*unstructured.Unstructured) []string {
	var unpinned []string
	p.visit(objects, func(text string, image Image, _ map[string]any) string {
		if image.Digest == "" {
			unpinned = append(unpinned, image.String())
		}
		return text
	})
	return lists.Union(unpinned)
}

// visit replaces each image with what replace makes of it. container is nil for one outside a container.
func (p Policy) visit(objects []*unstructured.Unstructured, replace func(text string, image Image, container map[string]any) string) {
	declared := map[string]bool{}
	for _, image := range p.Declared {
		declared[image.Repository()], declared[p.Mirrors.Of(image).Repository()] = true, true
	}
	var walk func(v any, key, parent string, holder map[string]any) any
	walk = func(v any, key, parent string, holder map[string]any) any {
		switch v := v.(type) {
		case map[string]any:
			for name, inner := range v {
				v[name] = walk(inner, name, key, v)
			}
		case []any:
			for i, item := range v {
				v[i] = walk(item, key, parent, nil)
			}
		case string:
			inContainer := key == "image" && (parent == "containers" || parent == "initContainers")
			// Without the slash, redis:6379 would be taken for an image.
			if !inContainer && !strings.Contains(v, "/") {
				break
			}
			if image, err := Parse(v); err == nil && inContainer {
				return replace(v, image, holder)
			} else if err == nil && declared[image.Repository()] && image.Tag+image.Digest != "" {
				return replace(v, image, nil)
			}
		}
		return v
	}
	for _, o := range objects {
		if o.GetKind() != "CustomResourceDefinition" && o.GetKind() != "Secret" {
			walk(o.Object, "", "", nil)
		}
	}
}
