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
	p.visit(objects, func(text string, image Image, _ map[string]any) string {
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
	for i, o := range objects {
		p.visit(objects[i:i+1], func(text string, image Image, container map[string]any) string {
			if container != nil && alwaysPulled(image, container) {
				l.Lacks("a registry for %s: %s %s pulls it at every start, unless you set its pull policy to IfNotPresent", text, o.GetKind(), o.GetName())
			}
			return text
		})
	}
}

// alwaysPulled reports whether a container asks a registry even for an image that the node has.
func alwaysPulled(image Image, container map[string]any) bool {
	policy, _ := container["imagePullPolicy"].(string)
	return policy == "Always" || (policy == "" && (image.Tag == "latest" || image.Tag+image.Digest == ""))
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
