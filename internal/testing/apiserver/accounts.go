package apiserver

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
)

const restrictedUser, restrictedToken = "restricted", "restricted-token-for-tests"

// KubeconfigText is a kubeconfig that trusts this server at any address.
func (s *Server) KubeconfigText(address, token string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: default
contexts: [{name: default, context: {cluster: default, user: default}}]
clusters: [{name: default, cluster: {server: "https://%s", certificate-authority-data: %s}}]
users: [{name: default, user: {token: %s}}]
`, address, base64.StdEncoding.EncodeToString(s.ca), token)
}

// Denied returns the kubeconfig of an account that may do everything but one verb on one
// resource. There is one such account, so the next call changes its rights.
func (s *Server) Denied(t testing.TB, verb, resource string) string {
	t.Helper()
	verbs := []string{"get", "list", "watch", "create", "update", "patch", "delete", "escalate", "bind"}
	_, lists, err := s.Discovery().ServerGroupsAndResources()
	must(t, err)
	var others []string
	for _, list := range lists {
		for _, served := range list.APIResources {
			if served.Name != resource {
				others = append(others, served.Name)
			}
		}
	}
	// A right that only this call grants shows when the server has taken in the new rules.
	marker := strings.ToLower(verb + "-" + resource)
	options := metav1.ApplyOptions{FieldManager: "test"}
	_, err = s.RbacV1().ClusterRoles().Apply(t.Context(), rbacapply.ClusterRole(restrictedUser).WithRules(
		rbacapply.PolicyRule().WithAPIGroups("*").WithResources(append(others, marker)...).WithVerbs(verbs...),
		rbacapply.PolicyRule().WithAPIGroups("*").WithResources(resource).WithVerbs(slices.DeleteFunc(slices.Clone(verbs), func(v string) bool { return v == verb })...)), options)
	must(t, err)
	_, err = s.RbacV1().ClusterRoleBindings().Apply(t.Context(), rbacapply.ClusterRoleBinding(restrictedUser).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(restrictedUser)).
		WithSubjects(rbacapply.Subject().WithKind(rbacv1.UserKind).WithName(restrictedUser)), options)
	must(t, err)
	must(t, poll(func() error {
		review, err := s.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: restrictedUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: marker}}}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return fmt.Errorf("the rights of %s are not in force", restrictedUser)
		}
		return err
	}))
	path := filepath.Join(t.TempDir(), "restricted.yaml")
	must(t, os.WriteFile(path, []byte(s.KubeconfigText(s.Address, restrictedToken)), 0o600))
	return path
}
