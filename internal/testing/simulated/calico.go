package simulated

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// Tigera is one of the resources of Calico's operator.
func Tigera(client dynamic.Interface, resource string) dynamic.ResourceInterface {
	return client.Resource(schema.GroupVersionResource{Group: "operator.tigera.io", Version: "v1", Resource: resource})
}

func apps(client dynamic.Interface, resource, namespace string) dynamic.ResourceInterface {
	return client.Resource(schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: resource}).Namespace(namespace)
}

const calicoNode = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: calico-node}, spec: {selector: {matchLabels: {app: calico-node}},
  template: {metadata: {labels: {app: calico-node}}, spec: {hostNetwork: true, tolerations: [{operator: Exists}], containers: [{name: calico-node, image: simulated}]}}}}`

// CalicoOperator is one step of the operator, once its Deployment is available: it writes its
// defaults into the Installation, makes calico-node, and reports on that and on each component.
func CalicoOperator(ctx context.Context, client dynamic.Interface) error {
	operator, err := apps(client, "deployments", "tigera-operator").Get(ctx, "tigera-operator", metav1.GetOptions{})
	if err != nil {
		return err
	}
	if available, _, _ := unstructured.NestedInt64(operator.Object, "status", "availableReplicas"); available == 0 {
		return errors.New("the operator does not run")
	}
	installation, err := fillInDefaults(ctx, Tigera(client, "installations"))
	if err != nil {
		return err
	}
	agents, err := apply(ctx, apps(client, "daemonsets", "kube-system"), calicoNode)
	if err != nil {
		return err
	}
	wanted, _, _ := unstructured.NestedInt64(agents.Object, "status", "desiredNumberScheduled")
	ready, _, _ := unstructured.NestedInt64(agents.Object, "status", "numberReady")
	condition := `{type: Available, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}`
	if ready == 0 || ready < wanted {
		condition = fmt.Sprintf(`{type: Degraded, status: "True", reason: PodFailure, message: %d of %d agents run, lastTransitionTime: "2026-01-01T00:00:00Z"}`, ready, wanted)
	}
	names := []string{"calico", "ippools"}
	for _, resource := range []string{"apiservers", "goldmanes", "whiskers"} {
		if _, err := Tigera(client, resource).Get(ctx, "default", metav1.GetOptions{}); err == nil {
			names = append(names, strings.TrimSuffix(resource, "s"))
		}
	}
	for _, name := range names {
		status := fmt.Sprintf("{apiVersion: operator.tigera.io/v1, kind: TigeraStatus, metadata: {name: %s}, status: {conditions: [%s]}}", name, condition)
		for _, subresources := range [][]string{nil, {"status"}} {
			if _, err := apply(ctx, Tigera(client, "tigerastatuses"), status, subresources...); err != nil {
				return err
			}
		}
	}
	installation.Object["status"] = map[string]any{"calicoVersion": operator.GetAnnotations()["runner/calico-version"]}
	_, err = Tigera(client, "installations").UpdateStatus(ctx, installation, metav1.UpdateOptions{})
	return err
}

func fillInDefaults(ctx context.Context, installations dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
	installation, err := installations.Get(ctx, "default", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pools, _, _ := unstructured.NestedSlice(installation.Object, "spec", "calicoNetwork", "ipPools")
	for _, pool := range pools {
		pool.(map[string]any)["allowedUses"] = []any{"Workload", "Tunnel"}
	}
	err = errors.Join(unstructured.SetNestedSlice(installation.Object, pools, "spec", "calicoNetwork", "ipPools"),
		unstructured.SetNestedField(installation.Object, "Calico", "spec", "variant"))
	if err != nil {
		return nil, err
	}
	return installations.Update(ctx, installation, metav1.UpdateOptions{FieldManager: "operator"})
}

func apply(ctx context.Context, resource dynamic.ResourceInterface, text string, subresources ...string) (*unstructured.Unstructured, error) {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		return nil, err
	}
	return resource.Apply(ctx, object.GetName(), &object, metav1.ApplyOptions{FieldManager: "operator", Force: true}, subresources...)
}

// CRD is a stand-in that takes any fields.
func CRD(group, version, scope, kind, plural string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[5]s.%[1]s}
spec:
  group: %[1]s
  scope: %[3]s
  names: {kind: %[4]s, plural: %[5]s}
  versions:
    - {name: %[2]s, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, version, scope, kind, plural)
}

// Workload is a stand-in Deployment or DaemonSet, with its namespace.
func Workload(kind, namespace, name, image string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Namespace, metadata: {name: %[2]s}}
---
apiVersion: apps/v1
kind: %[1]s
metadata: {name: %[3]s, namespace: %[2]s}
spec:
  selector: {matchLabels: {name: %[3]s}}
  template: {metadata: {labels: {name: %[3]s}}, spec: {containers: [{name: %[3]s, image: "%[4]s"}]}}
`, kind, namespace, name, image)
}
