package addons

import (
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

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	ref, role manifests.Ref
	subjects  []rbacv1.Subject
}

func newBinding(kind string, meta metav1.ObjectMeta, role rbacv1.RoleRef, subjects []rbacv1.Subject) binding {
	b := binding{manifests.Ref{Group: rbacv1.GroupName, Kind: kind, Namespace: meta.Namespace, Name: meta.Name},
		manifests.Ref{Group: rbacv1.GroupName, Kind: role.Kind, Name: role.Name}, subjects}
	if role.Kind == "Role" {
		b.role.Namespace = meta.Namespace
	}
	return b
}

func readBindings(ctx context.Context, client *kubeapi.Client) ([]binding, error) {
	clusterWide, err := client.RbacV1().ClusterRoleBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, kubeapi.Explain(err, "list the ClusterRoleBindings")
	}
	namespaced, err := client.RbacV1().RoleBindings("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, kubeapi.Explain(err, "list the RoleBindings")
	}
	var bindings []binding
	for _, b := range clusterWide.Items {
		bindings = append(bindings, newBinding("ClusterRoleBinding", b.ObjectMeta, b.RoleRef, b.Subjects))
	}
	for _, b := range namespaced.Items {
		bindings = append(bindings, newBinding("RoleBinding", b.ObjectMeta, b.RoleRef, b.Subjects))
	}
	return bindings, nil
}

// broadGrants sorts what other installs left: removable serves nobody but the addon's accounts, and
// shared also serves others. Whatever is claimed belongs to an addon.
func (n narrowing) broadGrants(namespace string, bindings []binding, claimed func(manifests.Ref) bool) (removable, shared []manifests.Ref) {
	inUse := map[manifests.Ref]bool{}
	for _, b := range bindings {
		namesakes, ours := 0, 0
		for _, subject := range b.subjects {
			if subject.Kind == rbacv1.ServiceAccountKind && slices.Contains(n.Accounts, subject.Name) {
				if namesakes++; subject.Namespace == namespace || subject.Namespace == "" && b.ref.Namespace == namespace {
					ours++
				}
			}
		}
		broad := namesakes > 0 && slices.Contains(n.Roles, b.role.Name) && !claimed(b.ref)
		if broad && ours == len(b.subjects) {
			removable = append(removable, b.ref)
			continue
		}
		if inUse[b.role] = true; broad {
			shared = append(shared, b.ref)
		}
	}
	for _, name := range n.Roles {
		for _, role := range []manifests.Ref{{Kind: "ClusterRole", Name: name}, {Kind: "Role", Namespace: namespace, Name: name}} {
			if role.Group = rbacv1.GroupName; !inUse[role] && !claimed(role) && !isKubernetesRole(name) {
				removable = append(removable, role)
			}
		}
	}
	return removable, shared
}

func isKubernetesRole(name string) bool {
	return slices.Contains([]string{clusterAdmin, "admin", "edit", "view"}, name) || strings.HasPrefix(name, "system:")
}
