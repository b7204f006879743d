package apiserver

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RemoveWorkloads deletes the Deployments and DaemonSets that an earlier test left in a namespace.
func (s *Server) RemoveWorkloads(t testing.TB, namespace string) {
	t.Helper()
	must(t, s.AppsV1().Deployments(namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	must(t, s.AppsV1().DaemonSets(namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}
