package apiserver

import (
	"context"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// empty deletes the kinds of object that tests look at. Namespaces stay, as nothing here would finish their removal.
func (s *Server) empty(t testing.TB) {
	t.Helper()
	for _, kind := range []struct{ group, resource, namespace string }{
		{"", "nodes", ""}, {"", "secrets", "kube-system"}, {"", "configmaps", "kube-system"}, {"", "pods", "kube-system"},
		{"apps", "daemonsets", "kube-system"}, {"apps", "deployments", "kube-system"},
		{"admissionregistration.k8s.io", "validatingadmissionpolicybindings", ""}, {"admissionregistration.k8s.io", "validatingadmissionpolicies", ""},
		{"apiextensions.k8s.io", "customresourcedefinitions", ""},
	} {
		objects := s.Dynamic.Resource(schema.GroupVersionResource{Group: kind.group, Version: "v1", Resource: kind.resource}).Namespace(kind.namespace)
		// The server makes this one again by itself.
		options := metav1.ListOptions{FieldSelector: "metadata.name!=extension-apiserver-authentication,metadata.name!=kube-apiserver-legacy-service-account-token-tracking"}
		must(t, objects.DeleteCollection(t.Context(), metav1.DeleteOptions{GracePeriodSeconds: new(int64)}, options))
		must(t, poll(func() error {
			left, err := objects.List(t.Context(), options)
			if err == nil && len(left.Items) > 0 {
				return fmt.Errorf("%d %s are left", len(left.Items), kind.resource)
			}
			return err
		}))
	}
}

// AddNode registers a node with a simulated status: Ready, unless an edit says otherwise.
func (s *Server) AddNode(t testing.TB, name string, edits ...func(*corev1.Node)) {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "v1.34.3", KernelVersion: "6.1.0-18-amd64"},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	for _, edit := range edits {
		edit(node)
	}
	_, err := s.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
}

// SimulateRollouts stands in for controllers and kubelets until the test ends: each DaemonSet
// reports two pods of which so many are ready, and each Deployment all of its own.
func (s *Server) SimulateRollouts(t testing.TB, ready int32) {
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if err := s.reportRolledOut(ctx, ready); err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				t.Errorf("simulate rollouts: %v", err)
				return
			}
		}
	}()
}

func (s *Server) reportRolledOut(ctx context.Context, ready int32) error {
	sets, err := s.AppsV1().DaemonSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, set := range sets.Items {
		if set.Status.ObservedGeneration != set.Generation || set.Status.NumberReady != ready {
			set.Status = appsv1.DaemonSetStatus{ObservedGeneration: set.Generation, DesiredNumberScheduled: 2, CurrentNumberScheduled: 2,
				UpdatedNumberScheduled: 2, NumberReady: ready, NumberAvailable: ready}
			if _, err := s.AppsV1().DaemonSets(set.Namespace).UpdateStatus(ctx, &set, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
	}
	list, err := s.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, deployment := range list.Items {
		if n := *deployment.Spec.Replicas; deployment.Status.ObservedGeneration != deployment.Generation {
			deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
				Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
					{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"}}}
			if _, err := s.AppsV1().Deployments(deployment.Namespace).UpdateStatus(ctx, &deployment, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}
