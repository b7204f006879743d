package manifests

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/parallel"
)

var (
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	secretKind    = schema.GroupKind{Kind: "Secret"}
)

// Ref names an object. It has no version, so it stays the same when a manifest moves to another.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Refs names objects.
func Refs(objects ...*Object) []Ref { return lists.Map(objects, RefOf) }

// RefOf names an object.
func RefOf(o *Object) Ref {
	return Ref{o.GroupVersionKind().Group, o.GetKind(), o.GetNamespace(), o.GetName()}
}

func (r Ref) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// Object has nothing but the identity.
func (r Ref) Object(version string) *Object {
	o := &Object{}
	o.SetGroupVersionKind(r.groupKind().WithVersion(version))
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	return o
}

func (r Ref) String() string { return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/") }

// Get reads the object. It is nil if that, or its kind, is not there.
func (r Ref) Get(ctx context.Context, catalog kubeapi.Catalog) (*Object, error) {
	resource, err := catalog.Resource(r.Object(""))
	if meta.IsNoMatchError(err) {
		return nil, UnlessUndiscovered(catalog, r.Group)
	} else if err != nil {
		return nil, err
	}
	return kubeapi.Found(resource.Get(ctx, r.Name, metav1.GetOptions{}))
}

// Existing reads the objects, several at a time, and leaves out those that are not there.
func Existing(ctx context.Context, catalog kubeapi.Catalog, refs []Ref) ([]*Object, error) {
	live, failures := make([]*Object, len(refs)), make([]error, len(refs))
	parallel.Each(refs, concurrentReads, func(i int, ref Ref) {
		o, err := ref.Get(ctx, catalog)
		live[i], failures[i] = o, kubeapi.Explain(err, "read %s", ref)
	})
	return slices.DeleteFunc(live, func(o *Object) bool { return o == nil }), cmp.Or(failures...)
}

// UnlessUndiscovered is nil if a kind that a group lacks is really not there. A group whose own
// server is down seems to lack all of them.
func UnlessUndiscovered(catalog kubeapi.Catalog, group string) error {
	groups, err := catalog.Discovery.ServerGroups()
	if err != nil {
		return err
	}
	for _, served := range groups.Groups {
		if served.Name != group {
			continue
		}
		if len(served.Versions) == 0 {
			return unavailable(group)
		}
		for _, version := range served.Versions {
			if _, err := catalog.Discovery.ServerResourcesForGroupVersion(version.GroupVersion); err != nil {
				return unavailable(version.GroupVersion)
			}
		}
	}
	return nil
}

func unavailable(api string) error {
	return apierrors.NewServiceUnavailable("the server of the API " + api + " does not answer")
}
