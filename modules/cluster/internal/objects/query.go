package objects

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/restmapper"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// queryArgs select objects.
type queryArgs struct {
	kubeapi.Args
	Kind           string   `yaml:"kind" required:"true" doc:"A kind, its plural or its short name."`
	APIVersion     string   `yaml:"api_version" aliases:"api,version" doc:"Default: the one that the cluster prefers."`
	Name           string   `yaml:"name" doc:"Default: any."`
	Namespace      string   `yaml:"namespace" doc:"Default: all."`
	LabelSelectors []string `yaml:"label_selectors" split:"false" doc:"Such as app=web. All must hold."`
	FieldSelectors []string `yaml:"field_selectors" split:"false" doc:"Such as status.phase=Running. All must hold."`
}

var errNotServed = errors.New("the cluster does not serve the kind")

func findKind(catalog kubeapi.Catalog, apiVersion, kind string) (*meta.RESTMapping, error) {
	api, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return nil, fmt.Errorf("api_version: %w", err)
	}
	mapping, err := catalog.Mapper.RESTMapping(schema.GroupKind{Group: api.Group, Kind: kind}, api.Version)
	if meta.IsNoMatchError(err) {
		var found schema.GroupVersionKind
		if found, err = restmapper.NewShortcutExpander(catalog.Mapper, catalog.Discovery, nil).KindFor(api.WithResource(strings.ToLower(kind))); err == nil {
			mapping, err = catalog.Mapper.RESTMapping(found.GroupKind(), found.Version)
		}
	}
	if meta.IsNoMatchError(err) {
		if err = manifests.UnlessUndiscovered(catalog, api.Group); err == nil {
			return nil, fmt.Errorf("%w %s", errNotServed, strings.TrimSuffix(kind+" in "+apiVersion, " in "))
		}
	}
	return mapping, kubeapi.Explain(err, "look up the kind %s", kind)
}

func (a queryArgs) options() (metav1.ListOptions, error) {
	options := metav1.ListOptions{LabelSelector: strings.Join(a.LabelSelectors, ",")}
	if _, err := labels.Parse(options.LabelSelector); err != nil {
		return options, fmt.Errorf("label_selectors: %w", err)
	}
	var terms []string
	if a.Name != "" {
		terms = append(terms, fields.OneTermEqualSelector("metadata.name", a.Name).String())
	}
	options.FieldSelector = strings.Join(append(terms, a.FieldSelectors...), ",")
	if _, err := fields.ParseSelector(options.FieldSelector); err != nil {
		return options, fmt.Errorf("field_selectors: %w", err)
	}
	return options, nil
}

func (a queryArgs) check() error {
	_, err := a.options()
	return err
}

// find takes one paged call, however many objects there are.
func (a queryArgs) find(ctx context.Context, client *kubeapi.Client, catalog kubeapi.Catalog) ([]*manifests.Object, error) {
	mapping, err := findKind(catalog, a.APIVersion, a.Kind)
	if err != nil {
		return nil, err
	}
	options, err := a.options()
	if err != nil {
		return nil, err
	}
	namespace, namespaced := "", mapping.Scope.Name() == meta.RESTScopeNameNamespace
	if namespaced {
		namespace = a.Namespace
	}
	resource := client.Dynamic.Resource(mapping.Resource).Namespace(namespace)
	// An account may be allowed to get an object, and not to list it.
	if a.Name != "" && (namespace != "" || !namespaced) && len(a.LabelSelectors)+len(a.FieldSelectors) == 0 {
		object, err := kubeapi.Found(resource.Get(ctx, a.Name, metav1.GetOptions{}))
		if object == nil {
			return nil, err
		}
		return []*manifests.Object{object}, nil
	}
	var objects []*manifests.Object
	err = kubeapi.Each(ctx, resource.List, options, func(o *manifests.Object) { objects = append(objects, o) })
	return objects, err
}

func (a queryArgs) subject() string { return strings.TrimSpace(a.Kind + " " + a.Name) }

// await is a passive change that ends when at least so many objects match, and all meet the goal.
func (a queryArgs) await(client *kubeapi.Client, timeout time.Duration, atLeast int, goal manifests.Goal, found func([]*manifests.Object)) runner.Change {
	catalog := client.Catalog()
	return steps.Until(timeout, a.subject(), func(ctx context.Context) error {
		objects, err := a.find(ctx, client, catalog)
		if errors.Is(err, errNotServed) {
			meta.MaybeResetRESTMapper(catalog.Mapper)
			if atLeast > 0 {
				return err
			}
		} else if err != nil {
			return kubeapi.WhileWaiting(err, "read %s", a.subject())
		}
		found(objects)
		if len(objects) < atLeast {
			return fmt.Errorf("%d of %d exist", len(objects), atLeast)
		}
		var states []error
		for _, o := range objects {
			if err := goal(o); err != nil {
				states = append(states, fmt.Errorf("%s: %w", manifests.RefOf(o), err))
			}
		}
		return manifests.Summarize(states)
	})
}
