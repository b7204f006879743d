package kubeapi

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/pager"
)

// Object is any Kubernetes object.
type Object = unstructured.Unstructured

// Catalog knows the kinds that the cluster served when it was first asked.
type Catalog struct {
	Discovery discovery.CachedDiscoveryInterface
	Mapper    meta.RESTMapper
	client    *Client
}

// Catalog starts afresh each time, because CRDs come and go during a run.
func (c *Client) Catalog() Catalog {
	cached := memory.NewMemCacheClient(c.Discovery())
	return Catalog{cached, restmapper.NewDeferredDiscoveryRESTMapper(cached), c}
}

// Resource is where an object lives. One that needs a namespace and names none is in the default one.
func (c Catalog) Resource(o *Object) (dynamic.ResourceInterface, error) {
	kind := o.GroupVersionKind()
	mapping, err := c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	resource := c.client.Dynamic.Resource(mapping.Resource)
	if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return resource, nil
	}
	return resource.Namespace(cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)), nil
}

// Each visits every object of a list, which it reads in pages.
func Each[List, Item runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), options metav1.ListOptions, visit func(Item)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageBufferSize = 0 // the heartbeat's pod has little memory
	return pages.EachListItem(ctx, options, func(o runtime.Object) error {
		visit(o.(Item))
		return nil
	})
}

// ConfigMap reads one of kube-system. It is nil if there is none.
func (c *Client) ConfigMap(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	found, err := Found(c.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}))
	return found, Explain(err, "read the ConfigMap %s", name)
}

// SetConfigMap applies one of kube-system, or deletes it if data is nil.
func (c *Client) SetConfigMap(ctx context.Context, name string, labels, data map[string]string) (err error) {
	if stored := c.CoreV1().ConfigMaps(metav1.NamespaceSystem); data == nil {
		err = Deleted(stored.Delete(ctx, name, metav1.DeleteOptions{}))
	} else {
		_, err = stored.Apply(ctx, coreapply.ConfigMap(name, metav1.NamespaceSystem).WithLabels(labels).WithData(data), metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
	}
	return Explain(err, "write the ConfigMap %s", name)
}
