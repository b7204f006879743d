package loadbalancer

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/runner/modules/cluster/internal/helm"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/runner"
)

// metalCluster is what the cluster says. The zero value stands for one that is still to be built.
type metalCluster struct {
	version versions.Version
	nodes   map[string]*corev1.Node
	// ours are the pools and advertisements that we made, and others the remaining pools.
	ours, others []*manifests.Object
}

func readMetalCluster(ctx context.Context, client *kubeapi.Client, nodes map[string]*corev1.Node) (metalCluster, error) {
	c := metalCluster{nodes: nodes}
	deployments, err := client.AppsV1().Deployments(metalNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return c, kubeapi.Explain(err, "list the Deployments of %s", metalNamespace)
	}
	for _, deployment := range deployments.Items {
		if owner := deployment.Annotations[helm.OwnerAnnotation]; owner != "" {
			return c, runner.Hint(fmt.Errorf("the cluster's MetalLB belongs to the Helm release %s", owner), "leave it to that release, and metallb_pools out")
		}
		if deployment.Name == controller.Name {
			c.version, _ = versions.Find(manifests.ImageTag(deployment.Spec.Template.Spec.Containers[0].Image)) // a private tag leaves it zero
		}
	}
	for _, resource := range []string{"ipaddresspools", "l2advertisements"} {
		kind := schema.GroupVersionResource{Group: metalGroup, Version: "v1beta1", Resource: resource}
		err := kubeapi.Each(ctx, client.Dynamic.Resource(kind).Namespace(metalNamespace).List, metav1.ListOptions{}, func(o *manifests.Object) {
			if o.GetLabels()[managedByLabel] == kubeapi.FieldManager {
				c.ours = append(c.ours, o)
			} else if o.GetKind() == poolKind {
				c.others = append(c.others, o)
			}
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return c, kubeapi.Explain(err, "list the %s", resource)
		}
	}
	return c, checkKubeProxy(ctx, client)
}

// checkKubeProxy refuses the mode in which every node would answer ARP for every Service's address.
func checkKubeProxy(ctx context.Context, client *kubeapi.Client) error {
	stored, err := client.ConfigMap(ctx, "kube-proxy")
	if stored == nil {
		return err
	}
	var config struct {
		Mode string
		IPVS struct{ StrictARP bool }
	}
	if err := yaml.Unmarshal([]byte(stored.Data["config.conf"]), &config); err != nil {
		return fmt.Errorf("read ConfigMap kube-proxy: %w", err)
	}
	if config.Mode == "ipvs" && !config.IPVS.StrictARP {
		return runner.Hint(errors.New("kube-proxy is in IPVS mode without strictARP"), "set ipvs.strictARP in ConfigMap kube-system/kube-proxy, and restart its pods")
	}
	return nil
}

// allExcluded reports whether no node would announce anything, as where kubeadm's servers are all there is.
func (c metalCluster) allExcluded() bool {
	for _, node := range c.nodes {
		if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; !excluded {
			return false
		}
	}
	return len(c.nodes) > 0
}

func claimsOf(pools []*manifests.Object) []claim {
	var all []claim
	for _, o := range pools {
		for _, text := range manifests.Field[[]any](o, "spec.addresses") {
			if s, err := parseSpan(fmt.Sprint(text)); err == nil { // MetalLB ignores a malformed pool too
				all = append(all, claim{s, fmt.Sprintf("the cluster's pool %s (%s)", o.GetName(), text)})
			}
		}
	}
	return all
}

// checkServices refuses to take an address from a Service that has it.
func checkServices(ctx context.Context, client *kubeapi.Client, before, after []claim) error {
	if !slices.ContainsFunc(before, func(old claim) bool {
		return !slices.ContainsFunc(after, func(c claim) bool { return c.holds(old.first) && c.holds(old.last) })
	}) {
		return nil
	}
	services, err := client.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return kubeapi.Explain(err, "list the Services")
	}
	var findings []error
	for _, service := range services.Items {
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			address, err := netip.ParseAddr(ingress.IP)
			holds := func(c claim) bool { return c.holds(address) }
			if err == nil && slices.ContainsFunc(before, holds) && !slices.ContainsFunc(after, holds) {
				findings = append(findings, runner.Hint(fmt.Errorf("the Service %s/%s has the address %s, which no pool would hold", service.Namespace, service.Name, address),
					"keep that address in a pool until the Service has another"))
			}
		}
	}
	return errors.Join(findings...)
}
