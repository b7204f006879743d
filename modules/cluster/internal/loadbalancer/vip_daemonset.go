package loadbalancer

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// vipDaemonSet is upstream's name, so that one installed by other means is found.
const vipDaemonSet = "kube-vip-ds"

// planDaemonSet is for k3s and RKE2, whose first server starts without the address.
func (t vipTask) planDaemonSet(ctx context.Context) (runner.Plan, error) {
	var running *corev1.PodSpec
	client, unbuilt := t.Connect(ctx, t.h)
	if unbuilt == nil {
		set, err := kubeapi.Found(client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, vipDaemonSet, metav1.GetOptions{}))
		switch {
		case err != nil:
			return runner.Plan{}, kubeapi.Explain(err, "read DaemonSet %s", vipDaemonSet)
		case set == nil:
		case set.Spec.Template.Labels[managedByLabel] != kubeapi.FieldManager:
			return runner.Plan{}, runner.Hint(fmt.Errorf("DaemonSet %s was installed by other means", vipDaemonSet), "set kube_vip to false to keep it, or delete it")
		default:
			running = &set.Spec.Template.Spec
		}
	} else if t.apiDown(unbuilt) {
		return runner.Plan{}, nil
	} else if !errors.Is(unbuilt, kubeapi.ErrNoCluster) {
		return runner.Plan{}, unbuilt
	}
	settings, err := t.settings(ctx, running)
	if err != nil {
		return runner.Plan{}, err
	}
	settings.link, err = sharedLink(t.servers, t.address, t.Interface, running != nil && manifests.Variable(running.Containers, "vip_interface") == "")
	if err == nil && running == nil {
		err = t.checkUnused(ctx)
	}
	if err != nil || unbuilt != nil {
		return runner.Plan{Deferred: unbuilt}, err
	}
	pod := settings.pod()
	planned, err := (&manifests.Planner{Client: client}).PlanFields(ctx, daemonSetObjects(pod)...)
	return runner.Plan{Changes: append(planned.Changes, t.waits(pod)...), Deferred: planned.Deferred}, err
}

func daemonSetObjects(pod corev1.PodTemplateSpec) []manifests.Fields {
	const rbac, namespace, name = "rbac.authorization.k8s.io/v1", metav1.NamespaceSystem, "runner:" + vipName
	allow := func(group, resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
	}
	binding := func(kind string) manifests.Fields {
		return manifests.Fields{"roleRef": rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name},
			"subjects": []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: vipName}}}
	}
	return []manifests.Fields{
		manifests.New("v1", manifests.Ref{Kind: "ServiceAccount", Namespace: namespace, Name: vipName}, nil),
		manifests.New(rbac, manifests.Ref{Kind: "Role", Namespace: namespace, Name: name}, manifests.Fields{"rules": []rbacv1.PolicyRule{
			allow("coordination.k8s.io", "leases", "get", "list", "watch", "create", "update")}}),
		manifests.New(rbac, manifests.Ref{Kind: "RoleBinding", Namespace: namespace, Name: name}, binding("Role")),
		// Upstream's role also lets it rewrite Services, which only svc_enable needs.
		manifests.New(rbac, manifests.Ref{Kind: "ClusterRole", Name: name}, manifests.Fields{"rules": []rbacv1.PolicyRule{
			allow("", "nodes", "get", "list", "watch", "update", "patch"), allow("", "pods", "list"),
			allow("", "services", "get", "list", "watch"), allow("", "endpoints", "get", "list", "watch"),
			allow("discovery.k8s.io", "endpointslices", "get", "list", "watch")}}),
		manifests.New(rbac, manifests.Ref{Kind: "ClusterRoleBinding", Name: name}, binding("ClusterRole")),
		manifests.New("apps/v1", manifests.Ref{Kind: "DaemonSet", Namespace: namespace, Name: vipDaemonSet}, manifests.Fields{"spec": manifests.Fields{
			"selector": metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: vipName}}, "template": pod}}),
	}
}
