package addons

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
)

const (
	clusterAdmin    = "cluster-admin"
	aggregatePrefix = rbacv1.GroupName + "/aggregate-to-"
)

// review warns of objects that hand out more than they seem to, and of images that the pins miss.
func (t *task) review(a *addon, objects []*manifests.Object) {
	for _, o := range objects {
		ref := manifests.RefOf(o)
		if ref.Group != rbacv1.GroupName {
			continue
		}
		if manifests.Field[string](o, "roleRef.name") == clusterAdmin {
			t.warn(a.Name, "%s grants %s", ref, clusterAdmin)
		}
		var widened []string
		for _, label := range slices.Sorted(maps.Keys(o.GetLabels())) {
			if role, aggregates := strings.CutPrefix(label, aggregatePrefix); aggregates && o.GetLabels()[label] == "true" {
				widened = append(widened, role)
			}
		}
		if len(widened) > 0 {
			t.warn(a.Name, "%s adds its rules to everyone with the role %s, by an aggregate-to-* label", ref, strings.Join(widened, " or "))
		}
	}
	if unpinned := a.images.Unpinned(objects); a.pinned && len(unpinned) > 0 {
		t.warn(a.Name, "%s has no digest for %s; add with: runner assets pin %s --image IMAGE", pinsFile, strings.Join(unpinned, ", "), a.Name)
	}
}

// narrowing names the broad roles that the addon's own replace, and the accounts in its namespace that had them.
type narrowing struct {
	Accounts []string `yaml:"accounts" required:"true" doc:"service accounts in the addon's namespace"`
	Roles    []string `yaml:"roles" required:"true" doc:"the roles that other installs bind them to"`
}

// readBindings gives each ClusterRoleBinding as a RoleBinding without a namespace.
func readBindings(ctx context.Context, client *kubeapi.Client) (bindings []rbacv1.RoleBinding, err error) {
	rbac, all := client.RbacV1(), metav1.ListOptions{}
	clusterWide := kubeapi.Each(ctx, rbac.ClusterRoleBindings().List, all, func(b *rbacv1.ClusterRoleBinding) { bindings = append(bindings, rbacv1.RoleBinding(*b)) })
	namespaced := kubeapi.Each(ctx, rbac.RoleBindings("").List, all, func(b *rbacv1.RoleBinding) { bindings = append(bindings, *b) })
	return bindings, cmp.Or(kubeapi.Explain(clusterWide, "list the ClusterRoleBindings"), kubeapi.Explain(namespaced, "list the RoleBindings"))
}

// rbacRef names a Role or a RoleBinding, or without a namespace the cluster-wide kind.
func rbacRef(kind, namespace, name string) manifests.Ref {
	if namespace == "" {
		kind = "Cluster" + kind
	}
	return manifests.Ref{Group: rbacv1.GroupName, Kind: kind, Namespace: namespace, Name: name}
}

// broadGrants sorts what other installs left: removable serves nobody but the addon's accounts, and
// shared also serves others. Whatever is claimed belongs to an addon.
func (n narrowing) broadGrants(namespace string, bindings []rbacv1.RoleBinding, claimed func(manifests.Ref) bool) (removable, shared []manifests.Ref) {
	inUse := map[manifests.Ref]bool{}
	for _, b := range bindings {
		ref, role := rbacRef("RoleBinding", b.Namespace, b.Name), rbacRef("Role", b.Namespace, b.RoleRef.Name)
		if b.RoleRef.Kind != "Role" {
			role = rbacRef("Role", "", role.Name)
		}
		namesakes, ours := 0, 0
		for _, subject := range b.Subjects {
			if subject.Kind == rbacv1.ServiceAccountKind && slices.Contains(n.Accounts, subject.Name) {
				if namesakes++; subject.Namespace == namespace || subject.Namespace == "" && b.Namespace == namespace {
					ours++
				}
			}
		}
		broad := namesakes > 0 && slices.Contains(n.Roles, role.Name) && !claimed(ref)
		if broad && ours == len(b.Subjects) {
			removable = append(removable, ref)
			continue
		}
		if inUse[role] = true; broad {
			shared = append(shared, ref)
		}
	}
	for _, name := range n.Roles {
		for _, role := range []manifests.Ref{rbacRef("Role", "", name), rbacRef("Role", namespace, name)} {
			if !inUse[role] && !claimed(role) && !isKubernetesRole(name) {
				removable = append(removable, role)
			}
		}
	}
	return removable, shared
}

func isKubernetesRole(name string) bool {
	return slices.Contains([]string{clusterAdmin, "admin", "edit", "view"}, name) || strings.HasPrefix(name, "system:")
}
