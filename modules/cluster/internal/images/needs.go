package images

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/runner/modules/cluster/internal/needs"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// Used lists the images that rewritten objects name. A declared one that they name in no version is
// taken to be an operator's own default, and is listed too.
func (p Policy) Used(objects []*unstructured.Unstructured) []string {
	used, repositories := map[string]bool{}, map[string]bool{}
	p.visit(objects, func(text string, image Image) string {
		used[image.String()], repositories[image.Repository()] = true, true
		return text
	})
	for _, image := range p.Declared {
		if !repositories[image.Repository()] && !repositories[p.Mirrors.Of(image).Repository()] {
			used[image.String()] = true
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// Gather lists the objects' images for nodes of these architectures.
func (p Policy) Gather(l *needs.List, objects []*unstructured.Unstructured, architectures []string) {
	for _, image := range p.Used(objects) {
		l.AddImage(image, architectures, false)
	}
	for _, o := range objects {
		for _, image := range alwaysPulled(o.Object) {
			l.Lacks("a registry for %s: %s %s pulls it at every start, unless you set its pull policy to IfNotPresent", image, o.GetKind(), o.GetName())
		}
	}
}

// alwaysPulled finds the containers that ask a registry even for an image that the node has.
func alwaysPulled(v any) (found []string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			found = append(found, alwaysPulled(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			containers, _ := v[key].([]any)
			if key != "containers" && key != "initContainers" {
				found, containers = append(found, alwaysPulled(v[key])...), nil
			}
			for _, item := range containers {
				container, _ := item.(map[string]any)
				text, _ := container["image"].(string)
				policy, _ := container["imagePullPolicy"].(string)
				image, err := Parse(text)
				if err == nil && (policy == "Always" || policy == "" && (image.Tag == "latest" || image.Tag+image.Digest == "")) {
					found = append(found, text)
				}
			}
		}
	}
	return found
}

// RefuseUnbundled is for images that only the running cluster can tell, such as those of a version
// that it keeps. It passes anything if the source is no bundle.
func RefuseUnbundled(ctx context.Context, h runner.Reader, source artifact.Args, used ...string) error {
	bundle, err := source.Bundle(ctx, h)
	if bundle == nil || err != nil {
		return err
	}
	var lacking []string
	for _, image := range used {
		name, err := needs.RuntimeName(image)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(bundle.Architectures, func(architecture string) bool { return bundle.Covers(name, architecture, true) }) {
			lacking = append(lacking, image)
		}
	}
	if len(lacking) > 0 {
		return artifact.NotInBundle("the image " + strings.Join(lacking, ", "))
	}
	return nil
}
