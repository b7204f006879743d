package manifests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/parallel"
	"example.com/runner/runner"
)

const (
	concurrentReads = 8
	defaultTimeout  = 2 * time.Minute
)

// Planner plans for one cluster. It remembers what its earlier plans will make, so a later one may
// use their CRDs and namespaces; their changes must then be applied in that order.
type Planner struct {
	Client *kubeapi.Client
	// Namespace is for objects that need one and name none. Default: "default".
	Namespace string
	Method    Method
	// Timeout is how long a write waits for its kind to be served or a webhook to answer.
	Timeout time.Duration

	// coming has the objects that planned changes create or alter.
	coming map[Ref]*Object
}

// Planned is what makes a set of objects so.
type Planned struct {
	// Changes has one entry for each object that differs, and a wait after new CRDs.
	Changes []runner.Change
	// Objects are in the order of applying, with their namespaces settled. Each is as the server
	// has it or would have it, and is updated when its change is applied.
	Objects []*Object
	// Deferred names kinds and namespaces that neither the cluster nor a plan has: see runner.Plan.
	Deferred error
}

// Plan asks the server what each object would become, by dry runs. Objects that it would reject
// are all reported, before anything is written.
func (p *Planner) Plan(ctx context.Context, objects []*Object) (Planned, error) {
	catalog := p.Client.Catalog()
	objects, err := p.place(catalog, objects)
	if err != nil {
		return Planned{}, err
	}
	var planned Planned
	var findings, missing []error
	for _, stage := range byStage(objects) {
		var crds []Ref
		forecasts := make([]forecast, len(stage))
		parallel.Each(stage, concurrentReads, func(i int, o *Object) { forecasts[i] = p.forecast(ctx, catalog, o) })
		for _, f := range forecasts {
			ref := RefOf(f.wanted)
			if f.err != nil {
				findings = append(findings, f.err)
				p.Expect(f.wanted) // its users are not at fault
				continue
			}
			if f.missing != nil && !slices.ContainsFunc(missing, func(err error) bool { return err.Error() == f.missing.Error() }) {
				missing = append(missing, f.missing)
			}
			if f.result == nil {
				continue
			}
			planned.Objects = append(planned.Objects, f.result)
			changes := f.guessed || !same(f.live, f.result)
			if changes {
				change, err := p.change(catalog, f)
				findings = append(findings, err)
				planned.Changes = append(planned.Changes, change)
				p.Expect(f.wanted)
			}
			if ref.groupKind() == crdKind && (changes || Ready(f.live) != nil) {
				crds = append(crds, ref)
			}
		}
		if len(crds) > 0 {
			planned.Changes = append(planned.Changes, Wait(p.Client, p.timeout(), "the CRDs to be established", Ready, crds...))
		}
	}
	planned.Deferred = errors.Join(missing...)
	return planned, errors.Join(findings...)
}

// PlanFields is Plan for objects that New has made.
func (p *Planner) PlanFields(ctx context.Context, fields ...Fields) (Planned, error) {
	objects, err := From(fields...)
	if err != nil {
		return Planned{}, err
	}
	return p.Plan(ctx, objects)
}

// Expect tells the planner of objects that something else makes before its changes are applied.
func (p *Planner) Expect(objects ...*Object) {
	if p.coming == nil {
		p.coming = map[Ref]*Object{}
	}
	for _, o := range objects {
		p.coming[RefOf(o)] = o
	}
}

// Expects reports whether a planned change creates or alters an object that matches.
func (p *Planner) Expects(matches func(Ref) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.coming)), matches)
}

func (p *Planner) timeout() time.Duration { return cmp.Or(p.Timeout, defaultTimeout) }

// Locate names objects as Plan would, with their namespaces settled.
func (p *Planner) Locate(objects []*Object) ([]Ref, error) {
	settled, err := p.place(p.Client.Catalog(), objects)
	return Refs(settled...), err
}

// place returns normalized copies that have a namespace exactly if their kind has.
func (p *Planner) place(catalog kubeapi.Catalog, objects []*Object) ([]*Object, error) {
	var settled []*Object
	var findings []error
	seen := map[Ref]*Object{}
	for _, given := range objects {
		o, err := normalize(given)
		if err != nil {
			findings = append(findings, fmt.Errorf("%s: %w", RefOf(given), err))
			continue
		}
		kind := RefOf(o).groupKind()
		namespaced := o.GetNamespace() != "" || p.Namespace != ""
		if mapping, err := catalog.Mapper.RESTMapping(kind); err == nil {
			namespaced = mapping.Scope.Name() == meta.RESTScopeNameNamespace
		} else if !meta.IsNoMatchError(err) {
			return nil, kubeapi.Explain(err, "list the kinds that the cluster serves")
		} else if crd := cmp.Or(definition(kind, slices.Values(objects)), p.comingDefinition(kind)); crd != nil {
			namespaced = Field[string](crd, "spec.scope") == "Namespaced"
		}
		if namespaced {
			o.SetNamespace(cmp.Or(o.GetNamespace(), p.Namespace, metav1.NamespaceDefault))
		} else {
			o.SetNamespace("")
		}
		if earlier := seen[RefOf(o)]; earlier == nil {
			seen[RefOf(o)], settled = o, append(settled, o)
		} else if !same(earlier, o) {
			findings = append(findings, runner.Hint(fmt.Errorf("%s is defined twice, differently", RefOf(o)), "keep one definition"))
		}
	}
	return settled, errors.Join(findings...)
}

// definition finds the CRD of a kind.
func definition(kind schema.GroupKind, objects iter.Seq[*Object]) *Object {
	for o := range objects {
		if Field[string](o, "spec.group") == kind.Group && Field[string](o, "spec.names.kind") == kind.Kind && RefOf(o).groupKind() == crdKind {
			return o
		}
	}
	return nil
}

func (p *Planner) comingDefinition(kind schema.GroupKind) *Object {
	return definition(kind, maps.Values(p.coming))
}
