package addons

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/artifact"
	"example.com/runner/runner"
)

// ownObjects leaves out those whose "enabled" is false.
func (d definition) ownObjects() ([]*manifests.Object, error) {
	var objects []*manifests.Object
	for i, fields := range d.Objects {
		enabled, err := true, error(nil)
		if condition, conditional := fields["enabled"]; conditional {
			fields = maps.Clone(fields)
			delete(fields, "enabled")
			enabled, err = value.Bool(condition)
		}
		var made []*manifests.Object
		if enabled && err == nil {
			made, err = manifests.From(fields)
		}
		if err != nil {
			return nil, fmt.Errorf("objects: item %d: %w", i+1, err)
		}
		objects = append(objects, made...)
	}
	return objects, nil
}

func (d definition) imagePolicy(pins map[string]string, mirrors images.Mirrors) images.Policy {
	policy := images.Policy{Declared: append([]images.Image(nil), d.Images...), Digests: map[string]string{}, Mirrors: mirrors}
	for _, image := range policy.Declared {
		if image.Digest != "" {
			policy.Digests[image.Tagged()] = image.Digest
		}
	}
	maps.Copy(policy.Digests, pins)
	return policy
}

func (a *addon) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

// readLocal sets own, and returns the objects of the addon's files. It checks the rest of what is on the
// operator's machine, but builds no kustomization, since that may download.
func (a *addon) readLocal() (objects []*manifests.Object, err error) {
	a.own, err = a.definition.ownObjects()
	findings := []error{err}
	for _, source := range a.definition.Manifests {
		if source.File != "" {
			read, err := a.readFile(source.File)
			objects, findings = append(objects, read...), append(findings, err)
		} else if source.Kustomization != "" {
			_, err := os.Stat(a.path(source.Kustomization))
			findings = append(findings, err)
		}
	}
	if chart := a.definition.Chart; chart != nil && chart.Path != "" {
		_, err := os.Stat(a.path(chart.Path))
		findings = append(findings, err)
	} else if chart != nil {
		findings = append(findings, a.chartSource(artifact.Args{}).Validate())
	}
	return objects, errors.Join(findings...)
}

func (a *addon) readFile(name string) ([]*manifests.Object, error) {
	text, err := os.ReadFile(a.path(name))
	if err != nil {
		return nil, err
	}
	return manifests.ParseNamed(a.path(name), string(text))
}

// plainObjects is everything that does not come from the chart.
func (a *addon) plainObjects(ctx context.Context, h runner.Reader, from artifact.Args) (objects []*manifests.Object, err error) {
	for _, source := range a.definition.Manifests {
		var read []*manifests.Object
		switch {
		case source.File != "":
			read, err = a.readFile(source.File)
		case source.Kustomization != "":
			read, err = manifests.Kustomize(a.path(source.Kustomization))
		default:
			read, err = manifests.Fetch(ctx, h, from, artifact.File{Component: a.Name, Version: a.definition.Version, URL: source.URL, SHA256: source.SHA256})
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, read...)
	}
	if len(a.definition.Manifests) > 0 {
		if objects, err = applyPatches(a.definition.Patches, objects); err != nil {
			return nil, err
		}
	}
	for _, o := range a.own {
		objects = append(objects, o.DeepCopy())
	}
	a.images.Rewrite(objects)
	return objects, nil
}

func (a *addon) chartSource(from artifact.Args) helm.Source {
	chart := a.definition.Chart
	if chart.Path != "" {
		return helm.Source{Ref: a.path(chart.Path)}
	}
	return helm.Source{Ref: chart.Name, Repository: chart.Repository, Version: a.definition.Version, Artifacts: from}
}

// install is the addon's Helm release. It has the addon's name.
func (a *addon) install(from artifact.Args) helm.Deployment {
	settings, _ := json.Marshal(struct { // what JSON cannot hold fails when the patch is applied
		Patches []patch
		Images  images.Policy
	}{a.definition.Patches, a.images})
	rewrite := helm.Rewrite{ID: fmt.Sprintf("%.8x", sha256.Sum256(settings)), Apply: func(objects []*manifests.Object) ([]*manifests.Object, error) {
		objects, err := applyPatches(a.definition.Patches, objects)
		a.images.Rewrite(objects)
		return objects, err
	}}
	return helm.Deployment{Name: a.Name, Namespace: a.definition.Namespace, Source: a.chartSource(from),
		Values: a.definition.Chart.Values, Adopt: a.Adopt, Rewrite: rewrite}
}
